"""Make a long table of one with a column for each day or age, or with a row for each counter."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import BATCH_ROWS, OnBroken, Table, frame_table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import is_among, match_columns, squash
from ripplecast.io.parsing.values import as_text
from ripplecast.io.report import LINE
from ripplecast.io.totals import names
from ripplecast.io.totals.dates import dates_in

_DATE = re.compile(
    r"(?:\d{4}[-_./年 ]\d\d?[-_./月 ]\d\d?日?|\d\d?[-./]\d\d?[-./]\d{2,4}|20\d{6}|\d\d?月\d\d?日"
    r"|[a-z]{3,9}\.? \d\d?, \d{4}|\d\d?[ -][a-z]{3,9}[ -]\d{2,4})(?:[T ]\d\d?:\d\d\S*)?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:ts|t|slice)[ _]?(\d+)", re.IGNORECASE)
_UCI_SLICE = 1_200
"""The seconds in a slice of the News Popularity set (Moniz and Torgo, 2018), whose ids are under IDLink."""
_METRIC = "metric metric_name measure counter action event event_type type 指标 行为 类型"


def to_long(table: Table, reading: Reading) -> Table:
    """The table with a row for each reading and a column for each counter. Most are so already."""
    return _spread_metrics(_stack_slices(_fill_merged(table, reading), reading))


def _fill_merged(table: Table, reading: Reading) -> Table:
    """A sheet may name each post or each day once, in cells that are merged over its rows."""
    if not isinstance(rows := table.frame, pl.DataFrame) or set(rows.dtypes) != {pl.String} or not len(rows):
        return table
    matched = names.match(table.columns, reading.options)
    facts = {matched[ours] for ours in ("cascade", "title", "post_time") if ours in matched}
    if not (facts and "time" in matched and (counters := names.counters_in(matched))):
        return table
    counted = rows[matched[counters[0]]].is_not_null()
    for merged in (pl.selectors.by_name(facts), pl.selectors.by_name(matched["time"])):
        given = rows.select(pl.any_horizontal(merged.is_not_null())).to_series()
        heads = rows.filter(given).select(merged)
        if given[0] and 2 * len(heads) <= counted.sum() and heads.is_unique().all():
            filled = rows.with_columns(
                pl.when(counted).then(column).alias(column.name) for column in heads[given.cum_sum() - 1]
            )
            return frame_table(
                filled, table.name, next(table.batches(table.columns, lambda _lines: None))[LINE][0]
            )
    return table


def _slice_of(column: str, table: Table, measure: str | None) -> tuple[str | float, str] | None:
    """When a column's counts were read, as a date or an age in seconds, and the name of their counter."""
    when: str | float
    if found := _DATE.search(column):
        when = next(iter(dates_in(re.sub(r"^(\d+) (\d+) ", r"\1-\2-", found[0]))), found[0]).removesuffix(
            " 00:00:00"
        )
        rest = column.replace(found[0], "")
    elif age := names.age_in(column):
        when, rest = age[0] * age[1], age[2]
    elif (found := _NUMBERED.fullmatch(column)) and any(is_among(name, "id_link") for name in table.columns):
        when, rest = int(found[1]) * _UCI_SLICE, ""
    else:
        return None
    rest = re.sub(r"^[\W_]+|(?:[\W_]+(?:at|after|on|by))?[\W_]*$", "", rest)
    return (
        (when, rest)
        if not rest or names.counter_named(rest) or squash(rest) == squash(measure or "")
        else None
    )


def _stack_slices(table: Table, reading: Reading) -> Table:
    measure = reading.options.measure
    slices = {name: found for name in table.columns if (found := _slice_of(name, table, measure))}
    facts = [name for name in table.columns if name not in slices]
    if len(slices) < 2:
        numbered = sum(bool(_NUMBERED.fullmatch(name)) for name in table.columns)
        if numbered > 2 and "time" not in names.match(facts, reading.options):
            raise RipplecastError(
                "slices_without_length",
                "{table} has numbered time slices, and does not say how long one is. "
                "Name those columns by their age, as in 20m, 40m and 60m.",
                table=table.name,
            )
        return table
    matched = names.match(facts, reading.options)
    named = {counter for _, counter in slices.values()}
    # Beside a plain "views", a column such as "views_7d" holds the last seven days.
    if any(getattr(names.counter_named(name), "measure", "") in matched for name in named):
        return table
    by_metric = any(is_among(name, _METRIC) for name in facts)
    # Timed rows that repeat their post are events, and the slices are facts about that post.
    if (
        {"cascade", "time"} <= set(matched)
        and not by_metric
        and table.sample[matched["cascade"]].drop_nulls().is_duplicated().any()
    ):
        return table
    words = re.split(r"[\W_\d]+", table.name.rpartition("/")[2])
    unnamed = "count" if by_metric else next(filter(names.counter_named, words), "count")
    # Each row's own time, if it has one, is that of the post.
    renames = {matched["time"]: "post_time"} if "time" in matched and "post_time" not in matched else {}
    facts = [name for name in facts if name in renames or name != matched.get("time")]
    dated = any(isinstance(when, str) for when, _ in slices.values())
    slices = {name: found for name, found in slices.items() if isinstance(found[0], str) == dated}
    step = min((when for when, _ in slices.values() if when), default=0)
    # Numbering from 0, "day0" is the first day.
    shift = step if any(when == 0 for when, _ in slices.values()) else 0
    time = "date" if dated else "seconds"
    by_time = [
        (when, list(alike))
        for when, alike in groupby(sorted(slices, key=slices.__getitem__), lambda name: slices[name][0])
    ]

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in table.batches([*facts, *slices], on_broken):
            counted = ((batch[name].cast(pl.Float64, strict=False) > 0).any() for name in by_time[0][1])
            moved = shift if shift and any(counted) else 0
            for wide in batch.iter_slices(1 + BATCH_ROWS // len(by_time)):
                parts = [
                    pl.DataFrame([wide[LINE], *(wide[name].alias(renames.get(name, name)) for name in facts)])
                    .with_columns(
                        pl.lit(when if isinstance(when, str) else when + float(moved)).alias(time),
                        *(wide[name].alias(slices[name][1] or unnamed) for name in columns),
                    )
                    .filter(pl.any_horizontal(wide[name].is_not_null() for name in columns))
                    for when, columns in by_time
                ]
                long = pl.concat(parts, how="diagonal_relaxed").sort(LINE, maintain_order=True)
                yield long.select(pl.selectors.by_name(LINE, *wanted))

    counters = dict.fromkeys(counter or unnamed for _, counter in slices.values())
    return Table(table.name, [*(renames.get(name, name) for name in facts), time, *counters], batches)


def _spread_metrics(table: Table) -> Table:
    metric = next((name for name in table.columns if is_among(name, _METRIC)), None)
    value = next((name for name in table.columns if is_among(name, f"{names.UNNAMED} metric_value")), None)
    if metric is None or value is None or "user" in match_columns(table.columns):
        return table
    found = {
        word for batch in table.batches([metric], lambda _: None) for word in as_text(batch[metric]).unique()
    }
    others = [name for name in table.columns if name not in (metric, value)]
    counters = sorted(word for word in found if word and names.counter_named(word) and word not in others)

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in table.batches([metric, value, *(name for name in wanted if name in others)], on_broken):
            word = as_text(batch[metric])
            spread = batch.with_columns(
                pl.when(word == name).then(batch[value]).alias(name) for name in counters
            )
            yield spread.filter(word.is_in(counters)).select(pl.selectors.by_name(LINE, *wanted))

    return Table(table.name, [*others, *counters], batches) if counters else table
