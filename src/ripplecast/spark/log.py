"""A log in Spark, as buckets of whole cascades.

One shuffle types the rows, deals them into buckets, and sums up what holds for the whole table. Spark keeps
its files, so later steps read the buckets and never the source.
"""

import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pyspark import RDD, StorageLevel, cloudpickle
from pyspark.sql import DataFrame

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import collecting_notes, note
from ripplecast._core.validation import check_int
from ripplecast.cascades import Cascades
from ripplecast.cascades.schema import check_measure
from ripplecast.io import checks
from ripplecast.io.assembly.coarse import Resolution
from ripplecast.io.clock import Now, resolve_now, with_day
from ripplecast.io.layouts import totals
from ripplecast.io.report import ReadReport
from ripplecast.io.tally import Tally
from ripplecast.io.timeline import Timeline
from ripplecast.spark.blocks import Merge, for_spark, in_worker, pack, spark_table, unpack
from ripplecast.spark.planning import plan_reading
from ripplecast.spark.reader import Reader, ReportWithoutLines, Summary
from ripplecast.spark.scan import Record, scan_of

_ROWS_PER_BUCKET = 1_000_000
_RESULTS_PER_TASK = 10
"""A bucket's result has far fewer rows than the bucket."""
_SUMMARY = -1
"""The key of each task's summary. It falls to the last partition, which holds no bucket."""

Made = tuple[Any, bytes | None]
"""A small result for the driver, and any block that stays on the executor."""


class _BucketResult(NamedTuple):
    """What a bucket was found to hold, and what some work made of it."""

    tally: Tally
    report: ReadReport
    notes: list[Message]
    result: Any
    """Or the error that refused the bucket."""
    block: bytes | None


class SparkLog:
    """A table read with these options. Bad input is refused on the driver, as one machine would refuse it."""

    def __init__(self, table: DataFrame, options: Mapping[str, Any]) -> None:
        if not isinstance(table, DataFrame) or table.isStreaming:
            raise RipplecastError(
                "not_a_spark_table",
                "Give a batch Spark DataFrame. For other tables, use `ripplecast` itself.",
            )
        self._session, self._checked = table.sparkSession, False
        scan, context = scan_of(table), self._session.sparkContext
        rows = scan.count()
        reader, self._reading = plan_reading(scan, rows, options)
        buckets = max(math.ceil(rows / _ROWS_PER_BUCKET), context.defaultParallelism)
        dealt = scan.map(reader.names, lambda frames: _deal(frames, reader, buckets))
        self._blocks = dealt.partitionBy(buckets + 1, int)
        parts = context.runJob(
            self._blocks, lambda found: [pickle.loads(part) for _, part in found], [buckets]
        )
        self.reader = _completed(reader, _unless_refused(parts), self._reading.report)

        if reader.coarse is None:
            found = self._run(lambda _log: (None, None), self._sample(_ROWS_PER_BUCKET)).collect()
            self._reading.report.warnings += [each for part in found for each in part.report.warnings]
            self.reader = replace(self.reader, coarse=Resolution.found_in(self._reading.report))
        if checks.has_false_parents(
            self.reader.empty_log(), self._reading, lambda: any(self._each(checks.parents_are_users))
        ):
            self.reader = replace(self.reader, false_parents=True)

    def now(self, given: Now, *, needed: bool) -> Now:
        """The moment that every bucket must use: by default the end of the table, and not its own."""
        empty, clock = self.reader.empty_log(), self.reader.clock
        if not (empty.dated or needed) or (given is not None and not empty.dated):
            return given
        # Ages count from each cascade's own first row, and coarse times may have moved: only buckets know.
        ends = (
            [clock.last] if clock and not empty.resolution else self._each(lambda log: resolve_now(log, None))
        )
        end = max(ends)
        return empty.as_times(np.array([end])).item() if given is None else with_day(given, empty, end)

    def map(
        self,
        work: Callable[[Cascades], pl.DataFrame],
        merge: Merge | None = None,
        beside: Callable[[Cascades], Any] = lambda _log: None,
    ) -> tuple[DataFrame, list[Any]]:
        """`work` on every bucket as one table, and what `beside` makes of each bucket.

        With `merge`, one last task makes the table of all their rows. The rest is done now, since the
        table's columns depend on what the work finds.
        """

        def run(log: Cascades) -> Made:
            table = for_spark(work(log))
            return (table.clear(), beside(log)), pack(table)

        # Unlike a cached table, a cached RDD is dropped once nothing refers to it.
        outcomes = self._run(run, self._blocks).persist(StorageLevel.MEMORY_AND_DISK)
        results = self._results(outcomes, whole=True)
        # That no post of one bucket had been read by an age says nothing of the others.
        results = _unless_refused([each for each in results if not _is_too_early(each)] or results)
        blanks, values = zip(*results, strict=True)
        cores = self._session.sparkContext.defaultParallelism
        tasks = 1 if merge else max(cores, outcomes.getNumPartitions() // _RESULTS_PER_TASK)
        blocks = outcomes.coalesce(tasks).map(lambda outcome: outcome.block).filter(bool)
        return spark_table(self._session, blocks, blanks, merge), list(values)

    def on_sample(self, work: Callable[[Cascades], Any], rows: int) -> Any:
        """What `work` makes, on one executor, of a random sample of whole cascades with about `rows`."""
        share = check_int("sample", rows) / self.reader.summary.rows
        if share < 1:
            note(
                "spark_sample",
                "Learning from a random {percent:.2g}% of the cascades. {@sample} sets how many rows.",
                percent=share * 100,
            )
        outcomes = self._run(lambda log: (work(log), None), self._sample(rows))
        if not (results := self._results(outcomes, whole=share >= 1)):
            raise RipplecastError(
                "empty_sample", "A sample of {rows} rows holds no whole cascade. Raise {@sample}.", rows=rows
            )
        return _unless_refused(results)[0]

    def check(self) -> None:
        """Refuse a log that makes no sense. The first work that sees all of it does so too."""
        if not self._checked:
            self._results(self._run(lambda _log: (None, None), self._blocks), whole=True)

    def _each(self, work: Callable[[Cascades], Any]) -> list[Any]:
        return _unless_refused(
            self._results(self._run(lambda log: (work(log), None), self._blocks), whole=False)
        )

    def _sample(self, rows: int) -> "RDD[Record]":
        """Whole cascades with about so many rows, as one bucket."""
        share = rows / self.reader.summary.rows
        if share >= 1:
            return self._blocks.coalesce(1)

        def draw(records: Iterable[Record]) -> Iterator[Record]:
            chosen = pl.col("cascade").hash(1) < round(share * 2**64)
            parts = (unpack(block).filter(chosen) for key, block in records if key != _SUMMARY)
            return ((0, pack(part)) for part in parts if len(part))

        return self._blocks.mapPartitions(draw).partitionBy(1, int)

    def _run(self, work: Callable[[Cascades], Made], blocks: "RDD[Record]") -> "RDD[_BucketResult]":
        reader = self.reader

        def run(records: Iterable[Record]) -> Iterator[_BucketResult]:
            with in_worker():
                if parts := [block for key, block in records if key != _SUMMARY]:
                    yield _outcome(work, reader, parts)

        return blocks.mapPartitions(run)

    def _results(self, outcomes: "RDD[_BucketResult]", *, whole: bool) -> list[Any]:
        """The results, on the driver. If they come from the `whole` log, it is first checked."""
        found = outcomes.map(lambda outcome: outcome._replace(block=None)).collect()
        if whole and not self._checked:
            self._checked, tally = True, sum((outcome.tally for outcome in found), Tally())
            for outcome in found:
                self._reading.report.add(outcome.report)
            log = replace(self.reader.empty_log(), clock=self.reader.clock)
            checks.check(tally, log, self._reading)
            if not log.has_events:
                totals.check_post_times(tally.untimed_posts, self._reading)
            for message in self._reading.report.notes():
                note(message)
        for message in _usual_notes(found):
            note(message)
        return [outcome.result for outcome in found]


def _deal(frames: Iterator[pl.DataFrame], reader: Reader, buckets: int) -> Iterator[Record]:
    """Blocks of typed rows under their bucket's number, and then their summary or what is wrong with them."""
    summary = Summary()
    with in_worker():
        try:
            for typed in reader.typed(frames, summary.report):
                summary.add_rows(typed)
                bucketed = typed.with_columns(bucket=pl.col("cascade").hash() % buckets)
                parts = bucketed.partition_by("bucket", include_key=False, as_dict=True)
                yield from ((bucket, pack(part)) for (bucket,), part in parts.items())
        except RipplecastError as error:
            yield _SUMMARY, cloudpickle.dumps(error)
        else:
            yield _SUMMARY, cloudpickle.dumps(summary)


def _outcome(work: Callable[[Cascades], Made], reader: Reader, blocks: list[bytes]) -> _BucketResult:
    report = ReportWithoutLines()
    log = reader.log_of(map(unpack, blocks), report)
    with collecting_notes() as notes:
        try:
            made = work(log)
        except RipplecastError as error:
            made = error, None
    return _BucketResult(Tally.of(log), report, notes, *made)


def _usual_notes(outcomes: list[_BucketResult]) -> Iterator[Message]:
    """Those that at least half of the buckets gave. A note from fewer is not true of the table."""
    by_code = defaultdict(list)
    for outcome in outcomes:
        for code, message in {message.code: message for message in outcome.notes}.items():
            by_code[code].append(message)
    for alike in by_code.values():
        if len(outcomes) == 1 or (len(alike) == len(outcomes) and not alike[0].values):
            yield alike[0]
        elif 2 * len(alike) >= len(outcomes):
            yield Message(
                "in_one_bucket", "In one of {count} buckets: {note}", count=len(outcomes), note=alike[0]
            )


def _completed(reader: Reader, parts: Iterable[Summary], report: ReadReport) -> Reader:
    """The reader with what holds for the whole table, if its rows can be assembled."""
    summary = Summary(report=report)
    for part in parts:
        summary.add(part)
    checks.check_usable(report)
    checks.check_filled(summary.rows, report)
    if False in summary.dated and (True in summary.dated or "post_time" in summary.filled):
        raise RipplecastError(
            "ages_on_spark",
            "Some times count from the post and others are dates. Give every row a date, or its post's time.",
        )
    clock = summary.timeline.clock() if True in summary.dated else None
    reader = replace(reader, summary=replace(summary, timeline=Timeline()), clock=clock)
    measure = totals.measure_named(reader.options.get("measure"), reader.measures or ["shares"])
    if reader.measures:
        check_measure(measure, reader.measures)
    return replace(reader, options={**reader.options, "measure": measure})


def _is_too_early(result: Any) -> bool:
    return isinstance(result, RipplecastError) and result.message.code == "age_finer_than_data"


def _unless_refused(results: list[Any]) -> list[Any]:
    for result in results:
        if isinstance(result, RipplecastError):
            raise result
    return results
