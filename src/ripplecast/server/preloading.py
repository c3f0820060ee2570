"""Compute what the pages will ask of a file before they do."""

import gc
import threading
import time
from contextlib import suppress

from fastapi import FastAPI

from ripplecast._core.durations import HOUR, MICROSECONDS
from ripplecast._core.progress import collecting_notes
from ripplecast.server.post import routes as post
from ripplecast.server.ranking import routes as ranking
from ripplecast.server.ranking.replay import replay
from ripplecast.server.ranking.search import mentions
from ripplecast.server.workspace import Workspace

_IDLE = 2.0
_HOURS = 24


def preload(app: FastAPI) -> None:
    """In the background: the opening views, and then, while no page is asking, the day before them."""
    workspace: Workspace = app.state.workspace
    if workspace.source is not None and not workspace.source.live:
        threading.Thread(target=_preload, args=[app, workspace], daemon=True).start()


def _preload(app: FastAPI, workspace: Workspace) -> None:
    gc.unfreeze()
    # The page's own request will fail in the same way, and report it.
    with suppress(Exception), collecting_notes():
        opening = ranking.ranked(workspace, ranking.Choice())
        replay(workspace)
        for cascade in opening.rows["cascade"].head(1):
            post.prepare(workspace, cascade, opening.now)
        for sort in ("observed", "forecast", "newest"):
            ranking.ranked(workspace, ranking.Choice(sort=sort))
        mentions(workspace.log, "")
        # A full collection walks all of Numba and SciPy, and would add 0.1 s to some request.
        gc.freeze()

        for hours in range(1, _HOURS + 1) if workspace.log.dated else ():
            while time.monotonic() < app.state.last_request + _IDLE:
                time.sleep(_IDLE / 4)
            if app.state.workspace is not workspace:
                return
            ranking.prepare(workspace, opening.now - round(hours * HOUR * MICROSECONDS))
