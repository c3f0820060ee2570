"""Spark's events per core-second, beside the local engine's, from the same Parquet files to Parquet."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import psutil

import ripplecast as rc
from benchmarks.cluster import loopback_session
from benchmarks.day import wechat_day
from benchmarks.measure import parser, report
from ripplecast import spark
from ripplecast._core.progress import muted


def core_seconds() -> float:
    """The processor time of this process, Spark's JVMs and their Python workers."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [me, *me.children(recursive=True)])


def measure(what: str, work: Callable[[], object], events: int) -> None:
    started, used = time.perf_counter(), core_seconds()
    work()
    report(f"{what}: events per core-second", events / (core_seconds() - used))
    report(f"{what}: wall time", time.perf_counter() - started, "s")


def main() -> None:
    options = parser(__doc__).parse_args()
    path = wechat_day(options.cache, options.scale / 3)
    events = pl.scan_parquet(path).select(pl.len()).collect().item()
    print(f"{events:,} simulated events")
    jobs = {
        "forecast": lambda engine, table: engine.forecast(table, model="prior"),
        "trees": lambda engine, table: engine.trees(table),
    }
    with tempfile.TemporaryDirectory() as folder, muted():
        scratch = Path(folder)
        for name, job in jobs.items():
            job(rc, pl.read_parquet(path, n_rows=50_000))
            measure(f"{name}, local", lambda job=job: job(rc, path).write_parquet(scratch / "local"), events)
        session = loopback_session(scratch, megabytes=1_536)
        try:
            table = session.read.parquet(str(path))
            for name, job in jobs.items():
                job(spark, table.limit(200_000).repartition(2)).count()
                measure(
                    f"{name}, Spark",
                    lambda job=job, name=name: job(spark, table).write.parquet(str(scratch / name)),
                    events,
                )
        finally:
            session.stop()


if __name__ == "__main__":
    main()
