import io
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.app import create_app
from ripplecast.server.live.source import workspace_of
from ripplecast.server.workspace import Files, Workspace
from ripplecast.store.writer import Store
from tests.live.feeds import event, feed, part, shares

DAY = 86_400
START = datetime(2026, 3, 4, 9, tzinfo=UTC)


def serve(log):
    return TestClient(create_app(Workspace(Files("test", log), "prior")), base_url="http://localhost")


def events(*posts):
    """From (id, hours after START, minutes after which it was shared)."""
    rows = [
        (name, START + timedelta(hours=hours, minutes=minute))
        for name, hours, minutes in posts
        for minute in (0, *minutes)
    ]
    return pl.DataFrame(rows, schema=["cascade", "time"], orient="row")


@pytest.fixture(scope="module")
def log():
    return rc.simulate_stream(posts=150, days=3, reach=0.3, users=20_000, views=False, rng=2)


@pytest.fixture(scope="module")
def totals():
    return rc.simulate_totals(posts=60, days=3, rng=2)


@pytest.mark.parametrize("model", ["prior", "seismic", "weseer"])
@pytest.mark.parametrize("sort", ["forecast", "to-come"])
def test_the_ranking_is_the_librarys(log, model, sort):
    choice = {"now": "2026-03-14 12:00", "model": model, "sort": sort, "top": 15}
    rows = serve(log).get("/api/ranking", params=choice).json()["rows"]
    expected = rc.rank(log, **choice)
    assert [row["cascade"] for row in rows] == expected["cascade"].to_list()
    assert [row["forecast"] for row in rows] == expected["forecast"].replace(float("inf"), None).to_list()
    assert [sum(row["spark"]) for row in rows] == expected["observed"].to_list()


def test_a_replayed_ranking_knows_nothing_of_what_came_later(log):
    now = datetime(2026, 3, 14, 12, 20, tzinfo=UTC)
    whole, cut = (
        serve(each).get("/api/ranking", params={"now": now.isoformat()}).json()
        for each in (log, log.until(round(now.timestamp() * 1e6)))
    )
    assert (whole["rows"], whole["passing"]) == (cut["rows"], cut["passing"])


def test_a_sparse_log_opens_where_many_posts_were_growing():
    crowd = [(f"early{index}", index / 10, [5, 10]) for index in range(30)]
    ranking = serve(rc.read(events(*crowd, ("late", 9_000, range(1, 60))))).get("/api/ranking").json()
    assert ranking["now"].startswith("2026-03-04")
    assert ranking["growing"] >= 15
    assert not ranking["latest"]


def test_a_log_without_dates_is_ranked_and_replayed_by_age():
    client = serve(rc.read(pl.DataFrame({"cascade": ["a"] * 4, "time": [0, 60, 3_000, 9_000_000]})))
    ranking, replay = (client.get(f"/api/ranking{path}").json() for path in ("", "/replay"))
    assert (ranking["now"], ranking["rows"][0]["observed"]) == (3_600, 2)
    assert {step: n for step, n in zip(replay["steps"], replay["shares"], strict=True) if n} == {
        120: 1,
        3_000: 1,
    }


def test_the_replay_counts_shares_per_step_and_skips_silent_days():
    client = serve(rc.read(events(("a", 0, [1, 5, 6]), ("b", 72, [1]))))
    replay = client.get("/api/ranking/replay?day=2026-03-04").json()
    busy = {step[11:16]: n for step, n in zip(replay["steps"], replay["shares"], strict=True) if n}
    assert busy == {"09:05": 2, "09:10": 1}
    assert (replay["previous"], replay["next"]) == (None, "2026-03-07")


def test_the_day_that_the_clocks_change_has_23_hours():
    client = serve(rc.read(events(("a", 0, [1])), timezone="Europe/Berlin"))
    assert len(client.get("/api/ranking/replay?day=2026-03-29").json()["steps"]) == 23 * 12


@pytest.mark.parametrize("query", ["", "now=2020-01-01", "search=((", "category=none", "flagged=true"])
def test_a_lone_post_without_shares_breaks_no_page(query):
    client = serve(rc.read(events(("a", 0, []))))
    assert len(client.get(f"/api/ranking?{query}").json()["rows"]) == (0 if query else 1)
    assert client.get(f"/api/ranking.csv?{query}").status_code == 200
    assert sum(client.get("/api/ranking/replay").json()["shares"]) == 0


def test_the_export_holds_the_filtered_rows_and_says_that_they_are_simulated(log):
    choice = {"category": "news", "top": 5}
    table = pl.read_parquet(io.BytesIO(serve(log).get("/api/ranking.parquet", params=choice).content))
    expected = rc.rank(log, top=None, model="prior").filter(category="news").head(5)
    assert table["cascade", "forecast"].equals(expected["cascade", "forecast"])
    assert table["simulated"].all()


def test_posts_are_found_by_id_with_the_exact_match_first():
    client = serve(rc.read(events(("p1", 0, [1]), ("P12", 0, [1, 2]), ("p13", 0, [1, 2, 3]), ("q", 0, []))))
    found = client.get("/api/posts?search=p1").json()["posts"]
    assert [(post["cascade"], post["shares"]) for post in found] == [("p1", 1), ("p13", 3), ("P12", 2)]


def test_posts_are_found_as_they_stood_at_a_moment():
    client = serve(rc.read(events(("a", 0, [1, 2, 90]), ("b", 2, [1]))))
    found = client.get("/api/posts", params={"now": "2026-03-04 10:00"}).json()["posts"]
    assert found == [{"cascade": "a", "title": None, "shares": 2, "age": 3_600}]


def test_a_request_for_a_replaced_log_is_refused(log):
    client = serve(log)
    shown = client.get("/api/log").json()["log"]["id"]
    assert client.get("/api/ranking.csv", params={"log": shown}).status_code == 200
    client.app.state.workspace = Workspace(Files("test", log))
    answer = client.get("/api/ranking.csv", params={"log": shown})
    assert (answer.status_code, answer.json()["code"]) == (409, "log_replaced")
    assert client.get("/api/log/id").json()["id"] != shown


@pytest.mark.parametrize("measure", ["views", "shares"])
def test_totals_are_ranked_in_any_of_their_measures(totals, measure):
    client, asked = serve(totals), {"measure": measure, "top": 10}
    rows, expected = (
        client.get("/api/ranking", params=asked).json()["rows"],
        rc.rank(totals, model="prior", **asked),
    )
    for column in ("cascade", "observed", "forecast", "expected", "read_age"):
        assert [row[column] for row in rows] == expected[column].to_list()
    overview = client.get("/api/log", params=asked).json()
    assert overview["models"] == ["prior", "ripple"]
    assert overview["log"]["count"] == totals.with_measure(measure).counts.latest().sum()


def test_the_replay_of_totals_shows_each_rise_when_it_was_read():
    readings = pl.DataFrame({"cascade": "a", "time": [DAY, 2 * DAY, 3 * DAY], "views": [100, 150, 160]})
    client = serve(rc.read(readings, counts="total"))
    replay = client.get("/api/ranking/replay").json()
    assert (replay["steps"], replay["shares"]) == ([DAY, 2 * DAY, 3 * DAY], [100, 50, 10])
    assert client.get("/api/ranking").json()["now"] == DAY


def test_the_replay_does_not_count_an_old_posts_history_as_new_in_the_first_export():
    readings = pl.DataFrame(
        {
            "cascade": ["old", "old", "new", "new"],
            "post_time": ["2026-02-20 08:00"] * 2 + ["2026-03-04 08:00"] * 2,
            "time": ["2026-03-04 09:00", "2026-03-05 09:00"] * 2,
            "views": [9_000, 9_010, 40, 100],
        }
    )
    calendar = serve(rc.read(readings)).get("/api/ranking/replay").json()["calendar"]
    assert [bar["shares"] for bar in calendar] == [40, 70]


def test_an_error_names_the_option_that_settles_it_as_the_page_does(totals):
    answer = serve(totals).get("/api/ranking?measure=saves").json()
    assert "Choose “Measure” from" in answer["error"]
    assert (answer["code"], answer["options"]) == ("no_such_measure", [{"name": "measure", "value": ""}])


def test_openapi_describes_the_ranking(log):
    described = serve(log).get("/openapi.json").json()["paths"]["/api/ranking"]["get"]
    assert {"now", "model", "sort"} <= {parameter["name"] for parameter in described["parameters"]}


def test_the_excel_export_names_its_moment_and_model_and_gives_hours(log):
    choice = {"top": 5, "now": "2026-03-14 12:00"}
    answer, expected = (
        serve(log).get("/api/ranking.xlsx", params=choice),
        rc.rank(log, model="prior", **choice),
    )
    assert "ranking-2026-03-14-1200.xlsx" in answer.headers["content-disposition"]
    sheet = pl.read_excel(answer.content)
    assert sheet["cascade"].equals(expected["cascade"])
    assert sheet["expected"].to_list() == pytest.approx(expected["expected"].to_list())
    assert sheet["age_hours"].to_list() == pytest.approx((expected["age"] / 3_600).to_list(), abs=0.006)
    about = sheet["moment", "model", "horizon_hours", "measure"].unique().rows()
    assert about == [(datetime(2026, 3, 14, 12), "prior", 168, "shares")]


def test_a_store_refuses_a_measure_other_than_its_own(tmp_path):
    with Live(Store(tmp_path / "store"), LiveOptions("prior")) as live:
        feed(live, shares("a", 5))
        client = TestClient(create_app(workspace_of(live)), base_url="http://localhost")
        assert client.get("/api/ranking?measure=shares").json()["rows"][0]["observed"] == 5
        assert client.get("/api/ranking?measure=views").json()["code"] == "store_has_one_measure"


def test_a_model_file_is_used_only_for_the_measure_that_it_learned(log, tmp_path):
    model, both = rc.train(log), [*shares("a", 3), event("a", 5, action="like")]
    client = TestClient(
        create_app(Workspace(Files("test", rc.read(pl.DataFrame(both))), model)), base_url="http://localhost"
    )
    used = [client.get(f"/api/ranking?measure={name}").json()["model"] for name in ("shares", "likes")]
    assert used == ["file", "ripple"]
    (store := Store(tmp_path / "store")).append([part(both)])
    with pytest.raises(rc.RipplecastError, match="learned to forecast shares"):
        Live(store, LiveOptions(model, measure="likes")).__enter__()
