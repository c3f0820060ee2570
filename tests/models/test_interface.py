"""A model from outside works wherever a built-in one does, and never sees the future."""

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast.live.options import LiveOptions
from ripplecast.live.service import Live
from ripplecast.models.base import Question
from ripplecast.server.app import create_app
from ripplecast.server.workspace import Files, Workspace
from ripplecast.store.writer import Store
from tests.logs import many
from tests.models.outside import growth_factor

DAY = 86_400


@pytest.fixture(scope="module")
def log():
    return rc.read(many(spacing=10_000).with_columns(reported=pl.len().over("cascade")))


def test_it_learns_from_the_posts_that_had_finished(log):
    table = rc.forecast(log, at="10m", horizon="1d", model=growth_factor())
    early, final = (log.counts.final(np.arange(5), age) for age in (600, DAY))
    # The fifth post finishes at 126,400 s, and the sixth at 136,400 s, so only post 13 has those five.
    assert table["forecast"][13] == pytest.approx(
        table["observed"][13] * np.median((final + 1) / (early + 1))
    )
    assert table["learned_from"][:13].unique().to_list() == ["built-in prior"]


def test_it_ranks_as_it_forecasts_in_python_and_on_the_page(log):
    options = {"horizon": "1d", "model": growth_factor()}
    expected = rc.forecast(log, **options).filter(pl.col("age") < DAY).top_k(3, by="forecast")
    assert rc.rank(log, 3, sort="forecast", **options)["forecast"].equals(
        expected["forecast"].sort(descending=True)
    )
    workspace = Workspace(Files("log", log), growth_factor(), Question(DAY))
    now = log.as_times(np.array([log.end]))[0].isoformat()
    with TestClient(create_app(workspace), base_url="http://localhost") as client:
        page = client.get("/api/ranking", params={"top": 3, "sort": "forecast", "now": now}).json()
    assert page["model"] == "GrowthFactor"
    assert [row["forecast"] for row in page["rows"]] == pytest.approx(sorted(expected["forecast"])[::-1])


@pytest.mark.parametrize("model", [growth_factor(), "seismic-tuned"], ids=["outside", "seismic-tuned"])
def test_it_learns_live_as_in_a_batch(log, model, tmp_path, cli):
    rc.write(log.to_polars(), tmp_path / "log.parquet")
    assert cli("ingest", tmp_path / "log.parquet", "--store", tmp_path / "store").code == 0
    with Live(Store(tmp_path / "store"), LiveOptions(model, Question(DAY), top=3)) as live:
        live.retraining.run()
        live.refresh()
        expected = rc.rank(log, 3, horizon="1d", model=model)
        np.testing.assert_allclose(live.ranking.latest.rows["forecast"], expected["forecast"])


@pytest.mark.parametrize("folds", [None, 3])
def test_it_is_backtested_like_the_baseline_that_it_resembles(log, folds):
    scores = rc.evaluate(
        log, "10m", horizon="1d", models=[growth_factor()], folds=folds, min_shares=1, since="2026-03-04"
    )
    ours, growth, *_ = scores["median_ape"]
    assert ours == pytest.approx(growth, abs=0.05)


class Peeking(rc.Model):
    """Takes the largest count of each post that it has ever been shown, in any way."""

    def __init__(self):
        self.seen = {}

    def learn(self, history, question):
        self.remember(history.log)
        return self

    def remember(self, log):
        counts = log.posts.get_column("reported", default=None)
        for name, count in zip(log.ids, log.counts.latest() if counts is None else counts, strict=True):
            self.seen[name] = max(self.seen.get(name, 0), count)

    def forecast(self, log, cutoffs, question):
        self.remember(log)
        return {"forecast": [self.seen[name] for name in log.ids.gather(cutoffs.cascade)]}


@pytest.mark.parametrize("folds", [None, 3])
def test_a_model_that_looks_for_the_future_finds_none(log, folds):
    options = {"horizon": "1d", "folds": folds, "min_shares": 1, "since": "2026-03-04"}
    made = rc.backtest(log, "10m,1h", models={"peeking": Peeking()}, **options).forecasts.filter(
        model="peeking"
    )
    assert (made["final"] > made["observed"]).any()
    assert (made["forecast"] == made["observed"]).all()


def test_an_answer_of_the_wrong_length_is_refused(log):
    class Short(rc.Model):
        def forecast(self, log, cutoffs, question):
            return {"forecast": [1.0]}

    with pytest.raises(rc.RipplecastError, match=r"Short must give .* each of the 60"):
        rc.forecast(log, at=0, model=Short())
