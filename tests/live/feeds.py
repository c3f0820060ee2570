"""Small feeds, and the batch results that a live system must match."""

from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.io.write import flatten
from ripplecast.live.feeds.batches import parse_events, parse_posts
from ripplecast.store.writer import Part

START = datetime(2026, 3, 4, 1, tzinfo=UTC)
_FIGURES = ["rank", "cascade", "age", "observed", "forecast", "low", "high", "pattern", "posted"]


@cache
def simulated():
    """A simulated event table in time order, with views, labels and titles."""
    log = rc.simulate_stream(posts=150, days=4, reach=0.1, users=20_000, rng=3)
    return flatten(log).sort("time", maintain_order=True)


def event(cascade, seconds, **columns):
    return {"cascade": cascade, "time": (START + timedelta(seconds=seconds)).isoformat(), **columns}


def shares(cascade, count, *, posted=0, every=10):
    """A post and its shares, each by another user."""
    return [
        event(cascade, posted + every * k, user=f"u{k}", action="share" if k else "post")
        for k in range(count + 1)
    ]


def part(rows, kind="events", **options):
    table = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, infer_schema_length=None)
    body = table.write_ndjson().encode()
    return Part(
        parse_events(body, "UTC").events if kind == "events" else parse_posts(body, "UTC"), kind, **options
    )


def contents(folder):
    """Every file of a store but the locks, by name."""
    return {path.name: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def feed(live, rows, kind="events"):
    live.append([part(rows, kind)])
    live.refresh()


def assert_equals_batch(live, source=None, now=None):
    options, rows = live.options, live.ranking.latest.rows
    log = rc.read(live.store.path) if source is None else rc.read(source, timezone=live.store.timezone)
    batch = rc.rank(log, options.top, now=now, model=live.retraining.model, horizon=options.question.horizon)
    assert_frame_equal(rows.select(_FIGURES), batch.select(_FIGURES), check_exact=True)
    for name in {"title", "reason"} & set(batch.columns):
        assert [row.get(name) for row in rows.to_dicts()] == batch[name].to_list()
