"""The layouts that can be read. Each is a module of this package with the members of `Layout`."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

import polars as pl

from ripplecast._core.errors import RipplecastError
from ripplecast.io.formats.sources import Source
from ripplecast.io.options import Reading

# Tried in this order, so the event table, which takes almost anything, comes last.
LAYOUTS = (
    "store",
    "twitter15",
    "deephawkes",
    "bluesky",
    "nostr",
    "ga4",
    "nested",
    "snap",
    "totals",
    "vk",
    "weibo",
    "x",
    "twarc",
    "wechat-h5",
    "wechat",
    "messages",
    "events",
)


class Layout(Protocol):
    TIMEZONE: str
    """The zone of times without an offset, unless the user names another."""

    def recognises(self, source: Source) -> bool:
        """Whether this file, or this folder as a whole, has the layout."""

    def read(self, sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
        """Batches of typed events. Side tables go in `reading.users` and `reading.posts`."""


def layout(name: str) -> Layout:
    if name not in LAYOUTS:
        raise RipplecastError(
            "not_a_layout",
            '"{name}" is not a layout. Choose from {layouts}.',
            name=name,
            layouts=sorted(LAYOUTS),
        )
    return cast(Layout, import_module(f"{__package__}.{name.replace('-', '_')}"))


def recognise(source: Source, without: str = "") -> str | None:
    """The name of the first layout that fits. Posts with counters are totals, unless some are reposts."""
    for name in LAYOUTS:
        if name == "totals" and not source.reading.options.format and _holds_reposts(source):
            continue
        if name != without and layout(name).recognises(source):
            return name
    return None


def _holds_reposts(source: Source) -> bool:
    modules = (import_module(f"{__package__}.{name}") for name in ("x", "vk", "weibo", "messages", "events"))
    return source.kind not in ("folder", "zip") and any(module.holds_reposts(source) for module in modules)
