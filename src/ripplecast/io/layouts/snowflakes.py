"""The time at which a post was made, from an id that holds it."""

import polars as pl

from ripplecast.io.parsing.times import INSTANT

# The bits below the time, the microseconds in its unit, and its epoch in that unit.
_X, _WEIBO, _MASTODON = (22, 1_000, 1_288_834_974_657), (22, 1_000_000, 515_483_463), (16, 1_000, 0)
_SMALLEST = 2**45
"""Smaller ids were counted, and hold no time."""
_MINUTE = 60_000_000
_WIDEST_ZONE = 15 * 60 * _MINUTE
_BASE_32 = "234567abcdefghijklmnopqrstuvwxyz"
_BLUESKY_OPENED = 1_667_000_000_000_000


def with_post_times(events: pl.DataFrame, *, of_x: bool = False) -> pl.DataFrame:
    """Typed messages with the `post_time` in their original's id, if their own id holds their own time."""
    if events["time"].dtype != INSTANT or not (of_x or "message" in events.columns):
        return events
    numbers = pl.selectors.by_name("cascade", "message", require_all=False).cast(pl.Int64, strict=False)
    ids = events.select(numbers, pl.col("time").to_physical())
    ids = ids if "message" in ids else ids.with_columns(message=pl.lit(None, pl.Int64))
    if not (ids["cascade"] >= _SMALLEST).any():
        return events
    found = []
    for bits, unit, epoch in (_X, _WEIBO, _MASTODON):
        posted, own = (
            pl.when(pl.col(name) >= _SMALLEST, pl.col(name) // 2**bits < 2**61 // unit).then(
                (pl.col(name) // 2**bits + epoch) * unit
            )
            for name in ("cascade", "message")
        )
        ahead = pl.col("time") - own
        # Local times that are read in the wrong zone are all off by the same half hours.
        zone = (ahead + 15 * _MINUTE) // (30 * _MINUTE) * (30 * _MINUTE)
        shift = pl.when((ahead - zone).abs() < 2 * _MINUTE).then(zone).otherwise(0)
        fits = (ahead.abs() < _WIDEST_ZONE).fill_null(False) | (of_x and (bits, unit, epoch) == _X)
        found.append(pl.when(fits).then(posted + shift))
    return with_claimed(events, ids.select(pl.coalesce(found)).to_series())


def record_key_times(addresses: pl.Series) -> pl.Series:
    """The microseconds in the record keys of Bluesky's addresses, by each client's own clock."""
    distinct = addresses.unique()
    key = pl.lit(distinct).str.extract(r"/([2-7ab][2-7a-z]{12})$")
    digits = key.str.head(11).str.replace_many(list(_BASE_32), list("0123456789abcdefghijklmnopqrstuv"))
    time = digits.str.to_integer(base=32, strict=False)
    times = pl.select(pl.when(time > _BLUESKY_OPENED).then(time)).to_series()
    return addresses.replace_strict(distinct, times, return_dtype=pl.Int64).cast(pl.Int64)


def with_claimed(events: pl.DataFrame, claimed: pl.Series) -> pl.DataFrame:
    """Fill in `post_time` on shares. A claim just after the share is rounding, and a later one is false."""
    time = pl.col("time").to_physical()
    sound = (pl.col("action") != "post") & (pl.lit(claimed) <= time + 2 * _MINUTE)
    posted = pl.when(sound).then(pl.min_horizontal(pl.lit(claimed), time)).cast(INSTANT)
    return events.with_columns(
        post_time=pl.coalesce(pl.selectors.by_name("post_time", require_all=False), posted)
    )
