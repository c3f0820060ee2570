"""Networks, SVFR and its fit, beside igraph and CyNetDiff."""

import array
import os
import subprocess
import sys
import tempfile
import time

import igraph
import numpy as np
from cynetdiff.models import IndependentCascadeModel

import ripplecast as rc
from benchmarks.measure import RIPPLECAST, best_of, parser, report, run
from ripplecast._core.parallel import thread_count
from ripplecast.datasets.stream import demo_stream
from ripplecast.diffusion.svfr.profile import svfr_profile
from ripplecast.reproduction.experiments import CANDIDATES

_HUGE = """
import ripplecast as rc
rc.simulate_svfr(rc.scale_free_network({nodes}, rng=1), messages=100_000, rng=1)
"""


def beside_peers(scale: float) -> None:
    threads = f"{thread_count()} thread{'s' * (thread_count() > 1)}"
    alone = thread_count() == 1
    network = rc.scale_free_network(100_000, rng=1)
    degrees = network.degrees.tolist()
    ours = best_of(lambda: rc.scale_free_network(100_000, rng=1))
    theirs = best_of(lambda: igraph.Graph.Degree_Sequence(degrees, method="configuration").simplify(), 2)
    report(f"Network of 100,000 nodes, {threads}", ours, "s")
    report("  against igraph", theirs / ours, "times", at_least=2 if alone else 10)
    for probability, messages in ((0.01, 40_000), (0.027, 1_000)):
        ours, theirs = independent_cascades(network, probability, max(round(messages * scale), 50))
        report(f"Independent cascades with trees, p = {probability}, {threads}", ours / 1e6, "M nodes/s")
        report("  against CyNetDiff, without trees", ours / theirs, "times", at_least=2 if alone else 4)


def independent_cascades(network: rc.Network, probability: float, messages: int) -> tuple[float, float]:
    """Nodes reached per second by us and by CyNetDiff, each from random sources."""
    starts, edges = (
        array.array("I", values.astype(np.uint32).tobytes())
        for values in (network.offsets[:-1], network.neighbours)
    )
    sources = np.random.default_rng(1).integers(len(network), size=messages).tolist()

    def theirs() -> int:
        model, reached = IndependentCascadeModel(starts, edges, activation_prob=probability, rng=1), 0
        for source in sources:
            model.set_seeds([source])
            model.advance_until_completion()
            reached += model.get_num_activated_nodes()
        return reached

    def ours() -> int:
        log = rc.simulate_svfr(
            network, beta=probability, alpha=0, gamma=1, retry=True, messages=messages, rng=1
        )
        return len(log.age)

    return ours() / best_of(ours), theirs() / best_of(theirs, 2)


def fits(scale: float) -> None:
    for setting in CANDIDATES:
        messages = max(round(10_000 * scale), 100)
        log = rc.simulate_svfr(beta=setting.beta, alpha=setting.alpha, networks=10, messages=messages, rng=1)
        started = time.perf_counter()
        fit = rc.fit_svfr(log, quick=scale < 1)
        report(
            f"fit svfr, {len(log):,} cascades of {setting}", time.perf_counter() - started, "s", at_most=60
        )
        # Half the distance to the next setting.
        report(f"  error of β = {fit.estimate('beta'):.3f}", abs(fit.beta - setting.beta), at_most=0.05)
        report(f"  error of α = {fit.estimate('alpha')}", abs(fit.alpha - setting.alpha), at_most=0.2)


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--peers-only", action="store_true", help="only the runs beside igraph and CyNetDiff"
    )
    arguments = options.parse_args()
    scale = arguments.scale
    beside_peers(scale)
    if arguments.peers_only:
        return
    command = [sys.executable, "-m", "benchmarks.diffusion", "--peers-only", f"--scale={scale}"]
    subprocess.run(command, env={**os.environ, "NUMBA_NUM_THREADS": "1"}, check=True)

    networks, messages = max(round(100 * scale), 1), round(2_000_000 * scale)
    setting = best_of(lambda: rc.simulate_svfr(networks=networks, messages=100, rng=1), 1)
    report(f"One setting of the paper: {networks} networks × 100 messages", setting, "s", at_most=10)
    summaries = best_of(lambda: rc.summarize_svfr(messages=messages, rng=1), 1)
    report(f"Summaries of {messages:,} cascades", summaries, "s")
    report(
        "Quick profile of one setting", best_of(lambda: svfr_profile(beta=0.3, alpha=0.8, gamma=0.091)), "s"
    )
    report(f"The demo's stream, {len(demo_stream().age):,} events", best_of(demo_stream, 1), "s")
    fits(scale)

    with tempfile.TemporaryDirectory() as folder:
        cost = run(*RIPPLECAST, "reproduce", "-o", folder, "--scale", max(scale, 0.01))
    report("ripplecast reproduce", cost.seconds, "s", at_most=300)
    nodes = round(10_000_000 * scale)
    cost = run(sys.executable, "-c", _HUGE.format(nodes=nodes))
    report(f"A network of {nodes:,} nodes, and 100,000 messages on it", cost.seconds, "s")
    report("  peak memory", cost.gigabytes, "GB", at_most=6)


if __name__ == "__main__":
    main()
