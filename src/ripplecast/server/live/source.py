"""A running store as the log of the pages, which work on a copy of it."""

import threading
import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from ripplecast.live.ranking import Snapshot
from ripplecast.live.service import Live
from ripplecast.server.cache import Cache
from ripplecast.server.live.admission import Admission
from ripplecast.server.replies import Refusal
from ripplecast.server.workspace import Workspace

MOST_EVENTS, MOST_POSTS = 40_000_000, 2_000_000
"""Of a larger store, the pages that need a whole log get the newest posts."""

_QUICK_SECONDS = 0.25
"""A request waits for a new copy that takes less than this. A slower one is made in the background."""
_PAUSE_RATIO = 10


@dataclass
class _Copy:
    """The whole log at one revision, and the seconds that it took to read."""

    snapshot: Snapshot
    cost: float
    taken: float = field(default_factory=time.monotonic)


class StoreSource:
    """The whole log is read only when a page asks, and read again in at most a tenth of the time."""

    live = True

    def __init__(self, system: Live, name: str | None = None) -> None:
        self.system = system
        self.id = self.name = name or system.store.path.name
        self.admission = Admission()
        self.cache = Cache()
        self._copy: _Copy | None = None
        self._reading = threading.Lock()

    def snapshot(self) -> Snapshot:
        """The whole log at a recent revision of the running ranking."""
        old = self._copy
        if old is not None and (
            old.snapshot.revision == self.system.ranking.latest.number
            or time.monotonic() - old.taken < _PAUSE_RATIO * old.cost
        ):
            return old.snapshot
        if old is None or old.cost < _QUICK_SECONDS:
            return self._read(old)
        if not self._reading.locked():
            threading.Thread(target=self._read, args=[old], daemon=True).start()
        return old.snapshot

    def _read(self, old: _Copy | None) -> Snapshot:
        with self._reading:
            if self._copy is None or self._copy is old:
                began, latest = time.monotonic(), self.system.ranking.latest
                tracker = self.system.tracker
                stored = tracker.store.event_count()
                most = min(MOST_EVENTS, stored * MOST_POSTS // max(tracker.post_count, 1))
                newest = tracker.newest_posts(most) if stored > most else None
                log = tracker.read(newest, latest.ends).until(latest.now)
                self._copy = _Copy(latest.snapshot(log), time.monotonic() - began)
            return self._copy.snapshot


def workspace_of(system: Live, name: str | None = None) -> Workspace:
    options = system.options
    return Workspace(
        StoreSource(system, name), system.retraining.learner, options.question, options.parameters
    )


async def _source(request: Request) -> StoreSource:
    workspace = request.app.state.workspace
    if not isinstance(workspace.source, StoreSource):
        raise Refusal(
            "no_store", "This server has no store. Start it with `ripplecast serve --store DIR`.", status=409
        )
    return workspace.source


Stored = Annotated[StoreSource, Depends(_source)]
