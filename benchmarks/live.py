"""A live server on a simulated day of WeChat's size: restart, ingestion over HTTP, latency and memory."""

import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BytesIO
from itertools import repeat
from pathlib import Path
from uuid import uuid4

import httpx
import polars as pl
import psutil

import ripplecast as rc
from benchmarks.day import wechat_day
from benchmarks.measure import RIPPLECAST, parser, report
from ripplecast.live.feeds.files import ingest
from ripplecast.store.writer import Store

BATCH, SENDERS, PROBES = 10_000, 2, 8
HELD_BACK = 0.1
"""The part of the day that is posted: a fifth in each of FORMATS, and a fifth as a steady flow."""


class Server:
    def __init__(self, process: subprocess.Popen[str], client: httpx.Client) -> None:
        self.process, self.client = psutil.Process(process.pid), client

    def post(self, body: bytes, keyed: bool = True) -> None:
        headers = {"Idempotency-Key": uuid4().hex} if keyed else {}
        while (answer := self.client.post("api/events", content=body, headers=headers)).status_code == 429:
            time.sleep(0.1)
        answer.raise_for_status()

    def state(self) -> dict:
        return self.client.get("api/live").raise_for_status().json()

    def delay(self, probe: int) -> float:
        """The seconds from sending a share of the leading post until a ranking has counted it."""
        before = self.state()
        share = {"cascade": before["rows"][0]["cascade"], "time": before["now"], "user": f"probe {probe}"}
        began = time.perf_counter()
        self.client.post("api/events", json=[share | {"action": "share"}]).raise_for_status()
        stored = self.metric("ripplecast_events_stored")
        while self.state()["events"] < stored:
            time.sleep(0.1)
        return time.perf_counter() - began

    def metric(self, name: str) -> float:
        lines = self.client.get("metrics").text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))

    def gigabytes(self) -> float:
        """The peak resident memory."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


@contextmanager
def serving(store: Path, *options: object) -> Iterator[Server]:
    command = [*RIPPLECAST, "serve", "--store", str(store), "--port=0", "--no-open", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            address = next(
                word for line in process.stderr for word in line.split() if word.startswith("http://")
            )
            threading.Thread(target=process.stderr.read, daemon=True).start()
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                client.get("api/health").raise_for_status()
                yield Server(process, client)
        finally:
            process.terminate()


def as_arrow(events: pl.DataFrame) -> bytes:
    events.write_ipc_stream(body := BytesIO())
    return body.getvalue()


FORMATS = {
    "Arrow": as_arrow,
    "JSON Lines": lambda events: events.write_ndjson().encode(),
    "JSON arrays": lambda events: events.write_json().encode(),
    "Arrow without a key": as_arrow,
}


def main() -> None:
    options = parser(__doc__).parse_args()
    day = pl.scan_parquet(wechat_day(options.cache, options.scale))
    total = day.select(pl.len()).collect().item()
    held = int(total * HELD_BACK)
    *parts, steady = day.tail(held).collect().iter_slices(-(-held // 5))
    with tempfile.TemporaryDirectory(dir=options.cache) as folder:
        store, model = Store(Path(folder) / "store"), Path(folder) / "model.json"
        began = time.perf_counter()
        ingest(day.head(total - held), store)
        report("ingest from Parquet", (total - held) / (time.perf_counter() - began), "events/s")
        # A trained model is the costlier kind to rank with.
        rc.train(store.path).save(model)

        with serving(store.path, "--model", model) as server:
            for (name, encode), events in zip(FORMATS.items(), parts, strict=True):
                bodies = [encode(batch) for batch in events.iter_slices(BATCH)]
                began = time.perf_counter()
                with ThreadPoolExecutor(SENDERS) as pool:
                    list(pool.map(server.post, bodies, repeat("without a key" not in name)))
                rate = len(events) / (time.perf_counter() - began)
                report(f"HTTP, {name}, {BATCH:,} a batch, while ranking", rate, "events/s", at_least=100_000)
            server.delay(-1)
            report("posts tracked", server.metric("ripplecast_posts_tracked"), "posts")
            delays = [server.delay(probe) for probe in range(PROBES // 2)]
            report("event to ranking, alone, slowest", max(delays), "s", at_most=5)

            bodies = [FORMATS["JSON Lines"](batch) for batch in steady.iter_slices(BATCH // 2)]
            with ThreadPoolExecutor(1) as pool:
                flow = pool.map(lambda body: (server.post(body), time.sleep(0.08)), bodies)
                delays = [server.delay(PROBES + probe) for probe in range(PROBES)]
                list(flow)
            report("event to ranking, beside about 50,000 events/s, median", statistics.median(delays), "s")
            report("event to ranking, beside about 50,000 events/s, slowest", max(delays), "s", at_most=5)
            report("peak memory of the server", server.gigabytes(), "GB", at_most=6)

        began = time.perf_counter()
        with serving(store.path, "--model", model) as server:
            report(
                f"restart on {server.state()['events']:,} events",
                time.perf_counter() - began,
                "s",
                at_most=30,
            )
            for path in ("api/log", "api/ranking"):
                began = time.perf_counter()
                server.client.get(path).raise_for_status()
                report(f"first GET /{path}", time.perf_counter() - began, "s")
            report("peak memory with the pages' copy of the log", server.gigabytes(), "GB", at_most=6)


if __name__ == "__main__":
    main()
