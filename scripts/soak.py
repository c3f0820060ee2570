"""Kill Ripplecast at random moments, and check that the store keeps its word.

- ingestion: senders post numbered events that have no user, so only the idempotency keys keep a resent batch
  from counting twice. The store must hold every acknowledged batch once, and no batch in part.
- follow: a server follows a stand-in for Jetstream. The store must hold each event up to its cursor, once.
- migration: a store of format 1 must read the same whether or not its migration got through.
- backup: the copy must be absent or sound, and the next run must complete it.
"""

import argparse
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import polars as pl

import ripplecast as rc
from ripplecast.store.backup import back_up, verify
from ripplecast.store.catalogue import CATALOGUE, EVENTS, SEGMENTS, StoreReader, is_store
from ripplecast.store.writer import BatchPart, Store

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tests.live import jetstream  # noqa: E402

SENDERS, BATCH, EPOCH = 3, 200, 1_772_582_400

# The real command, with a second thread that compacts without a pause, so that kills land in compaction too.
_SERVER = """
import sys, threading, time
from ripplecast.cli import main
from ripplecast.live.feeds import jetstream
from ripplecast.store import upkeep
from ripplecast.store.writer import Store

def compact(store=Store(sys.argv[3])):
    while True:
        upkeep.compact(store)
        time.sleep(0.005)

upkeep.FAN_IN, upkeep.FULL_ROWS, jetstream._LINGER = 3, 20_000, 0.02
threading.Thread(target=compact, daemon=True).start()
main()
"""
# It says when its imports are done, so that the kill lands in the work.
_STEP = """
import sys
from pathlib import Path
from ripplecast.store.backup import back_up
from ripplecast.store.writer import Store, StoreReader

print(flush=True)
back_up(StoreReader(sys.argv[1]), Path(sys.argv[2])) if sys.argv[2:] else Store(sys.argv[1])
print(flush=True)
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


@contextmanager
def doomed_server(store: Path, *options: str) -> Iterator[str]:
    """The address of a server that is killed when the block ends."""
    arguments = ["serve", "--store", str(store), "--port=0", "--no-open", "--model=prior", *options]
    with subprocess.Popen(
        [sys.executable, "-c", _SERVER, *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr is not None
            said = ""
            while "http://" not in said:
                said += (line := server.stderr.readline())
                assert line, f"The server did not start:\n{said}"
            yield next(word for word in said.split() if word.startswith("http://"))
        finally:
            server.kill()


def run_and_kill(store: Path, ledger: Ledger, after: float) -> None:
    with ThreadPoolExecutor() as pool, doomed_server(store) as address:
        flowing = threading.Event()
        senders = [pool.submit(send, address, ledger, flowing) for _ in range(SENDERS)]
        assert flowing.wait(120), "No batch was acknowledged."
        time.sleep(after)
    for sender in senders:
        sender.result()


def check(store: Path, ledger: Ledger) -> None:
    log = rc.read(store)
    sizes = dict(zip(map(int, log.ids), log.sizes.tolist(), strict=True))
    assert not (lost := ledger.acknowledged - sizes.keys()), f"Lost: {sorted(lost)}"
    assert not (wrong := {k: size for k, size in sizes.items() if size != BATCH}), f"Doubled or cut: {wrong}"


def soak_ingestion(store: Path, kills: int, seed: int = 0, longest: float = 1.5) -> dict[str, int]:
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


def soak_follow(store: Path, kills: int, seed: int = 0, longest: float = 1.5) -> dict[str, int]:
    rng, first, inside = random.Random(seed), time.time() - 3_600, 0
    with jetstream.StandIn() as feed:

        def emit(seconds: float) -> None:
            """Four events share each time, so that kills also fall where the cursor cannot part them."""
            due = time.monotonic() + seconds
            while time.monotonic() < due:
                for k in range(len(feed.events), len(feed.events) + 7):
                    at, post = first + k // 4 / 100, jetstream.uri("author", k // 50)
                    new = jetstream.post(at, "author", str(k // 50), "Simulated")
                    feed.events.append(jetstream.repost(at, f"u{k}", post) if k % 50 else new)
                time.sleep(0.002)

        for kill in range(kills + 1):
            with doomed_server(store, "--follow", feed.address + (jetstream.V1, jetstream.V2)[kill % 2]):
                reader, deadline = StoreReader(store), time.monotonic() + 120
                before = reader.ends()[EVENTS]
                emit(0.05)
                while reader.ends()[EVENTS] < (before + 1 if kill < kills else len(feed.events)):
                    assert time.monotonic() < deadline, "Events are missing."
                    time.sleep(0.02)
                emit(rng.uniform(0, longest) * (kill < kills))
            inside += any(store.glob("*-journal"))
            rows = pl.concat(reader.frames(EVENTS, columns=["user", "time"]))
            stored = list(rows.with_columns(pl.col("time").to_physical()).select("user", "time").iter_rows())
            assert stored == [(each["did"], each["time_us"]) for each in feed.events[: len(stored)]], (
                "Lost or doubled"
            )
            assert reader.setting("jetstream cursor") == stored[-1][1], "The cursor has left its events."
    return {"kills": kills, "kills inside a transaction": inside, "events": len(stored)}


def step(*paths: Path, kill_after: float | None = None) -> float:
    """Migrate a store or back it up, in a process of its own. Returns the seconds that it ran."""
    with subprocess.Popen([sys.executable, "-c", _STEP, *paths], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        assert process.stdout.readline()
        began = time.monotonic()
        if kill_after is None:
            assert process.stdout.readline()
        else:
            time.sleep(kill_after)
            process.kill()
        return time.monotonic() - began


def old_store(path: Path, segments: int) -> Path:
    """The committed store of format 1, with further copies of its first segment."""
    shutil.copytree(ROOT / "tests/live/store-1", path)
    model = StoreReader(path).segments(EVENTS)[0]
    with closing(sqlite3.connect(path / CATALOGUE)) as database, database:
        for k in range(segments):
            shutil.copy(path / SEGMENTS / model.file, path / SEGMENTS / f"events-{k}.parquet")
            ((first,),) = database.execute("SELECT stored FROM counts WHERE kind = 'events'")
            copy = model._replace(file=f"events-{k}.parquet", first=first, end=first + model.rows)
            database.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", copy[:7])
            database.execute("UPDATE counts SET stored = ? WHERE kind = 'events'", [copy.end])
    return path


def held(path: Path) -> list[object]:
    store = StoreReader(path)
    assert not verify(store).damage
    tables = [
        store.query(f"SELECT count(*) FROM {name}") for name in ("marks", "alerts", "days", "rules", "keys")
    ]
    return [pl.concat(store.frames(EVENTS), how="diagonal").rows(), *tables]


def soak_migration(folder: Path, kills: int, seed: int = 0) -> dict[str, int]:
    rng, seen, original = random.Random(seed), Counter[str](), old_store(folder / "original", 3)
    expected, duration = held(original), step(shutil.copytree(original, folder / "timed"))
    for kill in range(kills):
        store = shutil.copytree(original, folder / str(kill))
        step(store, kill_after=rng.uniform(0, 1.1 * duration))
        seen["kills inside the transaction"] += any(store.glob("*-journal"))
        seen[f"kills that left format {StoreReader(store).format}"] += 1
        assert held(store) == expected == held(Store(store).path)
    return {"kills": kills, **seen}


def soak_backup(folder: Path, kills: int, seed: int = 0) -> dict[str, int]:
    rng, seen = random.Random(seed), Counter[str]()
    older, newer = (Store(old_store(folder / name, 10)) for name in ("older", "newer"))
    shutil.copytree(older.path, newer.path, dirs_exist_ok=True)
    newer.append([BatchPart(rows) for rows in older.frames(EVENTS)])
    duration = step(newer.path, folder / "timed")
    for kill in range(kills):
        copy, states = folder / str(kill), [held(newer.path)]
        if kill % 2:
            back_up(older, copy)
            states.append(held(older.path))
        step(newer.path, copy, kill_after=rng.uniform(0, 1.1 * duration))
        assert held(copy) in states if is_store(copy) else not kill % 2
        seen["kills that left the backup unfinished"] += not is_store(copy) or held(copy) != states[0]
        back_up(newer, copy)
        assert held(copy) == states[0]
    return {"kills": kills, **seen}


PHASES = {
    "ingestion": soak_ingestion,
    "follow": soak_follow,
    "migration": soak_migration,
    "backup": soak_backup,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50, help="in each phase")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=PHASES)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else PHASES:
        with tempfile.TemporaryDirectory() as folder:
            counts = PHASES[name](Path(folder) / name, arguments.kills, arguments.seed)  # type: ignore[operator]
            print(name, json.dumps(counts), flush=True)
    print("Nothing was lost or doubled, and the store opened every time.")
