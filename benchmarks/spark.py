"""Spark's events per core-second, beside the local engine's, from the same Parquet files to Parquet."""

import tempfile
import time
from collections.abc import Callable
from itertools import product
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


def measure(what: str, work: Callable[[], object], events: int) -> float:
    """Report on one run, and return its processor time."""
    started, used = time.perf_counter(), core_seconds()
    work()
    used = core_seconds() - used
    report(f"{what}: events per core-second", events / used)
    report(f"{what}: wall time", time.perf_counter() - started, "s")
    return used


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
        scratch, local = Path(folder), {}
        for name, job in jobs.items():
            job(rc, pl.read_parquet(path, n_rows=50_000))
            local[name] = measure(
                f"{name}, local", lambda job=job: job(rc, path).write_parquet(scratch / "local"), events
            )
        session = loopback_session(scratch, megabytes=1_536)
        try:
            table = session.read.parquet(str(path))
            # With a filter, the table is more than its files, and its rows go through the JVM.
            tables = {"Spark": table, "Spark, any other table": table.filter("time IS NOT NULL")}
            for (name, job), (kind, rows) in product(jobs.items(), tables.items()):

                def work(job=job, rows=rows) -> None:
                    job(spark, rows).write.mode("overwrite").parquet(str(scratch / "spark"))

                # A cluster is warm, and a new JVM spends its first run compiling.
                work()
                ratio = measure(f"{name}, {kind}", work, events) / local[name]
                report(
                    f"{name}, {kind}: processor time against one machine's",
                    ratio,
                    at_most=3,
                )
            scan = tables["Spark, any other table"].write.format("noop").mode("overwrite").save
            scan()
            ratio = measure("Spark's scan of that table alone", scan, events) / local["forecast"]
            report("Spark's scan of that table alone: processor time against one machine's forecast", ratio)
        finally:
            session.stop()


if __name__ == "__main__":
    main()
