"""The jobs that people run without options: against `prior`, and against Polars with LightGBM."""

import sys

from benchmarks.day import wechat_day
from benchmarks.measure import RIPPLECAST, best_run, parser, report
from benchmarks.shapes import shaped_log
from benchmarks.totals import day_of_totals


def main() -> None:
    options = parser(__doc__).parse_args()
    logs = {"3 million simulated events": shaped_log("usual", int(3_000_000 * options.scale), options.cache)}
    if options.data:
        logs["weibo_ced"] = options.data / "weibo_ced.parquet"
    for name, path in logs.items():
        ripple, prior = (
            best_run(*RIPPLECAST, "forecast", path, "--at", "1h", "--model", model)
            for model in ("ripple", "prior")
        )
        report(f"forecast --at 1h on {name}", ripple.seconds, "s")
        report("  as a multiple of prior", ripple.seconds / prior.seconds, "times", at_most=2)
    for name, day in (("events", wechat_day), ("totals", day_of_totals)):
        path = day(options.cache, options.scale)
        ours, theirs = (
            best_run(*RIPPLECAST, "rank", path),
            best_run(sys.executable, "-m", "benchmarks.boosted_pipeline", path),
        )
        report(f"A day of {name} to a top 100, in {ours.gigabytes:.1f} GB", ours.seconds, "s")
        report(f"  Polars and LightGBM, in {theirs.gigabytes:.1f} GB", theirs.seconds, "s")
        report("  our speed as a multiple of theirs", theirs.seconds / ours.seconds, "times", at_least=2)


if __name__ == "__main__":
    main()
