"""Retrain ripple at its checkpoints, in a child process that yields the cores to ingestion and ranking."""

import os
import subprocess
import sys
import threading

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.models.ripple.teaching import checkpoints
from ripplecast.models.ripple.training import learn
from ripplecast.store.catalogue import EVENTS, StoreReader

MOST_EVENTS = 10_000_000
"""From a larger store, training takes a sample of whole posts."""


def latest_checkpoint(starts: NDArray[np.int64], now: int) -> int | None:
    """When `ripple` last learned by `now`, on a log whose posts were made at these times."""
    count = len(starts)
    bare = Cascades(pl.DataFrame(), starts, np.arange(count + 1), np.zeros(count), np.zeros(count, np.uint8))
    times = checkpoints(bare)
    return int(times[times <= now][-1]) if (times <= now).any() else None


def train_apart(store: StoreReader, checkpoint: int, stop: threading.Event) -> str | None:
    """The text of the model file, or None if there was too little to learn from or `stop` was set."""
    command = [sys.executable, "-P", "-m", __name__, str(store.path), str(checkpoint)]
    # In a session of its own, Ctrl+C does not reach it before the server has decided to stop.
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, encoding="utf-8", start_new_session=True) as child:  # type: ignore[call-overload]
        while not stop.is_set():
            try:
                text, complaint = child.communicate(timeout=0.2)
            except subprocess.TimeoutExpired:
                continue
            if child.returncode:
                raise RuntimeError(f"Training ended with code {child.returncode}: {complaint[-500:]}")
            return text or None
        child.kill()
    return None


def train(store: StoreReader, checkpoint: int) -> str:
    stored = sum(segment.rows for segment in store.segments(EVENTS))
    sample = pl.col("cascade").hash() % 10_000 < 10_000 * MOST_EVENTS / max(stored, 1)
    log = assemble(
        store.frames(EVENTS, where=sample), posts=store.posts(where=sample), timezone=store.timezone
    )
    model = learn(log, np.arange(len(log)), checkpoint)
    return model.to_json() if model else ""


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(3)
    sys.stdout.buffer.write(train(StoreReader(sys.argv[1]), int(sys.argv[2])).encode())
