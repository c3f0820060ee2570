"""How fast ripple trains and ranks."""

import time

import numpy as np

import ripplecast as rc
from benchmarks.day import wechat_day
from benchmarks.measure import RIPPLECAST, best_of, parser, report, run
from ripplecast._core.progress import muted
from ripplecast.datasets.stream import demo_stream

TRAINING_EVENTS = 2_000_000


def main() -> None:
    options = parser(__doc__).parse_args()
    stream = rc.simulate_stream(round(30_000 * options.scale), days=30, rng=1, views=False)
    stream = stream.take(np.flatnonzero(stream.offsets[1:] <= TRAINING_EVENTS * options.scale))
    logs = {"simulated": stream}
    if options.data:
        logs |= {path.stem: rc.read(path) for path in sorted(options.data.glob("*.parquet"))}
    for name, log in logs.items():
        seconds = best_of(lambda log=log: rc.train(log), repeats=1)
        report(f"train on {name}, {len(log.age):,} events", seconds, "s", at_most=5)

    demo, started = demo_stream(), time.perf_counter()
    rc.rank(demo)
    report(f"learn and rank the demo, {len(demo.age):,} events", time.perf_counter() - started, "s")

    day, model = wechat_day(options.cache, options.scale), options.cache / "day-model.json"
    report(
        "ripplecast train on the day, reading included",
        run(*RIPPLECAST, "train", day, "-o", model).seconds,
        "s",
    )
    weseer, trained, learned = (
        run(*RIPPLECAST, "rank", day, "--model", choice) for choice in ("weseer", model, "ripple")
    )
    report("ripplecast rank on the day: weseer", weseer.seconds, "s")
    report("ripplecast rank on the day: a model file", trained.seconds, "s")
    report("ripplecast rank on the day: ripple, learning at checkpoints", learned.seconds, "s")
    report("a model file / weseer", trained.seconds / weseer.seconds, "times", at_most=2)
    report("peak memory with a model file", trained.gigabytes, "GB", at_most=4)
    report("peak memory, learning at checkpoints", learned.gigabytes, "GB", at_most=4)


if __name__ == "__main__":
    with muted():
        main()
