import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.cascades import Cutoffs
from ripplecast.io.clock import resolve_now
from ripplecast.io.timeline import Timeline
from ripplecast.io.write import to_bytes
from tests.io.logs import NINE
from tests.logs import many

HOUR, DAY, SECOND = 3_600, 86_400, 10**6


def stream(hours=24):
    """A post every ten minutes, shared every two minutes for ten hours."""
    post, turn = np.divmod(np.arange(hours * 6 * 300), 300)
    rows = pl.DataFrame({"cascade": post, "time": NINE + post * 601 + turn * 120, "turn": turn})
    action = pl.when(pl.col("turn") == 0).then(pl.lit("post")).otherwise(pl.lit("share"))
    return rows.select("cascade", "time", action=action).filter(pl.col("time") < NINE + hours * HOUR)


def hours(first, last):
    return pl.col("time").is_between(NINE + first * HOUR, NINE + last * HOUR)


def with_rows(rows, *times, action="share"):
    return pl.concat([rows, pl.DataFrame({"cascade": 0, "time": times, "action": action}, rows.schema)])


def unknown(log):
    return dict(log.posts.select(pl.col("cascade").cast(int), "unknown").iter_rows())


def clock_of(*batches, wall=None):
    timeline = Timeline()
    for batch in batches:
        timeline.add(batch.with_columns(pl.col("cascade").cast(str), pl.col("time") * SECOND))
        clock = timeline.clock(wall and wall * SECOND)
    return clock.first, clock.last, clock.began, clock.cut, clock.gaps.tolist()


def test_a_whole_log_has_nothing_to_point_out():
    log = rc.read(stream())
    assert (log.report.warnings, resolve_now(log, None), "unknown" in log.posts) == ([], log.end, False)


@pytest.mark.parametrize("ahead", [[5 * DAY], [365 * DAY], [90 * DAY + step * HOUR for step in range(6)]])
def test_strays_ahead_are_kept_and_do_not_move_now(ahead):
    log = rc.read(with_rows(stream(), *(NINE + time for time in ahead)))
    assert (resolve_now(log, None), log.end) == (rc.read(stream()).end, (NINE + ahead[-1]) * SECOND)
    assert [warning.code for warning in log.report.warnings] == ["stray_times"]


def test_dozens_of_rows_by_a_clock_that_runs_a_day_ahead_do_not_move_now():
    log = rc.read(with_rows(stream(), *(NINE + DAY + step * 1_700 for step in range(1, 51))))
    assert resolve_now(log, None) == rc.read(stream()).end


def test_an_outage_that_lets_the_odd_row_through_is_a_gap():
    rows = stream().filter(~hours(12, 18) | (pl.col("time").hash(1) % 300 == 0))
    assert 10 < len(rows.filter(hours(12, 18))) < 100
    (gap,) = rc.read(rows).clock.gaps
    assert (gap / SECOND - NINE) / HOUR == pytest.approx([12, 18], abs=0.02)


def test_a_busy_log_that_dies_down_by_degrees_is_believed_to_its_end():
    age = pl.col("time") - NINE - 12 * HOUR
    rows = stream().filter((age < 0) | (pl.col("time").hash(1) % 10_000 < 10_000 * (-age / HOUR).exp() + 10))
    log = rc.read(rows)
    assert (resolve_now(log, None), len(log.clock.gaps)) == (log.end, 0)


def test_a_stray_long_before_does_not_become_the_post():
    log = rc.read(with_rows(stream(), NINE - 365 * DAY).drop("action"))
    assert (log.start[0], log.report.unusable) == (NINE * SECOND, 1)


@pytest.mark.parametrize("time", [0, NINE + 400 * DAY])
def test_a_post_row_with_an_absurd_time_costs_no_share(time):
    rows = with_rows(stream().slice(1), time, action="post").with_columns(pl.from_epoch("time"))
    log = rc.read(rows)
    assert (log.counts.latest()[0], unknown(log)[0], log.report.unusable) == (299, "post time", 1)


def test_a_small_new_export_beside_a_long_history_is_no_stray():
    new = stream(2).with_columns(pl.col("cascade") + 1_000, pl.col("time") + 90 * DAY)
    log = rc.read([stream(72), new])
    assert resolve_now(log, None) == log.end


def test_the_thin_tail_of_a_cascade_is_no_stray():
    log = rc.read(pl.DataFrame({"cascade": "p", "time": NINE + np.geomspace(1, 30 * DAY, 60).astype(int)}))
    assert resolve_now(log, None) == log.end


def test_the_wall_clock_vouches_for_a_feed_that_resumes_and_limits_one_that_runs_ahead():
    rows = with_rows(stream(), back := NINE + 2 * DAY)
    assert clock_of(rows, wall=back)[1] == back * SECOND > clock_of(rows)[1]
    assert clock_of(rows, wall=NINE + 5 * HOUR)[1] <= (NINE + 6 * HOUR + 60) * SECOND


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(1, 5))
def test_neither_order_nor_batches_change_the_clock(seed, parts):
    rows = with_rows(stream().filter(hours(3, 24), ~hours(12, 18)), NINE + 9 * DAY)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=seed)
    assert clock_of(*shuffled.iter_slices(len(rows) // parts)) == clock_of(rows)


def test_a_posts_clock_stands_still_in_a_gap():
    log = rc.read(stream().filter(~hours(12, 18)))
    assert log.clock.gaps / SECOND - NINE == pytest.approx(np.array([[12, 18]]) * HOUR, abs=60)
    post = log.index("66")  # Made at the eleventh hour.
    cutoffs = Cutoffs.of([post] * 3, np.array([0.5, 4, 8]) * HOUR)
    assert log.counts.known_until(cutoffs) / HOUR == pytest.approx([0.5, 1, 2], abs=0.05)
    assert log.counts.curve(cutoffs, np.array([0.25, 0.5, 1]))[:, 2] == pytest.approx([15, 30, 60], abs=1)
    assert np.isnan(log.counts.outcome(cutoffs)).tolist() == [False, True, True]
    assert unknown(log)[80] == "post time"


def test_a_silence_that_comes_every_night_is_no_gap():
    assert not len(rc.read(stream(72).filter((pl.col("time") - NINE) % DAY < 16 * HOUR)).clock.gaps)


def test_the_posts_from_before_a_capture_say_what_is_unknown():
    rows = stream()
    window, posts = rows.filter(hours(12, 18)), rows.filter(pl.col("action") == "post")
    times = posts.select("cascade", post_time="time")
    for log, word in (
        (rc.read(window), "post time"),
        (rc.read(window, posts=times), "early count"),
        (rc.read(pl.concat([window, posts.filter(hours(0, 12))])), "early count"),
    ):
        assert {post: found for post, found in unknown(log).items() if post > 20 and found} == dict.fromkeys(
            range(21, 72), word
        )
        assert unknown(rc.read(to_bytes(log, "parquet"))) == unknown(log)


@pytest.mark.parametrize(("counts", "known_from"), [(range(500, 506), 0), ([505] * 6, 300)])
def test_a_count_that_the_source_reports_is_a_reading_from_the_last_row_that_gives_it(counts, known_from):
    times = NINE + DAY + np.arange(6) * 60
    rows = {"cascade": "p", "action": "share", "post_time": NINE, "time": times, "reported": list(counts)}
    log = rc.read(pl.DataFrame(rows))
    assert (log.counts.latest().tolist(), "unknown" in log.posts) == ([505], False)
    cutoffs = Cutoffs.of([0, 0], [DAY + known_from - 1, DAY + known_from])
    assert log.counts.known_until(cutoffs).tolist() == [0, DAY + known_from]
    assert np.isnan(log.counts.outcome(cutoffs)).tolist() == [True, False]
    assert rc.read(to_bytes(log, "csv")).counts.known_until(cutoffs).tolist() == [0, DAY + known_from]


def test_in_a_long_log_of_shares_alone_only_the_first_days_posts_have_an_unknown_time():
    log = rc.read(many(12, spacing=20_000).filter(action="share"))
    assert log.posts["unknown"].to_list() == ["post time"] * 5 + [None] * 7
    assert rc.backtest(log, "1h", horizon="1d", models=[], min_shares=1).forecasts["cascade"].n_unique() == 7
