import asyncio
import json
from datetime import datetime, timedelta
from io import BytesIO
from zoneinfo import ZoneInfo

import httpx
import polars as pl
import pytest

import ripplecast as rc
from ripplecast.live.feeds import batches
from ripplecast.server.live import admission
from ripplecast.store import disk
from tests.live.feeds import event, shares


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
        (json.dumps([event("a", 0, degree=-1)]), "row 1: .* negative"),
        (f"[{GOOD}, 7]", "row 2: .*broken"),
        (f"{GOOD}\n{GOOD[:-3]}\n{GOOD}", "line 2: .*broken"),
        (f"[{GOOD}, {GOOD}", "row 3: the line is broken"),
        ('[{"cascade": "a"}]', r'no "time" column. .*\?column=time=NAME'),
        ('[{"cascade": "a", "time": "03/04/2026 09:00"}]', r"\?dates=day-first"),
        ("[{}]", 'no "cascade"'),
        ('[{"cascade": "\\ud800", "time": "2026-03-04"}]', "row 1"),
        ("[" * 100_000, 'no "cascade"'),
        (b"ARROW1 and then nothing", "Arrow"),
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
    assert client.post("/api/events", json=[event("b", 0)]).headers["Retry-After"] == "1"
    live.refresh()
    assert client.post("/api/events", json=[event("b", 0)]).status_code == 200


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


@pytest.mark.parametrize("rows", [shares("a", 2), [event("a", 0), event("a", 5), event("a", 5)]])
def test_a_batch_resent_without_a_key_counts_once(client, live, rows):
    answers = [client.post("/api/events", json=each).json() for each in (rows, rows[::-1])]
    assert answers == [{"stored": 3, "repeated": 0}, {"stored": 0, "repeated": 3}]
    assert live.store.ends()["events"] == 3


def test_an_unclear_overlap_gets_409_until_it_is_settled(client, live):
    assert client.post("/api/events", json=[event("a", 0)]).status_code == 200
    answer = client.post("/api/events", json=[event("a", 0)])
    assert (answer.status_code, "?overlap=new" in answer.json()["error"]) == (409, True)
    assert client.post("/api/events?overlap=new", json=[event("a", 0)]).json()["stored"] == 1
    assert client.post("/api/events", json=[event("a", 0)], headers={"Idempotency-Key": "1"}).is_success
    assert rc.read(live.store.path).sizes.tolist() == [3]


@pytest.mark.parametrize(("query", "values"), [("", [10, 25, 70]), ("?counts=new", [10, 15, 45])])
def test_readings_come_one_at_a_time(client, live, query, values):
    posted = event("a", 0)["time"]
    for hour, views in enumerate(values, 1):
        rows = [event("a", 3_600 * hour, post_time=posted, views=views, likes=1)]
        assert client.post(f"/api/events{query}", json=rows).json()["stored"] == 1
    log = rc.read(live.store.path)
    assert (log.measure, log.totals["views"].tolist()) == ("views", [0, 10, 25, 70])


def test_counters_without_a_time_were_read_on_arrival_and_todays_by_now(client, live):
    now = datetime.now(ZoneInfo("Asia/Shanghai"))
    posted = (now - timedelta(hours=2)).isoformat()
    for name, more in (("a", {}), ("b", {"date": str(now.date())})):
        rows = [{"cascade": name, "post_time": posted, "views": "1.2万", **more}]
        assert client.post("/api/events", json=rows).json() == {"stored": 1, "repeated": 0}
    log = rc.read(live.store.path)
    assert log.counts.latest().tolist() == [12_000, 12_000]
    assert log.age.tolist() == pytest.approx([0, 7_200] * 2, abs=60)


def test_likes_and_comments_are_counted_and_a_table_may_be_csv(client, live):
    actions = ["post", "like", "like", "comment"]
    rows = [event("a", k, user=f"u{k}", action=action) for k, action in enumerate(actions)]
    assert client.post("/api/events", content=encoded(rows, "csv")).json()["stored"] == 4
    assert client.post("/api/posts", content="id,title\na,Hello").json()["stored"] == 1
    logs = [rc.read(live.store.path, measure=name) for name in ("likes", "comments")]
    assert [(log.counts.latest()[0], log.posts["title"][0]) for log in logs] == [(2, "Hello"), (1, "Hello")]
