import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.assembly.codes import Codebook
from ripplecast.io.write import flatten
from tests.io import naive
from tests.io.logs import NINE, by_cascade, column, event_table, read_text
from tests.logs import many

USERS = st.sampled_from([None, "a", "b", "c", "a long id of many bytes"])
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "cascade": st.sampled_from("xyz"),
            "time": st.integers(NINE, NINE + 2),
            "action": st.sampled_from(["post", "share", "share", "view"]),
            "user": USERS,
            "parent": USERS,
            "degree": st.sampled_from([None, 0, 7]),
            "channel": st.sampled_from([None, "web", "app"]),
        }
    ),
    min_size=1,
    max_size=40,
)


def typed(rows):
    return event_table(pl.DataFrame(rows))


@given(ROWS)
def test_assembling_follows_the_rules_as_written_row_by_row(rows):
    assert by_cascade(assemble(typed(rows))) == naive.assemble(rows)


@given(ROWS, st.randoms(use_true_random=False), st.booleans())
def test_neither_order_nor_batches_change_the_result(rows, random, stated):
    events = typed(rows) if stated else typed(rows).drop("action")
    shuffled = events[random.sample(range(len(rows)), len(rows))]
    assert flatten(assemble(shuffled.iter_slices(7))).equals(flatten(assemble(events)))


@given(ROWS)
def test_other_cascades_and_later_shares_change_nothing(rows):
    rows = [row for row in rows if row["action"] != "post" or row["time"] == NINE]
    early = [row for row in rows if row["cascade"] == "x" and row["time"] <= NINE + 1]
    if early:
        assert (
            by_cascade(assemble(typed(early)))["x"]
            == by_cascade(assemble(typed(rows)).until((NINE + 1) * 10**6))["x"]
        )


def test_a_large_shuffled_log_is_sorted_across_threads():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "cascade": rng.zipf(1.5, 50_000) % 997,
            "time": NINE + rng.integers(0, 500, 50_000),
            "user": rng.integers(0, 9_000, 50_000),
        }
    )
    found = (
        rc.read(table)
        .to_polars()
        .select(pl.col("cascade", "user").cast(pl.Int64), time=pl.col("time").dt.epoch("s"))
    )
    expected = table.unique().sort(
        pl.col("time").min().over("cascade"), "cascade", "time", pl.col("user").cast(pl.String)
    )
    assert found.equals(expected.select(found.columns))


def test_codes_are_dense_and_stable_as_the_book_grows():
    ids = pl.Series(np.random.default_rng(0).integers(0, 5_000, 20_000)).cast(pl.String)
    book = Codebook()
    codes = np.concatenate([book.encode(ids.slice(first, 500)) for first in range(0, len(ids), 500)])
    assert book.ids().equals(ids.unique(maintain_order=True))
    assert book.ids().gather(codes).equals(ids)
    assert book.encode(pl.Series(["new", None]), grow=False).tolist() == [-1, -1]


@given(st.lists(st.lists(st.none() | st.text("ab\0é", max_size=14), max_size=40), max_size=5))
def test_codes_follow_first_appearance_and_null_has_none(batches):
    book, expected = Codebook(), {None: -1}
    for ids in batches:
        codes = book.encode(pl.Series(ids, dtype=pl.String))
        assert codes.tolist() == [expected.setdefault(each, len(expected) - 1) for each in ids]


@given(st.sampled_from(["", "did:plc:", "é"]), st.sets(st.text("abé中", min_size=1, max_size=12), min_size=1))
def test_shares_at_one_time_are_in_order_of_their_users_however_alike(prefix, endings):
    users = [prefix + ending for ending in endings] * 2
    shares = pl.DataFrame({"cascade": "p", "user": users, "action": "share", "time": NINE})
    assert rc.read(shares).to_polars()["user"][1:].to_list() == sorted(set(users))


def test_without_actions_the_post_is_the_earliest_row_without_a_parent():
    log = read_text("cascade,user,parent,time\np,amy,zed,2026-03-04 09:00\np,zed,,2026-03-04 09:00\n")
    assert log.to_polars().select("user", "action").rows() == [("zed", "post"), ("amy", "share")]


@pytest.mark.parametrize(("with_post_rows", "shares"), [(False, 3), (True, 2)])
def test_a_row_in_its_posts_very_second_is_a_share_where_most_posts_have_no_row(with_post_rows, shares):
    posts = pl.DataFrame({"cascade": range(20), "post_time": [NINE + 61 * post for post in range(20)]})
    first = pl.when((pl.col("cascade") == 7) | with_post_rows).then(0).otherwise(5)
    rows = pl.concat(posts.select("cascade", time=pl.col("post_time") + first + 13 * nth) for nth in range(3))
    assert rc.read(rows, posts=posts).counts.latest().tolist() == [shares] * 20


def test_equal_rows_are_one_event_only_with_a_user():
    assert len(read_text("cascade,time\np,0\np,5\np,5\n").age) == 3
    assert len(read_text("cascade,user,time\np,a,0\np,a,0\np,b,5\np,b,5\np,b,6\n").age) == 3


def test_a_missing_post_is_added_at_the_given_time_and_earlier_rows_are_set_aside():
    events = pl.DataFrame({"cascade": "p", "action": "share", "time": [NINE - 1, NINE + 60, NINE + 90]})
    log = rc.read(events, posts=pl.DataFrame({"id": "p", "post_time": NINE, "subscribers": "1.2万"}))
    assert log.age.tolist() == [0, 60, 90]
    assert log.degree[0] == 12_000
    assert log.report.set_aside["before the post"].examples == ["row 1"]
    assert log.posts["post_added"].to_list() == [True]


def test_relative_times_have_their_post_at_zero_and_become_dated_by_post_times():
    text = "cascade,action,time\np,post,0\np,share,5\nq,share,60\n"
    log = read_text(text)
    assert (log.dated, log.age.tolist()) == (False, [0, 5, 0, 60])
    log = read_text(text, posts=pl.DataFrame({"cascade": ["p", "q"], "post_time": [NINE + 9, NINE]}))
    assert (log.ids.to_list(), log.start.tolist()) == (["q", "p"], [NINE * 10**6, (NINE + 9) * 10**6])


def test_a_user_table_fills_only_what_the_events_leave_open():
    users = pl.DataFrame({"uid": [1, 2, 2], "好友数": [10, 20, 30], "Sex": ["M", "女", "女"]})
    log = read_text("cascade,user,time,degree\np,1,0,99\np,2,1,\np,3,2,\n", users=users)
    assert column(log, "degree") == [99, 30, None]
    assert column(log, "gender") == ["male", "female", None]


def test_where_selects_by_side_columns_and_by_the_logs_own():
    text = "cascade,time,Topic\np,0,news\np,1,news\nq,0,sport\nr,0,news\n"
    posts = pl.DataFrame({"post_id": ["p", "q", "r"], "Lang": ["zh", "zh", "en"]})
    assert read_text(text, posts=posts, where={"topic": "news", "lang": "zh"}).ids.to_list() == ["p"]
    assert read_text(text, where={"Topic": ["sport", "none"]}).ids.to_list() == ["q"]
    with pytest.raises(rc.RipplecastError, match="news, sport"):
        read_text(text, where={"topic": "art"})
    with pytest.raises(rc.RipplecastError, match='no column "mood"'):
        read_text(text, where={"mood": "good"})


def posts_by(poster, posted, count=20):
    rows = [(post, poster, "post", posted) for post in range(count)]
    rows += [(post, f"friend of {poster}", "share", posted + 60) for post in range(count)]
    return pl.DataFrame(rows, schema=["cascade", "user", "action", "time"], orient="row")


@pytest.mark.parametrize(
    ("times", "left_out"), [((NINE, NINE + 9), []), ((NINE, NINE + 9), ["user"]), ((0, 0), [])]
)
def test_files_that_give_the_same_ids_to_different_posts_are_not_merged(tmp_path, times, left_out):
    for poster, posted in zip("ab", times, strict=True):
        posts_by(poster, posted).drop(left_out).write_csv(tmp_path / f"{poster}.csv")
    with pytest.raises(rc.RipplecastError, match=r"20 posts have the id .*b\.csv line 2.*--compare"):
        rc.read(tmp_path)


def test_a_stray_post_row_or_a_post_listed_again_is_only_set_aside():
    log = rc.read([posts_by("a", NINE), posts_by("a", NINE + 9), posts_by("b", NINE + 5, count=2)])
    assert {reason: finding.count for reason, finding in log.report.set_aside.items()} == {
        "a second post row": 20,
        "a different post under an id that is taken": 2,
    }


def test_an_added_post_has_the_same_user_alone_and_beside_other_cascades():
    alone = f"cascade,user,parent,action,time\np,,amy,share,{NINE}\n"
    beside = by_cascade(read_text(alone + f"q,bo,cy,share,{NINE}\n"))
    assert beside["p"] == by_cascade(read_text(alone))["p"]
    assert beside["q"][0][:3] == (0, "post", "cy")


def test_a_log_assembled_on_several_threads_equals_one_assembled_on_one(monkeypatch):
    events = many(20).sample(fraction=1, shuffle=True, seed=0).with_columns(user=pl.int_range(pl.len()))
    expected = rc.read(events).to_polars()
    monkeypatch.setattr("ripplecast.io.assembly.gathering.BATCH_ROWS", 40)
    monkeypatch.setattr("ripplecast.io.assembly.rows._ROWS_PER_THREAD", 100)
    assert rc.read(events).to_polars().equals(expected)
