import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast.cascades import Cutoffs
from ripplecast.models.base import Question
from ripplecast.models.ripple.loading import from_json
from ripplecast.models.ripple.saving import checksum
from tests import logs

STORED = Path(__file__).with_name("version-1")


@pytest.fixture(scope="module")
def text():
    return gzip.decompress((STORED / "model.json.gz").read_bytes()).decode()


def test_a_saved_model_forecasts_exactly_as_before(trained, stream, tmp_path):
    trained.save(tmp_path / "model.json")
    ranks = (rc.rank(stream, 50, model=model, passing=99) for model in (trained, tmp_path / "model.json"))
    assert_frame_equal(*ranks, check_exact=True)
    assert rc.load_model(tmp_path / "model.json").until == trained.until == stream.end


def test_a_version_1_file_gives_the_ranges_that_it_gave_when_written(text):
    log = rc.read(STORED / "events.csv")
    table = rc.forecast(log, "10m,6h", now="2030-01-01", model=from_json(text))
    expected = pl.read_csv(STORED / "forecasts.csv").drop("forecast")
    assert_frame_equal(table.select(expected.columns), expected, rel_tol=1e-3)
    assert table["forecast"].is_between(table["low"], table["high"]).all()
    assert_frame_equal(
        rc.forecast(log, "10m,6h", now="2030-01-01", model=from_json(from_json(text).to_json())), table
    )


def test_a_version_1_file_ignores_gaps_as_it_did_and_a_new_one_allows_for_them(text, trained):
    log = rc.read(STORED / "events.csv")
    gap = log.start[0] + np.array([[3_000, 9_000]]) * 10**6
    broken, cutoff = replace(log, clock=replace(log.clock, gaps=gap)), Cutoffs.grid([0], [10_000])
    for model, same in (from_json(text), True), (trained, False):
        whole, interrupted = (model.forecast(each, cutoff, Question()) for each in (log, broken))
        assert whole.equals(interrupted) == same


def test_a_file_saved_again_by_an_editor_still_opens(text, tmp_path):
    pretty = json.dumps(json.loads(text), indent=1, sort_keys=True)
    (tmp_path / "model.json").write_text(pretty, encoding="utf-8-sig", newline="\r\n")
    assert rc.load_model(tmp_path / "model.json").to_json() == from_json(text).to_json()


def with_a_short_layer(text):
    document = json.loads(text)
    document["model"]["networks"][0][0].pop()
    return json.dumps(document | {"sha256": checksum(document["model"])})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "not a model file"),
        (lambda text: "[1]", "not a model file"),
        (lambda text: "cascade,time\n", "not a model file"),
        (lambda text: text.replace('"cascades":', '"cascades":1'), "fails its checksum"),
        (lambda text: text.replace('"version":1', '"version":3'), "format 3.*Upgrade"),
        (with_a_short_layer, "is damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(text, tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage(text))
    with pytest.raises(rc.RipplecastError, match=f"model.json.*{message}"):
        rc.load_model(tmp_path / "model.json")


def test_the_command_trains_a_model_that_rank_applies(cli, tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "model.json"
    logs.many(30).write_csv(log)
    assert "Learned from 30 posts" in cli("train", log, "-o", model).err
    assert "Learned from: 30 posts" in cli("rank", log, "--model", model).err

    saved = model.read_bytes()
    failed = cli("train", log, "-o", model, "--now", "2026-03-03")
    assert (failed.code, model.read_bytes()) == (1, saved)
    assert "needs 12 posts" in failed.err


def test_a_model_is_not_applied_to_another_measure_of_a_log_that_has_its_own():
    log = rc.read("examples/totals.csv")
    model = rc.train(log, measure="views")
    with pytest.raises(rc.RipplecastError, match=r'views, and not shares\. Give measure="views"'):
        rc.rank(log, model=model)
    assert len(rc.rank(log, 3, model=model, measure="views")) == 3
    assert len(rc.rank("examples/shares.csv", 3, model=model)) == 3
