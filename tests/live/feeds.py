"""Small feeds, and the batch results that a live system must match."""

import time
from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.io.write import flatten
from ripplecast.live.feeds.batches import parse_events, parse_posts
from ripplecast.store.writer import BatchPart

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
    return BatchPart(
        parse_events(body, "UTC").events if kind == "events" else parse_posts(body, "UTC"), kind, **options
    )


def contents(folder):
    """Every file of a store but the locks, by name."""
    return {path.name: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def feed(live, rows, kind="events"):
    live.append([part(rows, kind)])
    live.refresh()
    live.close_days()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_equals_batch(live, source=None):
    options, latest = live.options, live.ranking.latest
    log = rc.read(live.store.path) if source is None else rc.read(source, timezone=live.store.timezone)
    chosen = {"model": latest.model, "horizon": options.question.horizon, "measure": options.measure}
    batch = rc.rank(log, options.top, **chosen)
    assert_frame_equal(latest.rows.select(_FIGURES), batch.select(_FIGURES), rel_tol=1e-9)
    for name in {"title", "reason", "unknown", "read_age"} & set(batch.columns):
        assert [row.get(name) for row in latest.rows.to_dicts()] == batch[name].to_list()
