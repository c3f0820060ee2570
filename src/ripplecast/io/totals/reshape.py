"""Make a long table of one with a column for each day or age, or with a row for each counter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.tables import BATCH_ROWS, OnBroken, Table
from ripplecast.io.options import Reading
from ripplecast.io.parsing.columns import first_named, is_among, match_columns, squash
from ripplecast.io.parsing.samples import repeats
from ripplecast.io.parsing.values import as_text
from ripplecast.io.report import LINE
from ripplecast.io.totals import names, sheets
from ripplecast.io.totals.columns import is_series
from ripplecast.io.totals.dates import WRITTEN_DAY, days_in

_NUMBERED = re.compile(r"(?:ts|t|slice)[ _]?(\d+)", re.IGNORECASE)
_UCI_SLICE = 1_200
"""The seconds in a slice of the News Popularity set (Moniz and Torgo, 2018), whose ids are under IDLink."""
_METRIC = "metric metric_name measure counter action event event_type type 指标 行为 类型"


def long_tables(tables: Sequence[Table], reading: Reading, *, one_post: bool) -> list[Table]:
    """A file's tables with a row for each reading and a column for each counter. Most are so already."""
    matches = [(table, names.match(table.columns, reading.options)) for table in tables]
    # A lone series is that of the whole account.
    by_name = one_post or (
        len(tables) > 1 and sum(is_series(t.sample, matched) for t, matched in matches) > 1
    )
    return [_to_long(table, matched, reading, by_name=by_name) for table, matched in matches]


def _to_long(table: Table, matched: dict[str, str], reading: Reading, *, by_name: bool) -> Table:
    long = table
    if names.counters_in(matched):
        shapes = [sheets.with_merged_cells, sheets.with_days_above, sheets.with_blocks_dated]
        reshaped = (shape(table, matched) for shape in shapes + [sheets.with_name_as_post] * by_name)
        long = next((each for each in reshaped if each is not table), table)
    elif table.columns[2:] and {*matched, *match_columns(table.columns, reading.options.columns)} == {"time"}:
        long = sheets.with_posts_stacked(table, matched, _counter_in_name(table))
    long = _spread_metrics(_stack_slices(sheets.with_dotted_days(long), reading))
    return table if long is table else replace(long, caption=table.caption)


def _counter_in_name(table: Table) -> str:
    return next(filter(names.counter_named, re.split(r"[\W_\d]+", table.name.rpartition("/")[2])), "count")


def _slice_of(column: str, table: Table, measure: str | None) -> tuple[str | float, str] | None:
    """When a column's counts were read, as a date or an age in seconds, and the name of their counter."""
    when: str | float
    if found := WRITTEN_DAY.search(column):
        when, rest = days_in(column)[0], column.replace(found[0], "")
    elif age := names.age_in(column):
        when, rest = age[0] * age[1], age[2]
    elif (found := _NUMBERED.fullmatch(column)) and any(is_among(name, "id_link") for name in table.columns):
        when, rest = int(found[1]) * _UCI_SLICE, ""
    else:
        return None
    rest = re.sub(r"(?i)\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b|(周|星期).", "", rest)
    rest = re.sub(r"^[\W_]+|(?:[\W_]+(?:at|after|on|by))?[\W_]*$", "", rest)
    counts = not rest or names.counter_named(rest) or squash(rest) == squash(measure or "")
    return (when, rest) if counts else None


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
    matched = names.match([name for name in facts if not is_among(name, names.UNNAMED)], reading.options)
    named = {counter for _, counter in slices.values()}
    # Beside a plain "views", a column such as "views_7d" holds the last seven days.
    if any(getattr(names.counter_named(name), "measure", "") in matched for name in named):
        return table
    if names.counters_in(matched) and is_among(matched.get("time", ""), names.READ_TIMES):
        return table
    by_metric = any(is_among(name, _METRIC) for name in facts)
    # Timed rows that repeat their post are events, and the slices are facts about that post.
    if {"cascade", "time"} <= set(matched) and not by_metric and repeats(table.sample[matched["cascade"]]):
        return table
    unnamed = "count" if by_metric else _counter_in_name(table)
    # Each row's own time, if it has one, is that of the post.
    renames = {matched["time"]: "post_time"} if "time" in matched and "post_time" not in matched else {}
    facts = [name for name in facts if name in renames or name != matched.get("time")]
    dated = any(isinstance(when, str) for when, _ in slices.values())
    slices = {name: found for name, found in slices.items() if isinstance(found[0], str) == dated}
    step = min((when for when, _ in slices.values() if when), default=0)
    time = "date" if dated else "seconds"
    by_time: dict[str | float, list[str]] = {}
    for name in sorted(slices, key=slices.__getitem__):
        by_time.setdefault(slices[name][0], []).append(name)

    def batches(wanted: Sequence[str], on_broken: OnBroken) -> Iterator[pl.DataFrame]:
        for batch in table.batches([*facts, *slices], on_broken):
            counted = ((batch[name].cast(pl.Float64, strict=False) > 0).any() for name in by_time.get(0, ()))
            # If it has counts, "day0" is the first day.
            moved = step if any(counted) else 0
            for wide in batch.iter_slices(1 + BATCH_ROWS // len(by_time)):
                parts = [
                    pl.DataFrame([wide[LINE], *(wide[name].alias(renames.get(name, name)) for name in facts)])
                    .with_columns(
                        pl.lit(when if isinstance(when, str) else when + float(moved)).alias(time),
                        *(wide[name].alias(slices[name][1] or unnamed) for name in columns),
                    )
                    .filter(pl.any_horizontal(wide[name].is_not_null() for name in columns))
                    for when, columns in by_time.items()
                ]
                long = pl.concat(parts, how="diagonal_relaxed").sort(LINE, maintain_order=True)
                yield long.select(pl.selectors.by_name(LINE, *wanted))

    counters = dict.fromkeys(counter or unnamed for _, counter in slices.values())
    return Table(table.name, [*(renames.get(name, name) for name in facts), time, *counters], batches)


def _spread_metrics(table: Table) -> Table:
    value = first_named(table.columns, f"{names.UNNAMED} metric_value")
    if value is None or "user" in match_columns(table.columns):
        return table
    first = (each.drop_nulls().head(200) for each in table.sample)
    naming = (each.name for each in first if len(each) and all(map(names.counter_named, each)))
    if (metric := first_named(table.columns, _METRIC) or next(naming, None)) is None:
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
