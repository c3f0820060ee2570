import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.models.seismic.memory import DEFAULT_KERNEL
from tests.logs import cascades, log_of, table
from tests.models import naive

LATER = "2030-01-01"


@given(cascades(most=14), st.sampled_from([600, 900, 1200, 14_400, 86_400]))
def test_what_ifs_equal_recomputing_from_scratch(cascade, t):
    log = log_of(*cascade)
    times, degrees = log.age.tolist(), log.degree.tolist()
    start, factor = naive.window_start(times, t), naive.speed_factor(times, t)
    opens = max(edge for edge in naive.EDGES if edge < t)
    frame = [i for i in range(1, len(times)) if (opens < times[i] or opens == 0) and times[i] <= t]

    def recomputed(kept):
        kept = list(kept)
        return factor * naive.infectiousness(
            [times[i] for i in kept], [degrees[i] for i in kept], t, DEFAULT_KERNEL, start
        )

    found = rc.what_if(log, "a", t, now=LATER)
    assert found["event"].to_list() == frame
    deleted = [recomputed(j for j in range(len(times)) if j != i) for i in frame]
    added = [recomputed(range(i + 1)) for i in frame]
    assert found["deleted_infectiousness"].to_numpy() == pytest.approx(deleted, rel=1e-6, nan_ok=True)
    assert found["added_infectiousness"].to_numpy() == pytest.approx(added, rel=1e-6, nan_ok=True)


def test_leaving_out_a_big_node_raises_the_infectiousness():
    found = rc.what_if(
        log_of([0, 100, 350, 400, 450, 500, 550], [2_000, 1_000, 50, 50, 50, 50, 50]), "a", "10m", now=LATER
    )
    assert found["big"].to_list() == [True] + [False] * 5
    assert found["deleted_change"][0] > 0 > found["deleted_change"][-1]
    assert (found["deleted_bound"] * found["deleted_infectiousness"]).to_list() == pytest.approx([1] * 6)


@given(cascades(most=14), st.sampled_from([600, 1200, 14_400]), st.data())
def test_a_person_is_deleted_with_all_their_shares(cascade, t, data):
    times, degrees = cascade
    users = [
        "a",
        *data.draw(st.lists(st.sampled_from("abc"), min_size=len(times) - 1, max_size=len(times) - 1)),
    ]
    log = rc.read(table(times, degrees).with_columns(user=pl.Series(users)))
    times, degrees, users = log.age.tolist(), log.degree.tolist(), log.name_users(log.user).to_list()
    start, factor = naive.window_start(times, t), naive.speed_factor(times, t)

    found = rc.what_if(log, "a", t, now=LATER, by="person")
    assert sorted(found["user"]) == sorted(set(rc.what_if(log, "a", t, now=LATER)["user"]))
    for user, deleted in found.select("user", "deleted_infectiousness").fill_null(float("nan")).rows():
        kept = [i for i in range(len(times)) if i == 0 or users[i] != user]
        p = naive.infectiousness(
            [times[i] for i in kept], [degrees[i] for i in kept], t, DEFAULT_KERNEL, start
        )
        assert deleted == pytest.approx(factor * p, rel=1e-6, nan_ok=True)
    assert found["deleted_change"].drop_nulls().abs().is_sorted(descending=True)


def test_the_forecast_without_a_user_is_that_of_a_log_without_their_shares():
    events = table([0, 60, 200, 700, 900, 1_500], [900] * 6).with_columns(user=pl.Series(list("pabaca")))
    found = rc.forecast_without(events, "a", "a", "30m", now=LATER, model="weseer")
    expected = [
        rc.forecast(log, at="30m", now=LATER, model="weseer").select("observed", "forecast").row(0)
        for log in (events, events.filter(pl.col("user") != "a"))
    ]
    assert found.select("observed", "forecast").rows() == expected
    with pytest.raises(rc.RipplecastError, match='shares by 10m is from the user "c"'):
        rc.forecast_without(events, "a", ["a", "c"], "10m")


def test_the_time_after_the_end_of_the_log_is_not_taken_for_silence():
    events = table([0, 60, 200, 500], [900] * 4).with_columns(user=pl.Series(list("pabc")))
    assert rc.what_if(events, "a", "6h").equals(rc.what_if(events, "a", 500, now=LATER))
    with pytest.raises(rc.RipplecastError, match="is only 8m20s old"):
        rc.forecast_without(events, "a", "a", "6h")


def test_another_measure_is_counted_under_its_own_name():
    events = table([0, 60, 200, 300]).with_columns(action=pl.Series(["post", "like", "share", "like"]))
    assert rc.what_if(events, "a", "10m", measure="likes")["age"].to_list() == [60, 300]
    assert rc.what_if(events, "a", "10m")["age"].to_list() == [200]
    assert rc.timeline(events, "a", measure="likes")["likes"].to_list() == [2]


def test_totals_are_refused_in_a_sentence():
    log = rc.simulate_totals(posts=3, days=1, rng=1)
    for ask in (rc.timeline, lambda *post: rc.what_if(*post, "1h")):
        with pytest.raises(rc.RipplecastError, match=r"WeSeer needs a row for each of the \w+, and"):
            ask(log, log.ids[0])
