"""Kill a live server at random moments of ingestion and compaction, and check that the store keeps its word.

Senders post numbered events that have no user, so only the idempotency keys keep a resent batch from counting
twice. After each `kill -9` the store must open and hold every acknowledged batch once, and no batch in part.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httpx

import ripplecast as rc
from ripplecast.store.catalogue import EVENTS, SEGMENTS, StoreReader

SENDERS, BATCH, EPOCH = 3, 200, 1_772_582_400

# The real command, with a second thread that compacts without a pause, so that kills land in compaction too.
_SERVER = """
import sys, threading, time
from ripplecast.cli import main
from ripplecast.store import upkeep
from ripplecast.store.writer import Store

def compact(store=Store(sys.argv[3])):
    while True:
        upkeep.compact(store)
        time.sleep(0.005)

upkeep.FAN_IN, upkeep.FULL_ROWS = 3, 20_000
threading.Thread(target=compact, daemon=True).start()
main()
"""


@dataclass
class Ledger:
    acknowledged: set[int] = field(default_factory=set)
    in_doubt: list[int] = field(default_factory=list)
    issued: int = 0
    repeats: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def take(self) -> int:
        with self.lock:
            if self.in_doubt:
                return self.in_doubt.pop()
            self.issued += 1
            return self.issued


def send(address: str, ledger: Ledger, flowing: threading.Event) -> None:
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        while True:
            number = ledger.take()
            events = [{"cascade": str(number), "time": EPOCH + number + k % 7} for k in range(BATCH)]
            try:
                answer = client.post("api/events", json=events, headers={"Idempotency-Key": str(number)})
            except httpx.TransportError:
                ledger.in_doubt.append(number)
                return
            ledger.repeats += answer.raise_for_status().json()["repeated"] > 0
            ledger.acknowledged.add(number)
            flowing.set()


def run_and_kill(store: Path, ledger: Ledger, after: float) -> None:
    command = [
        sys.executable,
        "-c",
        _SERVER,
        "serve",
        "--store",
        store,
        "--port=0",
        "--no-open",
        "--model=prior",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        try:
            assert server.stderr is not None
            said = ""
            while "http://" not in said:
                said += (line := server.stderr.readline())
                assert line, f"The server did not start:\n{said}"
            flowing = threading.Event()
            address = next(word for word in said.split() if word.startswith("http://"))
            senders = [pool.submit(send, address, ledger, flowing) for _ in range(SENDERS)]
            assert flowing.wait(120), "No batch was acknowledged."
            time.sleep(after)
        finally:
            server.kill()
        for sender in senders:
            sender.result()


def check(store: Path, ledger: Ledger) -> None:
    log = rc.read(store)
    sizes = dict(zip(map(int, log.ids), log.sizes.tolist(), strict=True))
    assert not (lost := ledger.acknowledged - sizes.keys()), f"Lost: {sorted(lost)}"
    assert not (wrong := {k: size for k, size in sizes.items() if size != BATCH}), f"Doubled or cut: {wrong}"


def soak(store: Path, kills: int, seed: int = 0, longest: float = 1.5) -> dict[str, int]:
    """Raises AssertionError at the first broken promise. The counts say how well the kills were aimed."""
    ledger, rng, seen, strays = Ledger(), random.Random(seed), Counter[str](), set[str]()
    for _ in range(kills):
        run_and_kill(store, ledger, rng.uniform(0, longest))
        seen["kills inside a transaction"] += any(store.glob("*-journal"))
        check(store, ledger)
        listed = {segment.file for segment in StoreReader(store).segments(EVENTS)}
        unlisted = {path.name for path in (store / SEGMENTS).iterdir()} - listed
        seen["kills that left unlisted files"] += bool(unlisted - strays)
        strays = unlisted
    return {
        "kills": kills,
        **seen,
        "acknowledged events": BATCH * len(ledger.acknowledged),
        "batches stored without an answer, then sent again": ledger.repeats,
        "segments at the end": len(listed),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(soak(Path(folder) / "store", arguments.kills, arguments.seed), indent=2))
    print("No acknowledged event was lost or doubled, and the store opened every time.")
