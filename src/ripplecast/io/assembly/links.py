"""Settle what one row says of another: repeats by id, and parents named by message, name or view."""

from collections.abc import Iterable, Iterator

import polars as pl

from ripplecast.cascades import ACTION
from ripplecast.io.parsing.columns import LINK_COLUMNS, POST_COLUMNS, POSTER
from ripplecast.io.report import EXAMPLES, LINE, REPEATED_ROW, ReadReport

OFFICIAL_ACCOUNT = "0"

_IS_POST = (pl.col("action") == "post").fill_null(False)
_LONG_ID = 8
"""An id of this length does not equal another by chance."""


def linked(batches: Iterable[pl.DataFrame], report: ReadReport) -> Iterator[pl.DataFrame]:
    """The batches, of which those where one row may name another are held back and settled together."""
    held: dict[bool, list[pl.DataFrame]] = {}
    for batch in batches:
        if any(name in batch and batch[name].count() for name in LINK_COLUMNS):
            held.setdefault(batch["time"].dtype == pl.Duration, []).append(batch)
        else:
            yield batch
    while held:
        yield _link(pl.concat(held.popitem()[1], how="diagonal_relaxed"), report)


def _link(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Typed rows without their LINK_COLUMNS, and with the parents and the posters that those imply."""
    given = {column.name for column in rows if column.count()}
    blanks = dict.fromkeys(("user", "parent", POSTER, *LINK_COLUMNS), pl.String) | {"action": ACTION}
    rows = rows.with_columns(
        pl.lit(None, dtype).alias(name) for name, dtype in blanks.items() if name not in given
    )
    if "message" in given:
        rows = _under_roots(_once(rows, report))
    if "user" in given and (rows["parent_message"].count() or "parent_name" in given):
        rows = _with_parents(rows)
    if "tracked" in given:
        tracked = rows["tracked"].fill_null(False)
        rows = pl.concat([rows.filter(~tracked), _from_views(rows.filter(tracked))], how="diagonal_relaxed")
    return rows.drop(LINK_COLUMNS)


def _once(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Each message once, at its earliest: two servers may stamp one record with two times."""
    key = rows.select("cascade", "message", "user", "action").hash_rows()
    if key.n_unique() == len(key):
        return rows
    alike = rows.with_row_index("row").with_columns(key=key).filter(key.is_duplicated()).drop_nulls("message")
    content = pl.struct(pl.exclude("row", LINE)).hash()
    alike = alike.sort("time", pl.sum_horizontal(pl.all().is_null()), content, "row")
    again = alike.filter(~pl.col("key").is_first_distinct()).sort("row")
    lines = again.get_column(LINE, default=pl.Series()).drop_nulls().head(EXAMPLES)
    report.count(report.repairs, REPEATED_ROW, len(again), lines)
    return rows.filter(pl.repeat(True, len(rows), eager=True).scatter(again["row"], False))


def _under_roots(rows: pl.DataFrame) -> pl.DataFrame:
    """A repost of a repost belongs to the post at the head of the chain."""
    cascade, message = pl.col("cascade"), pl.col("message")
    shares = rows.filter(pl.col("action") != "post", message != cascade).select("message", root="cascade")
    roots = shares.filter(message.is_in(rows["cascade"].unique().implode()))
    if roots.is_empty():
        return rows
    roots = roots.group_by("message").min()
    for _ in range(len(roots).bit_length()):
        roots = roots.with_columns(pl.col("root").replace(roots["message"], roots["root"]))
    posts = rows.filter(_IS_POST, message == cascade)["cascade"].implode()
    roots = roots.filter(
        pl.col("root").is_in(posts) | (message.str.len_bytes() >= _LONG_ID), ~message.is_in(posts)
    )
    if roots.is_empty():
        return rows
    moved = cascade.is_in(roots["message"].implode())
    return rows.with_columns(
        pl.when(~moved).then(pl.selectors.by_name(*POST_COLUMNS, POSTER, require_all=False)),
        cascade=cascade.replace(roots["message"], roots["root"]),
        parent_message=pl.when(~_IS_POST).then(pl.coalesce("parent_message", "cascade")),
    )


def _with_parents(rows: pl.DataFrame) -> pl.DataFrame:
    """The parent is the user with that message or name. One whom the log lacks stays, as unknown."""

    def user_by(own: str, named: str) -> pl.Series:
        if not rows[named].count():
            return rows[named]
        wanted = rows.select("cascade", named).hash_rows().to_frame("key")
        owners = rows.select("time", "user", key=rows.select("cascade", own).hash_rows())
        owners = owners.filter(rows[own].is_not_null()).join(wanted, on="key", how="semi")
        owners = owners.sort("time", "user").unique("key", keep="first")
        return wanted.join(owners, on="key", how="left", maintain_order="left")["user"]

    poster = pl.coalesce(pl.when(_IS_POST).then("user"), POSTER)
    posters = rows.select("cascade", known=poster).drop_nulls().group_by("cascade").min()
    known = rows.select("cascade").join(posters, on="cascade", how="left", maintain_order="left")["known"]
    poster = pl.coalesce(known, "poster of " + pl.col("cascade"))
    from_post = pl.when(pl.col("parent_message") == pl.col("cascade")).then(poster)
    parent = pl.coalesce(
        "parent",
        user_by("name", "parent_name"),
        "@" + pl.col("parent_name"),
        user_by("message", "parent_message"),
        from_post,
        "author of " + pl.col("parent_message"),
    )
    return rows.with_columns(pl.coalesce(POSTER, from_post), parent=pl.when(~_IS_POST).then(parent))


def _from_views(rows: pl.DataFrame) -> pl.DataFrame:
    """A share comes from the source of its user's first view. A first share without one is the post."""
    is_view, time = pl.col("action") == "view", pl.col("time")
    rows = rows if "channel" in rows else rows.with_columns(channel=pl.lit(None, pl.String))
    first_views = (
        rows.filter(is_view, pl.col("parent").ne_missing(pl.col("user")))
        .filter(time == time.min().over("cascade", "user"))
        .sort("parent", "channel", nulls_last=True)
        .unique(["cascade", "user"], keep="first")
        .select("cascade", "user", seen="time", source="parent", source_channel="channel")
    )
    seen = (pl.col("seen") <= time).fill_null(False)
    linked = (
        rows.join(first_views, on=["cascade", "user"], how="left", maintain_order="left")
        .with_columns(opens=~is_view & ~seen & (time == time.min().over("cascade")))
        .with_columns(root=pl.when("opens").then("user").min().over("cascade"))
    )
    is_post = (pl.col("opens") & (pl.col("user") == pl.col("root"))).fill_null(False)
    root = pl.col("root").fill_null(OFFICIAL_ACCOUNT)
    source = pl.when(is_view).then("parent").when(seen).then("source")
    official = source == OFFICIAL_ACCOUNT
    reached = pl.when(is_view).then("channel").when(seen).then("source_channel")
    return linked.with_columns(
        pl.when(pl.col("root").is_null()).then(root).alias(POSTER),
        action=pl.when(is_post).then(pl.lit("post", ACTION)).otherwise("action"),
        parent=pl.when(~is_post).then(pl.when(official).then(root).otherwise(source.fill_null(root))),
        channel=pl.when(~is_view).then("channel"),
        parent_channel=pl.when(official).then(pl.lit("official_account")).otherwise(reached),
    ).drop("seen", "source", "source_channel", "opens", "root")
