"""SEISMIC and WeSeer: a WeChat-sized day, one cascade at many ages, the what-ifs, and start-up."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import ripplecast as rc
from benchmarks.day import wechat_day
from benchmarks.measure import RIPPLECAST, best_of, parser, report, run
from ripplecast._core.progress import muted
from ripplecast.models.seismic.memory import DEFAULT_KERNEL

EXAMPLE = Path(__file__).parents[1] / "examples" / "shares.csv"
POLARS_FLOOR = """
import sys, polars as pl
ids = pl.col(sys.argv[2].split(",")).cast(pl.Categorical).to_physical()
pl.read_parquet(sys.argv[1]).with_columns(ids).sort("cascade", "time")
"""


def numpy_seismic(times: np.ndarray, degrees: np.ndarray, ages: np.ndarray, mean_degree: float) -> np.ndarray:
    """The peer: vectorised NumPy, which sums over all earlier events at each age."""
    cutoff, theta, density = DEFAULT_KERNEL.cutoff, DEFAULT_KERNEL.theta, DEFAULT_KERNEL.density

    def survival_and_integral(lag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat, far = np.minimum(lag, cutoff), np.maximum(lag, cutoff)
        tail = (far / cutoff) ** -theta
        survival = (1 - density * flat) * tail
        return survival, flat - density * flat**2 / 2 + (far * tail - cutoff) / ((1 + theta) * (1 - theta))

    forecasts = []
    for t in ages:
        seen = times <= t
        lag, n = t - times[seen], degrees[seen]
        window = min(max(t / 2, 300), 7200)
        if np.sum((lag > 0) & (lag <= window)) < 5:
            window = lag[lag > 0][-6:][0]
        weight = np.maximum(1 - lag / window, 0)
        survival, integral = survival_and_integral(lag)
        integral -= survival_and_integral(np.maximum(lag - window, 0))[1]
        p = weight[1:][lag[1:] > 0].sum() / (n * (weight - survival + integral / window)).sum()
        further = p * (n * survival).sum() / (1 - p * mean_degree) if p * mean_degree < 1 else np.inf
        forecasts.append(len(lag) - 1 + further)
    return np.array(forecasts)


def one_cascade(times: np.ndarray) -> tuple[rc.Cascades, np.ndarray, np.ndarray]:
    times = np.append(0, np.sort(times)).round()
    degrees = np.random.default_rng(0).lognormal(5, 1.5, len(times)).round()
    return rc.read(pl.DataFrame({"cascade": "a", "time": times, "degree": degrees})), times, degrees


def many_ages() -> None:
    log, times, degrees = one_cascade(np.random.default_rng(1).lognormal(8, 1.3, 15_000) % 21_600)
    ages = np.arange(1, 361) * 60.0
    found = rc.forecast(log, ages, model="seismic")["forecast"]
    np.testing.assert_allclose(found, numpy_seismic(times, degrees, ages, 140), rtol=1e-6)
    ours = best_of(lambda: rc.forecast(log, ages, model="seismic"), 20)
    peer = best_of(lambda: numpy_seismic(times, degrees, ages, 140), 5)
    report("15,000 shares at 360 ages: rc.forecast", ours * 1e3, "ms")
    report("  NumPy over all earlier events at each age", peer * 1e3, "ms")
    report("  speed-up", peer / ours, "times", at_least=25)


def what_ifs() -> None:
    rng = np.random.default_rng(2)
    log = one_cascade(np.append(rng.uniform(0, 3_600, 20_000), rng.uniform(3_601, 5_400, 10_000)))[0]
    took = best_of(lambda: rc.what_if(log, "a", "90m"), 20)
    report("What-ifs for a timeframe of 10,000 shares, after 20,000 others", took * 1e3, "ms", at_most=20)


def start_up() -> None:
    report("ripplecast --help", min(run(*RIPPLECAST, "--help").seconds for _ in range(5)), "s", at_most=0.3)
    for model in ("weseer", "ripple"):
        command = *RIPPLECAST, "forecast", EXAMPLE, "--model", model
        report(f"A small forecast, {model}", min(run(*command).seconds for _ in range(4)), "s", at_most=2)
    with tempfile.TemporaryDirectory() as empty:
        cold = run(*RIPPLECAST, "forecast", EXAMPLE, env={"NUMBA_CACHE_DIR": empty})
    report("The very first forecast, with nothing compiled", cold.seconds, "s", at_most=20)


def day(path: Path) -> None:
    floors = {
        ids: run(sys.executable, "-c", POLARS_FLOOR, path, ids) for ids in ("cascade,user,parent", "cascade")
    }
    ours = run(*RIPPLECAST, "rank", path, "--model", "weseer")
    report("A day from Parquet to a top 100, weseer", ours.seconds, "s")
    report("  peak memory", ours.gigabytes, "GB", at_most=4)
    for ids, floor in floors.items():
        report(f"  Polars reading, encoding {ids} and sorting", floor.seconds, "s")
        report("    ratio", ours.seconds / floor.seconds, "times", at_most=1.5 if "user" in ids else None)


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    with muted():
        many_ages()
    what_ifs()
    start_up()
    day(wechat_day(options.cache, options.scale))
