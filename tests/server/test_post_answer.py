"""The top of the post page: the forecast that was listed, on events, on totals and under a feed."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.server.app import create_app
from ripplecast.server.live.source import workspace_of
from ripplecast.server.workspace import Files, Workspace
from ripplecast.store.writer import Store
from tests.live.feeds import event
from tests.logs import ORIGIN, many

SIZES = ("observed", "forecast", "low", "high")


class Page:
    """Asks as the page does: for the post, and then for parts of that revision."""

    def __init__(self, source):
        workspace = source if isinstance(source, Workspace) else Workspace(Files("test", source))
        self.client = TestClient(create_app(workspace), base_url="http://localhost")

    def get(self, path, **params):
        while (response := self.client.get(f"/api/{path}", params=params)).status_code == 202:
            pass
        assert response.status_code == 200, response.text
        return response.json()

    def part(self, name, post, **params):
        about = {key: post[key] for key in ("id", "revision", "age", "horizon")}
        return self.get(f"post/{name}", **{**about, "at": post["present"], **params})


def sizes(row):
    return [row[name] for name in SIZES]


class Counting(rc.Model):
    checkpoints_learned = []  # noqa: RUF012

    def learn(self, history, question):
        self.checkpoints_learned.append(history.now)
        return self

    def forecast(self, log, cutoffs, question):
        return {"forecast": 2.0 * log.counts.by(cutoffs)}


@pytest.fixture(scope="module")
def log():
    return rc.read(many())


@pytest.fixture(scope="module")
def shared_page(log):
    return Page(log)


def hours_into(position, hours):
    return (ORIGIN + timedelta(seconds=40_000 * position, hours=hours)).isoformat()


@pytest.mark.parametrize("model", ["ripple", "weseer", "seismic-tuned"])
def test_the_answer_is_the_rankings_row_and_the_librarys_curve(log, model):
    page, now = Page(log), hours_into(50, 1)
    (row,) = [row for row in page.get("ranking", now=now, model=model)["rows"] if row["cascade"] == "p50"]
    answer = page.part("answer", page.get("post", id="p50", now=now), model=model)
    assert sizes(answer) == pytest.approx(sizes(row))
    curve = rc.curve(log, "p50", now=now, model=model)
    assert [point["forecast"] for point in answer["curve"]] == pytest.approx(
        curve.table["forecast"].to_list()
    )
    assert answer["curve"][-1]["forecast"] == pytest.approx(answer["forecast"])
    assert answer["passes_at"] == pytest.approx(curve.passes(answer["next_size"]))


@pytest.mark.parametrize(
    ("model", "backtest"), [("ripple", "folds"), ("growth", "folds"), ("typical", "time")]
)
def test_a_post_opened_from_the_evaluation_has_the_forecast_listed_there(shared_page, model, backtest):
    page, trial = shared_page, {"horizon": DAY, "min_shares": 5, "model": model}
    rows = page.get("evaluation/posts", **trial, folds=backtest == "folds", age=HOUR, bin=1)["posts"]
    post = page.get("post", id=rows[0]["cascade"], horizon=DAY)
    answer = page.part("answer", post, **trial, backtest=backtest, at=HOUR)
    assert (answer["forecast"], post["final_size"]) == pytest.approx((rows[0]["forecast"], rows[0]["final"]))


def test_the_answer_waits_for_one_checkpoint_only(log):
    page = Page(Workspace(Files("test", log), Counting()))
    post = page.get("post", id="p30", now=hours_into(30, 150))
    assert Counting.checkpoints_learned == []
    page.part("answer", post)
    assert len(Counting.checkpoints_learned) == 1
    page.part("forecasts", post)
    assert len(Counting.checkpoints_learned) > 1


def test_what_came_later_changes_no_forecast(log):
    page, now = Page(log), hours_into(30, 1)
    replay, later = (page.get("post", id="p30", now=now, later=later) for later in (False, True))
    assert (replay["final_size"], replay["counts"][-1]["age"]) == (None, HOUR)
    assert later["final_size"] == later["counts"][-1]["observed"] == log.counts.latest()[30]
    assert page.part("answer", later)["curve"] == page.part("answer", replay)["curve"]
    assert page.part("usual", later)["curve"] == page.part("usual", replay)["curve"] != []


def test_a_second_post_comes_with_the_first_if_it_had_been_made(log):
    page, now = Page(log), hours_into(30, 1)
    assert page.get("post", id="p30", vs="p29", now=now)["other"]["age"] == HOUR + 40_000
    assert page.get("post", id="p30", vs="p31", now=now)["other"] is None
    assert page.get("post", id="p30", vs="nobody")["other"] is None


@pytest.mark.parametrize("model", ["prior", "ripple"])
def test_under_a_feed_the_page_equals_live_at_each_revision_late_events_included(tmp_path, model):
    with Live(Store(tmp_path / "store", "UTC"), LiveOptions(model)) as live:
        page, seen = Page(workspace_of(live)), []
        first = [event("a", second) for second in range(0, 530, 10)]
        late = [event("a", second, user=f"late{second}") for second in range(1, 201)]
        for batch in (first, late, [event("b", 900)], [event("a", 1_000)]):
            assert page.client.post("/api/events", json=batch).status_code == 200
            live.refresh()
            feed, post = page.get("live"), page.get("post", id="a")
            (row,) = [row for row in feed["rows"] if row["cascade"] == "a"]
            assert (post["revision"], post["now"], post["age"]) == (feed["revision"], feed["now"], row["age"])
            assert sizes(page.part("answer", post)) == pytest.approx(sizes(row))
            assert post["counts"][-1]["observed"] == row["observed"]
            seen.append((post, row))
        assert [row["observed"] for _, row in seen] == [52, 252, 252, 253]
        # A page still drawing an earlier revision gets that revision's parts.
        post, row = seen[0]
        assert sizes(page.part("answer", post)) == pytest.approx(sizes(row))
        assert page.part("timeframe", post)["shares"] == 52


def readings(views, cascade="a"):
    """A post's views at these hours."""
    times = [ORIGIN + timedelta(hours=hours) for hours in views]
    return pl.DataFrame(
        {"cascade": cascade, "post_time": ORIGIN, "time": times, "views": list(views.values())}
    )


def test_totals_have_an_answer_and_a_timeframe_for_each_reading():
    log = rc.read(pl.concat([readings({1: 100, 5: 420, 30: 900}), readings({200: 5}, "b")]))
    page, now = Page(log), hours_into(0, 8)
    post = page.get("post", id="a", now=now)
    assert post["events"] is None
    assert [(frame["age"], frame["added"]) for frame in post["frames"]] == [(HOUR, 100), (5 * HOUR, 320)]
    answer, expected = page.part("answer", post, model="prior"), rc.forecast(log, now=now, model="prior")
    assert sizes(answer) == pytest.approx(sizes(expected.row(0, named=True)))
    assert (answer["made_at"], answer["counted_at"], answer["next_size"]) == (8 * HOUR, 5 * HOUR, 500)
    for part, params in (
        ("timeframe", {}),
        ("tries", {"initial": 5}),
        ("answer", {"model": "seismic-tuned"}),
    ):
        refused = page.client.get(f"/api/post/{part}", params={"id": "a", "age": HOUR, "at": HOUR, **params})
        assert "needs a row for each of the views" in refused.json()["error"]


def test_a_size_between_two_readings_is_known_only_after_the_second():
    page = Page(rc.read(readings({24: 100, 160: 200, 176: 300})))
    dropped, finished = (page.get("post", id="a", now=hours_into(0, hours)) for hours in (170, 180))
    assert (dropped["final_size"], dropped["reached"], dropped["present"]) == (None, 160 * HOUR, 160 * HOUR)
    assert page.part("answer", dropped, model="prior")["forecast"] >= 200
    assert (finished["final_size"], finished["counts"][-1]) == (250, {"age": WEEK, "observed": 250})


def test_a_post_not_read_yet_has_no_forecast_to_draw():
    page = Page(rc.read(readings({24: 100})))
    post = page.get("post", id="a", now=hours_into(0, 1))
    answer = page.part("answer", post, model="prior")
    assert (answer["forecast"], answer["curve"], answer["passes_at"]) == (None, [], None)
    assert np.all(
        [frame["forecast"] is None for frame in page.part("forecasts", post, model="prior")["frames"]]
    )


def test_a_silence_of_the_log_is_told_and_leaves_the_ages_as_they_are():
    events = rc.read(many(300, spacing=300)).to_polars()
    hours = (pl.col("time") - ORIGIN).dt.total_seconds() / HOUR
    log = rc.read(events.filter(~hours.is_between(10, 16)))
    page, now = Page(log), hours_into(0, 20)
    post = page.get("post", id="p100", now=now)
    assert post["silence"] == pytest.approx(6 * HOUR, rel=0.05)
    answer = page.part("answer", post, model="prior")
    assert post["counts"][-1]["age"] == answer["counted_at"] == 20 * HOUR - 100 * 300
    expected = rc.forecast(log, now=now, model="prior").filter(cascade="p100").row(0, named=True)
    assert sizes(answer) == pytest.approx(sizes(expected))


def test_a_store_gives_each_earlier_timeframe_the_model_of_its_time(tmp_path, log):
    with Live(Store(tmp_path / "store", "UTC"), LiveOptions("seismic-tuned")) as live:
        page = Page(workspace_of(live))
        page.client.post("/api/events", content=log.to_polars().write_ndjson())
        live.refresh()
        live.retraining.run()
        live.refresh()
        post = page.get("post", id="p25")
        ages = [frame["age"] for frame in post["frames"]]
        expected = rc.forecast(log, at=ages, model="seismic-tuned").filter(cascade="p25")
        assert expected["fitted_on"].n_unique() > 2
        found = [frame["forecast"] for frame in page.part("forecasts", post)["frames"]]
        assert found == pytest.approx(expected["forecast"].replace(np.inf, None).to_list())
