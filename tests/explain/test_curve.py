import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from tests.logs import many, table

LOG = rc.read(many(12))


class Endless(rc.Model):
    def forecast(self, log, cutoffs, question):
        return {"forecast": np.full(len(cutoffs), np.inf)}


@pytest.mark.parametrize("model", ["prior", "weseer"])
def test_a_curve_rises_from_the_count_to_the_forecast(model):
    curve, row = rc.curve(LOG, "p03", "20m", model=model).table, rc.forecast(LOG, "20m", model=model)[3]
    assert curve["age", "forecast"].row(0) == (1_200, row["observed"][0])
    assert curve["forecast", "high"].row(-1) == pytest.approx(row["forecast", "high"].row(0))
    assert (curve["forecast"].diff().drop_nulls() >= 0).all()


def test_a_size_is_passed_when_its_chance_reaches_a_half():
    plain = rc.curve(LOG, "p03", "20m", model="prior")
    size = np.floor(plain.table["forecast"][0] + plain.table["forecast"][-1]) // 2
    curve = rc.curve(LOG, "p03", "20m", model="prior", passing=size)
    chance = np.interp(curve.passes(size), curve.table["age"], curve.table["probability"])
    assert chance == pytest.approx(0.5, abs=0.05)
    assert curve.passes(1e9) is None
    assert curve.passes(1) < 1_200


def test_the_command_writes_the_table_and_the_figure(cli, tmp_path):
    LOG.to_polars().with_columns(title=pl.lit("$x^$")).write_csv(tmp_path / "log.csv")
    files = "--plot", tmp_path / "curve.svg", "-o", tmp_path / "curve.csv"
    run = cli("curve", tmp_path / "log.csv", "--post", "p03", "--at", "20m", "--passing", 1, *files)
    assert "Its shares pass 1 at" in run.err
    assert pl.read_csv(tmp_path / "curve.csv")["age"][-1] == 604_800
    assert "80% range" in (tmp_path / "curve.svg").read_text()


def test_a_finished_post_has_no_curve():
    with pytest.raises(rc.RipplecastError, match="past the horizon"):
        rc.curve(LOG, "p00", horizon="1d")


def test_an_infinite_forecast_passes_a_size_at_no_known_age():
    curve = rc.curve(LOG, "p03", "20m", model=Endless)
    assert curve.table["forecast"][-1] == np.inf
    assert curve.passes(1e6) is None


def test_the_count_so_far_meets_the_forecast_after_a_gap():
    times = [*range(0, 3_600, 30), *range(10_800, 14_400, 30)]
    log = rc.read(pl.concat(table(times, cascade=f"p{i}", posted=i) for i in range(20)))
    assert len(log.clock.gaps) == 1
    curve = rc.curve(log, "p0", model="prior")
    assert curve.past.row(-1) == curve.table["age", "forecast"].row(0)


def test_an_age_that_the_post_has_not_reached_is_refused():
    with pytest.raises(rc.RipplecastError, match="Give an earlier `at`"):
        rc.curve(LOG, "p00", "900d")


def test_a_model_of_one_horizon_rises_from_the_first_step_and_may_give_half_a_range():
    class Hundred(rc.Model):
        def forecast(self, log, cutoffs, question):
            return {"forecast": log.counts.by(cutoffs) + 100, "low": log.counts.by(cutoffs)}

    curve = rc.curve(many(), "p03", "1m", model=Hundred).table
    assert (curve["forecast"].diff().drop_nulls() > 1e-4).all()
    assert curve["forecast"][-1] == pytest.approx(curve["forecast"][0] + 100)


def test_expected_adds_up_by_group_and_age():
    table = rc.forecast(LOG, "20m,1h", model="prior").with_columns(
        odd=pl.col("cascade").str.contains("[13579]$")
    )
    sums = rc.total(table, "odd")
    expected = table.group_by("odd", "age").agg(pl.sum("expected"), pl.sum("high")).sort("odd", "age")
    assert sums["expected"].to_list() == pytest.approx(expected["expected"].to_list())
    assert (sums["observed"] < sums["low"]).all()
    assert sums["expected"].is_between(sums["low"], sums["high"]).all()
