import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast._core.durations import DAY
from ripplecast.forecasting import forecast_table
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.alerts.webhook import Webhook
from ripplecast.live.feeds.jetstream import Jetstream
from ripplecast.live.options import LiveOptions
from ripplecast.live.replay import Replay
from ripplecast.live.service import Live
from ripplecast.server import running
from ripplecast.server.app import create_app
from ripplecast.server.live.source import workspace_of
from ripplecast.server.workspace import Workspace
from ripplecast.store.writer import Store
from tests.live import jetstream
from tests.live.chats import Chat
from tests.live.feeds import assert_equals_batch, event, feed, shares, simulated, wait_for


def test_the_pages_work_on_an_empty_store_and_on_a_growing_one(client, live):
    for path in ("log", "ranking", "ranking?sort=to-come", "ranking/replay", "live", "live/days", "posts"):
        assert client.get(f"/api/{path}").status_code == 200, path
    feed(live, simulated())
    wait_for(lambda: client.get("/api/log").json()["log"]["posts"])
    for sort, top in (("forecast", 5), ("forecast", 9), ("to-come", 5)):
        shown = client.get("/api/ranking", params={"sort": sort, "top": top}).json()
        batch = rc.rank(live.store.path, None, sort=sort, model="prior")
        assert [(row["cascade"], row["forecast"]) for row in shown["rows"]] == batch["cascade", "forecast"][
            :top
        ].rows()
        assert shown["growing"] == len(batch)
    assert client.get("/api/post", params={"id": batch["cascade"][0]}).status_code == 200


def test_the_ranking_page_keeps_up_with_the_feed_while_its_copy_is_old(client, live, monkeypatch):
    feed(live, shares("a", 30))
    old = client.get("/api/ranking").json()
    monkeypatch.setattr("ripplecast.server.live.source._PAUSE_RATIO", float("inf"))
    feed(live, shares("b", 60, posted=3_600) + shares("c", 3, posted=3_600))
    shown, running = (client.get(f"/api/{path}").json() for path in ("ranking?top=3", "live"))
    for name in "now", "revision", "growing":
        assert shown[name] == running[name] != old[name]
    for name in "rank", "cascade", "observed":
        assert [row[name] for row in shown["rows"]] == [row[name] for row in running["rows"]]
    assert client.get("/api/ranking", params={"now": running["now"]}).json()["now"] == old["now"]


def test_marks_are_kept_in_the_store_and_stay_text_in_the_brief(client, live):
    client.post("/api/posts", json=[{"cascade": "a", "title": "<script>alert(1)</script>"}])
    feed(live, shares("a", 12) + shares("b", 0, posted=DAY))
    marking = {"cascade": "a", "mark": "check", "note": "<b>Rumour?</b>"}
    assert client.put("/api/live/marks", json=marking).status_code == 200
    assert client.put("/api/live/marks", json=marking | {"cascade": "nobody"}).status_code == 404
    assert client.put("/api/live/marks", json=marking | {"mark": "ban"}).status_code == 422
    assert client.put("/api/live/marks", json=marking | {"note": "No.", "replaces": None}).status_code == 409
    assert Store(live.store.path).query("SELECT mark, note FROM marks") == [("check", "<b>Rumour?</b>")]
    assert client.get("/api/live/days").json() == {"days": ["2026-03-05", "2026-03-04"], "open": "2026-03-05"}
    brief = client.get("/api/live/days/2026-03-04/brief").text
    assert "&lt;script&gt;alert(1)" in brief
    assert "&lt;b&gt;Rumour?" in brief
    assert client.get("/api/live/days/2026-01-01").status_code == 404
    client.put("/api/live/marks", json={"cascade": "a", "mark": None})
    assert client.get("/api/live/marks").json() == {"marks": []}


def test_a_brief_holds_every_mark_of_its_day_whole(client, live):
    def mark(*ids):
        for name in ids:
            client.put(
                "/api/live/marks",
                json={"cascade": name, "mark": "watch", "note": f"{'Long. ' * 300}On {name}."},
            )

    feed(live, shares("settled", 3) + shares("yesterday", 3))
    mark("settled")
    feed(live, [row for k in range(25) for row in shares(f"p{k}", k, posted=DAY)])
    mark("yesterday", *(f"p{k}" for k in range(24)))
    feed(live, shares("tomorrow", 3, posted=2 * DAY))
    mark("p24", "tomorrow")
    brief = client.get("/api/live/days/2026-03-05/brief").text
    found = re.findall(r"(?:Long\. ){300}On (\w+)\.", brief)
    assert sorted(found) == sorted(["yesterday", *(f"p{k}" for k in range(25))])


def test_a_brief_tells_a_cap_and_a_last_reading_from_a_final_count(client, live):
    def reading(cascade, days, views, posted=0):
        return event(cascade, days * DAY + 60, post_time=event("", posted * DAY)["time"], views=views)

    feed(live, [reading("capped", 0, 100_001), reading("dropped", 0, 777), reading("read", 0, 555)])
    feed(live, [reading("read", day, 555) for day in range(1, 10)])
    cells = re.findall(r'<td class="number">(.*?)</td>', client.get("/api/live/days/2026-03-04/brief").text)
    assert [cells[::4], cells[3::4]] == [["100,000+", "777", "555"], ["100,000+", "777+", "555"]]


def test_the_chinese_brief_has_no_english_but_names(client, live):
    feed(live, shares("1", 12) + shares("2", 0, posted=DAY))
    client.put("/api/live/marks", json={"cascade": "1", "mark": "check"})
    body = client.get("/api/live/days/2026-03-04/brief?lang=zh").text.partition("</style>")[2]
    words = set(re.findall("[A-Za-z]+", re.sub("<.*?>", "", body)))
    assert words == {"Ripplecast", "store", "Asia", "Shanghai", "prior"}


def test_any_post_is_at_hand_at_the_running_revision_late_events_included(client, live):
    feed(live, [row for k in range(30) for row in shares(f"p{k}", 2 * k)] + shares("clock", 0, posted=900))
    workspace = client.app.state.workspace
    for name, count in (("p0", 0), ("p29", 58)):
        feed(live, [event(name, 1, user=f"late {k}", action="share") for k in range(3)])
        state, (revision, now, model, log, _) = (
            client.get("/api/live").json(),
            workspace.latest([name, "nobody"]),
        )
        (row,) = forecast_table(model, log, log.cutoffs_at(now), live.options.question).to_dicts()
        assert (revision, row["observed"]) == (state["revision"], count + 3)
    assert row["forecast"] == pytest.approx(state["rows"][0]["forecast"])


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
    [
        ("--retention=2d", "8d or more"),
        ("--webhook=hooks", "https://"),
        ("--alert=lots", "10000@0.8"),
        ("--follow=twitter", "not a feed"),
    ],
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


def test_a_followed_feed_alerts_a_chat_and_a_deleted_text_leaves_the_page(tmp_path):
    began, story = time.time() - 60, jetstream.uri("ann", "story")
    events = [jetstream.post(began, "ann", "story", "Bridge closed")]
    events += [jetstream.repost(began + k, f"u{k}", story) for k in range(1, 13)]
    with jetstream.StandIn(events) as stream, Chat("slack") as chat:
        options = LiveOptions("prior", rules=[AlertRule(10)], webhook=Webhook(chat.address))
        with Live(Store(tmp_path / "store"), options, Jetstream(stream.address)) as live:
            client = TestClient(create_app(workspace_of(live.start())), base_url="http://localhost")
            wait_for(lambda: chat.messages)
            assert chat.messages[0].startswith("Ripplecast alert: Bridge closed\nIt has passed 10 shares.")
            client.put("/api/live/marks", json={"cascade": story, "mark": "watch"})
            assert client.get("/api/live").text.count("Bridge closed") == 3
            stream.events.append(jetstream.commit(began + 20, "ann", jetstream.POST, "story"))
            wait_for(lambda: "Bridge closed" not in client.get("/api/live").text)


@pytest.mark.parametrize("stored", [False, True], ids=["file", "store"])
def test_serve_takes_a_measure_a_feature_and_a_model_that_no_request_can_name(
    cli, tmp_path, monkeypatch, stored
):
    def look(app, *_, **__):
        client = TestClient(app, base_url="http://localhost")
        answers.extend(client.get("/api/ranking", params=params) for params in ({}, {"model": name}))

    rows = [event("a", 60 * k, action="like" if k else "post", Boost=7) for k in range(4)] + shares("a", 9)[
        1:
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "log.csv")
    answers, name = [], f"{__name__}:Boosted"
    monkeypatch.setattr(running, "run", look)
    options = [
        "--measure=likes",
        "--feature=Boost",
        f"--model={name}",
        *["--store", tmp_path / "store"] * stored,
    ]
    assert cli("serve", tmp_path / "log.csv", "--port=0", *options).code == 0
    assert [(row["observed"], row["forecast"]) for row in answers[0].json()["rows"]] == [(3, 21)]
    assert answers[1].json()["code"] == "model_not_served"


class Boosted(rc.Model):
    def forecast(self, log, cutoffs, question):
        boost = log.posts[question.features[0]].cast(pl.Float64).to_numpy()
        return {"forecast": log.counts.by(cutoffs) * boost[cutoffs.cascade]}


def test_the_alerts_marks_and_lists_of_a_format_1_store_are_served(tmp_path):
    store = Store(shutil.copytree(Path(__file__).parents[1] / "live" / "store-1", tmp_path / "store"))
    with Live(store, LiveOptions("prior")) as live:
        client = TestClient(create_app(workspace_of(live)), base_url="http://localhost")
        assert [alert["measure"] for alert in client.get("/api/live").json()["alerts"]] == ["shares"]
        assert client.get("/api/live/days/2026-03-04").json()["rows"][0]["actual"] == 5
        assert "Why?" in client.get("/api/live/days/2026-03-04/brief").text
