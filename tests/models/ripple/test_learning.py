import gc
import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, HOUR, WEEK
from ripplecast.cascades import Cutoffs, offsets_of
from ripplecast.forecasting import predict
from ripplecast.models.base import Question
from ripplecast.models.checkpoints import as_at
from ripplecast.models.ripple.learner import Ripple
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.ripple.reasons import WORDING
from ripplecast.models.ripple.training import train as training
from tests import logs


def record(model, log, cascades, ages=(600, HOUR, 6 * HOUR), horizon=WEEK):
    """The median APE and the range's coverage, over the cut-offs with 10 shares or more."""
    cutoffs = Cutoffs.grid(cascades, ages)
    cutoffs = cutoffs[log.counts.by(cutoffs) >= 10]
    table, final = (
        model.forecast(log, cutoffs, Question(horizon=horizon)),
        log.counts.final(cutoffs.cascade, horizon),
    )
    low, forecast, high = table.select("low", "forecast", "high").to_numpy().T
    return np.median(abs(forecast - final) / final), np.mean((low <= final) & (final <= high))


def log_of(lives, spacing, **columns):
    """A dated log from each cascade's ages of shares, with a post every `spacing` seconds."""
    sizes = np.array([len(life) + 1 for life in lives])
    action = np.ones(sizes.sum(), np.uint8)
    action[offsets_of(sizes)[:-1]] = 0
    return rc.Cascades(
        posts=pl.DataFrame({"cascade": [f"p{i}" for i in range(len(lives))]}),
        start=np.arange(len(lives)) * spacing * 10**6,
        offsets=offsets_of(sizes),
        age=np.concatenate([[0, *np.sort(life).round()] for life in lives]),
        action=action,
        **columns,
    )


def test_it_beats_the_prior_on_posts_it_has_not_seen_and_its_range_holds(trained, stream, halves):
    error, coverage = record(trained, stream, halves[1])
    assert error < 0.9 * record(PRIOR, stream, halves[1])[0]
    assert 0.72 < coverage < 0.88


def test_it_reads_every_kind_of_column_and_works_on_times_alone(trained, times_only, halves):
    assert set(trained.factors) == {
        *("size", "momentum", "time_of_day", "audience", "spread", "views", "channels", "category"),
        "poster",
    }
    plain = rc.train(times_only, among=halves[0])
    assert list(plain.factors) == ["size", "momentum", "time_of_day"]
    assert record(plain, times_only, halves[1])[0] < record(PRIOR, times_only, halves[1])[0]


@pytest.mark.parametrize("clue", ["poster", "audience", "channels", "feature:topic", "feature:length"])
def test_it_gains_from_a_clue_that_times_cannot_give(clue):
    """Every post starts alike, and half of them double a few hours later."""
    rng = np.random.default_rng(0)
    lucky = rng.random(160) < 0.5
    lives = [np.r_[rng.uniform(1, 600, 20), rng.uniform(4 * HOUR, 8 * HOUR, 20 * luck)] for luck in lucky]
    log = log_of(lives, spacing=round(DAY))
    posts, marked = log.offsets[:-1], np.repeat(lucky, log.sizes)
    user = np.arange(10, len(log.age) + 10, dtype=np.int32)
    user[posts] = lucky
    columns = {
        "poster": {"user": user},
        "feature:topic": {"posts": log.posts.with_columns(topic=np.where(lucky, "a:b", "c"))},
        "feature:length": {"posts": log.posts.with_columns(length=rng.uniform(1, 2, 160) * 10.0**lucky)},
        "audience": {"degree": np.where(marked, 900, 100).astype(np.float32)},
        "channels": {"labels": pl.DataFrame({"channel": np.where(marked, "moments", "chat")})},
    }
    log = replace(log, **columns[clue])
    model = rc.train(log, among=np.arange(120), features=log.posts.columns[1:])
    table = model.forecast(log, Cutoffs.grid(np.arange(120, 160), [HOUR]), Question(reasons=True))
    to_come = table["forecast"].to_numpy() - 20
    assert to_come[~lucky[120:]].max() < 1 < 4 < to_come[lucky[120:]].min()
    assert table["factors"].list.first().struct.field("code").mode().to_list() == [clue]
    assert table["reason"].str.contains(WORDING.get(clue, f"its {clue[8:]}"), literal=True).any()


def test_a_log_shorter_than_the_horizon_is_still_learned_from():
    """Posts that die within minutes, in a log of ten hours: the prior expects far too much of them."""
    rng = np.random.default_rng(0)
    log = log_of([rng.exponential(300, rng.integers(30, 300)) for _ in range(120)], spacing=300)
    model = rc.train(log, among=np.arange(90))
    assert model.learned_from.startswith("90 posts, to age 9h")
    later = np.arange(90, 120)
    assert record(model, log, later, [300])[0] < record(PRIOR, log, later, [300])[0] / 3


def test_a_little_history_does_no_harm(stream, halves):
    errors = [record(rc.train(stream, among=halves[0][i::20][:20]), stream, halves[1])[0] for i in range(6)]
    assert np.mean(errors) < 1.03 * record(PRIOR, stream, halves[1])[0]


def test_posts_outside_the_training_set_leave_no_trace(stream):
    among = np.arange(0, 400, 5)
    now = "2026-03-01"
    inside, alone = rc.train(stream, now=now, among=among), rc.train(stream.take(among), now=now)
    assert inside.to_json().encode() == alone.to_json().encode()


@settings(max_examples=4)
@given(st.integers(0, 10**6), st.floats(0.3, 0.9))
def test_later_events_and_the_order_of_rows_change_no_forecast(stream, seed, part):
    log = stream.take(np.arange(seed % 12, len(stream), 12))
    now = int(log.start[0] + part * (log.end - log.start[0]))
    past = log.until(now)
    past = rc.read(past.to_polars().sample(fraction=1, shuffle=True, seed=seed), posts=past.posts)
    log = rc.read(log.to_polars(), posts=log.posts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_QUICK", training._QUICK._replace(posts=25))
        whole, cut = (
            predict(Ripple(), one, one.cutoffs_at(now), Question(reasons=True)) for one in (log, past)
        )
    assert "posts" in whole["learned_from"].drop_nulls()[0]
    assert_frame_equal(whole, cut, rel_tol=1e-9)


def test_each_cutoff_uses_the_last_checkpoint_before_it():
    log = rc.read(logs.many(40))
    cutoffs = Cutoffs.grid(np.arange(40), [HOUR, 5 * DAY])
    table, times = predict(Ripple(), log, cutoffs, Question()), log.times_of(cutoffs)
    assert table["learned_from"][0] == "built-in prior"
    assert table["learned_from"].n_unique() > 2
    for row in 0, 31, 50, 79:
        model = as_at(Ripple(), log, times[row], Question())
        assert model is PRIOR or model.until == max(
            Ripple().checkpoints(log.start, Question())[
                Ripple().checkpoints(log.start, Question()) <= times[row]
            ]
        )
        assert_frame_equal(predict(model, log, cutoffs[row : row + 1], Question()), table[row])
    assert_frame_equal(predict(as_at(Ripple(), log, times, Question()), log, cutoffs, Question()), table)


@given(st.lists(st.integers(0, 10**14), min_size=10, max_size=80), st.integers(0, 10**14))
def test_checkpoints_depend_only_on_the_posts_made_before_them(starts, now):
    starts = np.array(starts)
    whole, cut = (Ripple().checkpoints(each, Question()) for each in (starts, starts[starts <= now]))
    assert whole[whole <= now].tolist() == cut[cut <= now].tolist()


def test_posts_that_were_all_made_at_once_are_learned_from_as_they_age():
    hours = Ripple().checkpoints(np.zeros(1_000, np.int64), Question()) / (HOUR * 10**6)
    assert hours[:6].tolist() == [1, 2, 4, 8, 16, 32]
    assert hours[-1] >= 30 * 24


def test_checkpoints_are_trained_once_and_freed_with_their_log():
    log = rc.read(logs.many(40))
    model = weakref.ref(as_at(Ripple(), log, log.end, Question()))
    assert model() is as_at(Ripple(), log, log.end, Question())
    del log
    gc.collect()
    assert model() is None


def test_a_log_without_dates_gets_the_prior_but_can_be_trained_on(times_only):
    log = replace(times_only.take(np.arange(60)), start=np.zeros(60, np.int64), dated=False)
    assert set(rc.forecast(log, "1h")["learned_from"]) == {"built-in prior"}
    model = rc.train(log)
    assert (model.until, list(model.factors)) == (None, ["size", "momentum"])


def test_training_can_be_limited_to_a_pattern():
    rng = np.random.default_rng(0)
    lives = [rng.exponential(300, 99) for _ in range(30)] + [
        rng.normal(5 * HOUR, HOUR, 99) for _ in range(20)
    ]
    model = rc.train(log_of(lives, spacing=3_600), now="1971-01-01", pattern="rise and recession")
    assert model.learned_from.startswith("20 posts (rise and recession)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"among": [0, 1]}, "needs 12 posts"),
        ({"among": []}, "needs 12"),
        ({"pattern": "x"}, "Choose from immediate outbreak"),
    ],
)
def test_training_that_cannot_work_says_why(stream, options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.train(stream, **options)


def test_a_column_of_lists_is_refused_by_name(stream):
    log = replace(stream, posts=stream.posts.with_columns(tags=pl.lit(["a"])))
    with pytest.raises(rc.RipplecastError, match='"tags" holds lists'):
        rc.train(log, among=np.arange(30), features=["tags"])


def test_posts_that_nobody_shares_are_forecast_to_stay_so():
    log = log_of([[]] * 100, spacing=round(DAY))
    assert rc.forecast(log, "1m", model=rc.train(log))["forecast"].max() < 1


def test_the_first_breakout_among_tiny_posts_is_left_to_the_prior():
    rng = np.random.default_rng(0)
    log = log_of([rng.exponential(9_000, 100_000), *rng.exponential(300, (30, 3))], spacing=3_600)
    model, cutoffs = rc.train(log, now="1971-01-01"), Cutoffs.grid([0], [60, HOUR])
    learned, built_in = (one.forecast(log, cutoffs, Question()) for one in (model, PRIOR))
    np.testing.assert_allclose(learned["forecast"], built_in["forecast"], rtol=0.1)
    assert (learned["high"] < 2 * built_in["high"]).all()
