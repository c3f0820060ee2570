import asyncio
import json
import signal
import subprocess
import sys
import time
from io import BytesIO

import httpx
import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast._core.durations import DAY
from ripplecast.live import days
from ripplecast.live.feeds import batches
from ripplecast.live.options import LiveOptions
from ripplecast.live.replay import Replay
from ripplecast.live.service import Live
from ripplecast.server.app import create_app
from ripplecast.server.live import admission
from ripplecast.server.live.source import workspace_of
from ripplecast.server.workspace import Workspace
from ripplecast.store import disk
from ripplecast.store.writer import Store
from tests.live.feeds import assert_equals_batch, event, feed, shares, simulated


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.setattr(days, "LULL", 0)
    with Live(Store(tmp_path / "store", "Asia/Shanghai"), LiveOptions("prior", top=5)) as system:
        yield system


@pytest.fixture
def client(live):
    return TestClient(create_app(workspace_of(live)), base_url="http://localhost")


def encoded(rows, format):
    getattr(pl.DataFrame(rows), f"write_{format}")(body := BytesIO())
    return body.getvalue()


@pytest.mark.parametrize("format", ["json", "ndjson", "ipc", "ipc_stream"])
def test_every_format_stores_the_same_events(client, live, format):
    rows = [{"cascade": 2**63 - 1, "time": 1_772_586_000 + 60 * k, "degree": 5.0} for k in range(3)]
    assert client.post("/api/events", content=encoded(rows, format)).json() == {"stored": 3, "repeated": 0}
    log = rc.read(live.store.path)
    assert (log.ids[0], log.age.tolist(), log.degree.tolist()) == (str(2**63 - 1), [0, 60, 120], [5, 5, 5])


def test_a_time_without_an_offset_is_in_the_stores_zone(client, live):
    client.post("/api/events", content='{\n "cascade": "a",\n "time": "2026-03-04 09:00"\n}')
    live.refresh()
    assert client.get("/api/live").json()["now"] == "2026-03-04T09:00:00+08:00"


def test_a_key_makes_a_resent_batch_count_once(client, live):
    rows, key = [event("a", 0), event("a", 5), event("a", 5)], {"Idempotency-Key": "1"}
    answers = [client.post("/api/events", json=rows, headers=key).json() for _ in range(2)]
    assert answers == [{"stored": 3, "repeated": 0}, {"stored": 0, "repeated": 3}]
    assert client.post("/api/events", json=rows[:1], headers=key).status_code == 409
    assert rc.read(live.store.path).sizes.tolist() == [3]


GOOD = json.dumps(event("a", 0))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f'[{GOOD}, {{"cascade": "a", "time": "soon"}}]', 'row 2: "time" holds "soon"'),
        (f'[{GOOD}, {{"time": "2026-03-04"}}]', 'row 2: "cascade" is empty'),
        (f'[{GOOD}, {{"cascade": "a", "time": "2099-01-01"}}]', "row 2: .* in the future"),
        ('[{"cascade": "a", "time": 60}]', "row 1: .* before 1980"),
        (f'[{GOOD}, {{"cascade": ["a"], "time": "2026-03-04"}}]', 'row 2: "cascade" holds a list'),
        (json.dumps([event("a", 0, degree=-1)]), "row 1: .* negative"),
        (f"[{GOOD}, 7]", "row 2: it is not a JSON object"),
        (f"{GOOD}\n{GOOD[:-3]}\n{GOOD}", "row 2: it is not sound JSON"),
        ('[{"cascade": "a"}]', 'no "time" column. .*: cascade. Rename the field.$'),
        ('[{"cascade": "a", "time": "03/04/2026 09:00"}]', "could come first. Write times like"),
        (f'{{"events": [{GOOD}]}}', 'wrapped in "events"'),
        (f'{{"data": [{GOOD}], "count": 1}}', 'wrapped in "data"'),
        ('{"cascade": {"0": "a"}, "time": {"0": 1772586000000}}', 'orient="records"'),
        ("[{}]", "row 1: it is empty"),
        ('[{"cascade": "\\ud800", "time": "2026-03-04"}]', "not Unicode"),
        ("[" * 100_000, "not sound JSON"),
        (b"ARROW1 and then nothing", "not sound Arrow"),
        (b"cascade,time", "not a JSON array"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_batch_is_refused_whole_with_the_row_and_the_reason(client, live, body, cause):
    answer = client.post("/api/events", content=body)
    assert answer.status_code == 400
    assert pl.Series([answer.json()["error"]]).str.contains(cause).item(), answer.json()
    assert "--" not in answer.text
    assert live.store.ends()["events"] == 0


def test_too_large_a_batch_gets_413(client, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 2)
    assert client.post("/api/events", json=shares("a", 2)).status_code == 413
    assert client.post("/api/events", content=iter([b" " * 1_000_000] * 33)).status_code == 413


def test_overload_gets_429_and_loses_nothing_that_was_acknowledged(client, live, monkeypatch):
    monkeypatch.setattr(admission, "MOST_WAITING", 3)

    async def flood():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as sender:
            return await asyncio.gather(
                *(sender.post("/api/events", json=[event("a", k)]) for k in range(12))
            )

    codes = [answer.status_code for answer in asyncio.run(flood())]
    assert set(codes) == {200, 429}
    assert live.store.ends()["events"] == codes.count(200)
    monkeypatch.setattr(admission, "MOST_BACKLOG", 0)
    assert client.post("/api/events", json=[event("a", 0)]).headers["Retry-After"] == "1"
    live.refresh()
    assert client.post("/api/events", json=[event("a", 0)]).status_code == 200


def test_a_full_disk_gets_507_and_shows_in_health_until_a_batch_is_stored(client, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write", full)
        answer = client.post("/api/events", json=shares("a", 1))
    assert answer.status_code == 507
    assert "No space left" in answer.json()["error"]
    assert client.get("/api/health").status_code == 503
    client.post("/api/events", json=shares("a", 1))
    assert client.get("/api/health").status_code == 200
    metrics = client.get("/metrics").text
    for line in ('batches_total{status="507"} 1.0', "events_received_total 2.0", "events_backlog 2.0"):
        assert f"ripplecast_{line}" in metrics


def test_the_pages_work_on_an_empty_store_and_on_a_growing_one(client, live):
    for path in ("log", "ranking", "ranking?sort=to-come", "ranking/replay", "live", "live/days", "posts"):
        assert client.get(f"/api/{path}").status_code == 200, path
    feed(live, simulated())
    while client.get("/api/log").json()["log"]["posts"] == 0:
        time.sleep(0.05)
    for sort, top in (("forecast", 5), ("forecast", 9), ("to-come", 5)):
        shown = client.get("/api/ranking", params={"sort": sort, "top": top}).json()
        batch = rc.rank(live.store.path, None, sort=sort, model="prior")
        assert [(row["cascade"], row["forecast"]) for row in shown["rows"]] == batch["cascade", "forecast"][
            :top
        ].rows()
        assert shown["growing"] == len(batch)
    assert client.get("/api/post", params={"id": batch["cascade"][0]}).status_code == 200


def test_marks_are_kept_in_the_store_and_stay_text_in_the_brief(client, live):
    client.post("/api/posts", json=[{"cascade": "a", "title": "<script>alert(1)</script>"}])
    feed(live, shares("a", 12) + shares("b", 0, posted=DAY))
    marking = {"cascade": "a", "mark": "check", "note": "<b>Rumour?</b>"}
    assert client.put("/api/live/marks", json=marking).status_code == 200
    assert client.put("/api/live/marks", json=marking | {"cascade": "nobody"}).status_code == 404
    assert client.put("/api/live/marks", json=marking | {"mark": "ban"}).status_code == 422
    assert Store(live.store.path).query("SELECT mark, note FROM marks") == [("check", "<b>Rumour?</b>")]
    assert client.get("/api/live/days").json() == {"days": ["2026-03-05", "2026-03-04"], "open": "2026-03-05"}
    brief = client.get("/api/live/days/2026-03-04/brief").text
    assert "&lt;script&gt;alert(1)" in brief
    assert "&lt;b&gt;Rumour?" in brief
    assert "当日尚未结束" in client.get("/api/live/days/2026-03-05/brief?lang=zh").text
    assert client.get("/api/live/days/2026-01-01").status_code == 404
    client.put("/api/live/marks", json={"cascade": "a", "mark": None})
    assert client.get("/api/live/marks").json() == {"marks": []}


def test_a_replay_through_the_api_ends_at_the_whole_log(client, live):
    replay = Replay.of(rc.read(simulated()), speed=1e7)
    feed(live, replay.history)
    while replay.sent < len(replay.events):
        replay.send(
            lambda body, key: client.post(
                "/api/events", content=body, headers={"Idempotency-Key": key}
            ).raise_for_status()
        )
    live.refresh()
    assert_equals_batch(live, simulated())


def test_without_a_store_ingestion_says_what_is_missing():
    answer = TestClient(create_app(Workspace()), base_url="http://localhost").post("/api/events", json=[])
    assert (answer.status_code, "--store" in answer.json()["error"]) == (409, True)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--retention=2d", "8d or more"), ("--webhook=hooks", "https://"), ("--alert=lots", "10000@0.8")],
)
def test_bad_live_options_are_refused_before_a_store_is_made(cli, tmp_path, option, cause):
    assert cause in cli("serve", "--store", tmp_path / "store", "--port=0", "--no-open", option).err
    assert not (tmp_path / "store").exists()


def test_the_command_streams_rankings_shares_its_store_and_stops_cleanly(tmp_path, cli):
    command = [
        sys.executable,
        "-m",
        "ripplecast",
        "serve",
        "--store",
        tmp_path / "store",
        "--port=0",
        "--no-open",
    ]
    pl.DataFrame(shares("filed", 7)).write_csv(tmp_path / "more.csv")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                word for line in server.stderr for word in line.split() if word.startswith("http://")
            )
            with (
                httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
                client.stream("GET", "api/live/stream") as stream,
            ):
                states = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
                assert next(states)["rows"] == []
                client.post("api/events", json=shares("posted", 3))
                assert cli("ingest", tmp_path / "more.csv", "--store", tmp_path / "store").code == 0
                rows = next(state for state in states if state["events"] == 12)["rows"]
                batch = rc.rank(tmp_path / "store")
                assert [(row["cascade"], row["forecast"]) for row in rows] == batch[
                    "cascade", "forecast"
                ].rows()
                server.send_signal(signal.SIGTERM)
                assert server.wait(30) == 0
            assert [json.loads(line)["event"] for line in server.stderr] == ["stopped"]
        finally:
            server.kill()
