import json

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import DAY, MICROSECONDS
from ripplecast.io.write import flatten
from ripplecast.live.feeds.batches import parse_events
from ripplecast.live.tracking.leaders import LeaderCache
from ripplecast.live.tracking.tracker import Tracker
from ripplecast.models.base import Question
from ripplecast.store.writer import Store
from tests.live.feeds import assert_equals_batch, event, feed, part, shares, simulated


def unruly_batches(count):
    """The simulated feed with a fifth of its events late by up to two days, and a tenth sent twice."""
    rng, events = np.random.default_rng(0), simulated()
    events = pl.concat([events, events.sample(fraction=0.1, seed=0)])
    delay = rng.random(len(events)) * 2 * DAY * MICROSECONDS * (rng.random(len(events)) < 0.2)
    events = events[np.argsort(events["time"].to_physical().to_numpy() + delay)]
    return list(events.iter_slices(len(events) // count + 1))


@pytest.fixture(scope="module")
def trained():
    return rc.train(simulated())


@pytest.mark.parametrize("model", ["prior", "weseer", "trained"])
def test_the_running_ranking_equals_the_batch_one_at_every_step(open_live, model, request):
    live = open_live("1d", request.getfixturevalue(model) if model == "trained" else model, top=5)
    sent = []
    for batch in unruly_batches(8):
        sent.append(batch)
        feed(live, batch)
        assert_equals_batch(live, pl.concat(sent))
    assert len(live.tracker.posts) < simulated()["cascade"].n_unique()
    assert_equals_batch(open_live("1d", live.options.model, top=5))


def test_only_posts_that_could_reach_the_list_are_forecast(open_live):
    live = open_live(top=3)
    feed(live, [row for k in range(40) for row in shares(f"p{k}", 300 if k < 3 else 1, posted=k, every=2)])
    assert_equals_batch(live)
    assert (
        live.metrics.registry.get_sample_value("ripplecast_posts_forecast") < live.ranking.latest.growing / 2
    )


def test_repeats_do_not_push_a_post_past_a_rival(open_live):
    live = open_live(top=1)
    feed(live, shares("echo", 2) * 200 + shares("real", 5) + [event("clock", 3 * DAY, action="post")])
    assert live.ranking.latest.rows["cascade"].to_list() == ["real"]


_ROWS = st.fixed_dictionaries(
    {"cascade": st.sampled_from("ab"), "seconds": st.integers(0, 6)},
    optional={
        "user": st.sampled_from("uvw"),
        "parent": st.sampled_from("uvw"),
        "degree": st.integers(0, 2),
        "channel": st.sampled_from(["moments", "chat"]),
    },
)
_BATCHES = st.tuples(
    st.lists(_ROWS, min_size=1, max_size=4),
    st.sampled_from([{}, *[{"action": "share"}] * 4, {"action": "view"}, {"action": "post"}, {"title": "T"}])
    | st.integers(0, 3).map(lambda seconds: {"post_time": event("", seconds)["time"]}),
)


@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(_BATCHES, min_size=3, max_size=7))
def test_posts_spliced_batch_by_batch_equal_posts_assembled_whole(tmp_path_factory, batches):
    store = Store(tmp_path_factory.mktemp("store"))
    tracker = Tracker(store, Question())
    cache = LeaderCache(tracker)
    for step, (rows, common) in enumerate(batches):
        store.append([part([event(**row | {"seconds": row["seconds"] + step}, **common) for row in rows])])
        tracker.catch_up()
        ((spliced, _),) = cache.logs(np.arange(len(tracker.posts)))
        whole = tracker.read(None, tracker.ends)
        assert dict(zip(tracker.posts.ids(), tracker.posts.starts(), strict=True)) == dict(
            zip(whole.ids, whole.start, strict=True)
        )
        tables = (flatten(log).sort("cascade", maintain_order=True) for log in (spliced, whole))
        tables = (table.with_columns(pl.col("^post_added$").replace(False, None)) for table in tables)
        filled = (table.select(sorted(column.name for column in table if column.count())) for table in tables)
        assert_frame_equal(*filled)


def test_a_late_share_of_a_finished_post_is_stored_but_starts_no_new_post(open_live):
    live = open_live("1h")
    feed(live, shares("old", 5) + shares("new", 2, posted=2 * DAY))
    assert live.tracker.posts.ids().to_list() == ["new"]
    feed(live, [event("old", 2 * DAY + 30, user="late", action="share"), event("old", 5, action="share")])
    assert live.ranking.latest.rows["cascade"].to_list() == ["new"]
    assert len(live.tracker.posts) == 1
    assert live.tracker.cascades(["old"]).sizes.tolist() == [8]
    assert_equals_batch(live)


@pytest.mark.parametrize("kind", ["events", "posts"])
def test_a_post_that_looked_finished_returns_when_its_true_time_arrives(open_live, kind):
    live = open_live("1h")
    early = event("a", 0, user="wrong clock", action="share")
    feed(live, [early, *shares("a", 3, posted=2 * DAY)[1:], *shares("b", 1, posted=2 * DAY)])
    assert live.ranking.latest.rows["cascade"].to_list() == ["b"]
    post = event("a", 2 * DAY, action="post")
    feed(live, [post if kind == "events" else {"cascade": "a", "post_time": post["time"]}], kind)
    assert live.ranking.latest.rows.select("cascade", "observed").sort("cascade").rows() == [
        ("a", 3),
        ("b", 1),
    ]
    assert_equals_batch(live)


def test_titles_may_come_before_or_after_the_events_and_the_last_one_wins(open_live):
    live = open_live()
    feed(
        live,
        [{"cascade": "a", "title": "Draft", "publisher": "P"}, {"cascade": "none", "title": "?"}],
        "posts",
    )
    feed(live, shares("a", 3))
    feed(live, [{"cascade": "a", "title": "Final"}], "posts")
    assert live.ranking.latest.rows.select("cascade", "title", "publisher").rows() == [("a", "Final", "P")]
    assert_equals_batch(live)


def test_ripple_retrains_to_the_model_that_a_batch_run_uses_and_keeps_it(open_live):
    live = open_live(model="ripple", top=5)
    feed(live, simulated())
    assert set(live.ranking.latest.rows["learned_from"]) == {"built-in prior"}
    live.retraining.run()
    live.refresh()
    expected = rc.rank(live.store.path, 5).select("cascade", "forecast", "learned_from")
    assert "posts" in expected["learned_from"][0]
    for system in (live, open_live(model="ripple", top=5)):
        assert system.ranking.latest.rows.select(expected.columns).rows() == expected.rows()


def test_a_second_server_on_one_store_is_refused(open_live):
    live = open_live()
    with pytest.raises(rc.RipplecastError, match="Another server"), type(live)(Store(live.store.path)):
        pass


def test_a_source_column_gives_parents_only_once_it_names_a_user(open_live):
    live = open_live()
    for k, source in enumerate(["iPhone", "web", "u1"]):
        rows = [
            event("a", 7 * n, user=f"u{n}", action="share", source=source) for n in range(3 * k, 3 * k + 3)
        ]
        batch = parse_events(pl.DataFrame(rows).write_ndjson().encode(), "UTC")
        live.store.append(batch.parts(), batch.also)
        live.refresh()
        leaders = live.ranking.latest.leaders
        assert (leaders.parent is None) == (source != "u1")
        assert_frame_equal(flatten(leaders), flatten(rc.read(live.store.path)), check_column_order=False)


def test_the_users_of_deleted_posts_leave_memory_while_a_source_column_is_in_doubt(open_live):
    def send(rows):
        batch = parse_events(json.dumps([row | {"source": "iPhone"} for row in rows]).encode(), "UTC")
        live.append(batch.parts(), batch.also)
        live.refresh()

    live = open_live("1d", retention=2 * DAY)
    send(shares("old", 40) + shares("new", 20, posted=9 * DAY))
    live.tidy()
    send(shares("newer", 2, posted=9 * DAY))
    assert (live.tracker.parents.spurious, live.tracker.parents._ids["user"].size) == (True, 21)
