"""Keep a Bluesky feed to some languages or accounts."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.errors import RipplecastError
from ripplecast.live.feeds.repeats import among
from ripplecast.store.catalogue import EVENTS, StoreReader

_LANGUAGE = "post.language"
_RELOAD_AFTER = 100_000
"""The remembered posts are read anew once they have grown by a quarter and by so many."""


class PostFilter:
    """A repost names its post's account but not its language, so the posts that were kept are remembered."""

    def __init__(self, languages: Sequence[str] = (), accounts: Sequence[str] = ()) -> None:
        for language in languages:
            if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]+)*", language):
                raise RipplecastError(
                    "not_a_language",
                    '"{name}" is not a language code. Write it like en, ja or pt-BR.',
                    name=language,
                )
        for account in accounts:
            if not re.fullmatch(r"did:[a-z]+:[\w.:%-]+", account):
                raise RipplecastError(
                    "not_a_did",
                    '"{name}" is not a DID, like did:plc:abc123. Jetstream knows accounts by no other name.',
                    name=account,
                )
        self._accounts = list(accounts)
        self._pattern = f"(?i)(^|,)({'|'.join(languages)})(-|,|$)" if languages else ""
        self._posts: NDArray[np.uint64] = np.empty(0, np.uint64)
        self._reload_at = 0

    def apply(self, events: pl.DataFrame, store: StoreReader) -> pl.DataFrame:
        if self._accounts and len(events):
            events = events.filter(pl.col("cascade").str.extract("^at://([^/]+)").is_in(self._accounts))
        if not self._pattern or not len(events):
            return events
        wanted = pl.col(_LANGUAGE).str.contains(self._pattern)
        # Reading the store anew forgets the posts that a retention has deleted.
        if len(self._posts) >= self._reload_at:
            self._posts = _hashes(store.frames(EVENTS, where=wanted, columns=["cascade"]))
            self._reload_at = len(self._posts) * 5 // 4 + _RELOAD_AFTER
        if _LANGUAGE in events:
            new = _hashes([events.filter(wanted)])
            self._posts = np.insert(self._posts, self._posts.searchsorted(new), new)
        return events.filter(among(events["cascade"].hash().to_numpy(), self._posts))


def _hashes(tables: Iterable[pl.DataFrame]) -> NDArray[np.uint64]:
    return np.unique(np.concatenate([np.empty(0, np.uint64), *(rows["cascade"].hash() for rows in tables)]))
