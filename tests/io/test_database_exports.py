"""Tables as a database or a crawler gives them, whose first rows or small numbers could mislead."""

import numpy as np
import polars as pl
import pytest

import ripplecast as rc
from tests.io.logs import NINE, by_cascade, column, read_text

IS_POST = pl.col("turn") == 0


def rows(posts=3, shares=4, first_id=1):
    """Post n is by user 100 n, and is shared once a minute, each time from the user before."""
    post, turn = np.divmod(np.arange(posts * (shares + 1)), shares + 1)
    table = pl.DataFrame({"post": post + first_id, "turn": turn, "user": 100 * (post + 1) + turn})
    table = table.with_columns(time=NINE + 7 * post + 60 * turn, posted=NINE + 7 * post)
    return table.with_columns(
        id=pl.int_range(pl.len()) + first_id, parent=pl.when(~IS_POST).then(pl.col("user") - 1)
    )


def word(post, share):
    return pl.when(IS_POST).then(pl.lit(post)).otherwise(pl.lit(share))


def read(table, **options):
    return read_text(table.write_csv(), **options)


def share_ages(log):
    return [[age for age, action, *_ in events if action == "share"] for events in by_cascade(log).values()]


AGES = [[60, 120, 180, 240]] * 3


@pytest.mark.parametrize("first_id", [0, 1, 1_000_000])
@pytest.mark.parametrize("name", ["root_id", "post_id", "mid", "thread_id"])
@pytest.mark.parametrize("stated", [[], ["action"], ["parent_uid"]])
@pytest.mark.parametrize("numbered", [[], ["id"]])
def test_a_post_id_on_every_row_makes_an_event_table(first_id, name, stated, numbered):
    table = rows(first_id=first_id).with_columns(action=word("post", "share"), parent_uid="parent")
    log = read(table.select(*numbered, pl.col("post").alias(name), "user", "time", *stated))
    assert (share_ages(log), log.added.any()) == (AGES, False)


@pytest.mark.parametrize("first_id", [1, 1_000_000])
@pytest.mark.parametrize("name", ["original_post_id", "story_id"])
def test_shares_and_posts_that_are_numbered_apart_do_not_pass_for_each_other(tmp_path, first_id, name):
    table = rows(first_id=first_id)
    table.filter(~IS_POST).select(
        pl.col("post").alias(name), id=pl.int_range(pl.len()) + first_id, user_id="user", created_at="time"
    ).write_csv(tmp_path / "log.csv")
    table.filter(IS_POST).select(
        id="post", user_id="user", title=pl.format("Story {}", "post"), created_at="time"
    ).write_csv(tmp_path / "stories.csv")
    assert share_ages(rc.read(tmp_path)) == AGES


def test_a_reply_to_a_row_with_its_threads_number_keeps_its_parent():
    table = rows().select(
        post_id="id",
        thread_id="post",
        reply_to=pl.when(~IS_POST).then(pl.col("id") - 1),
        user="user",
        time="time",
    )
    assert rc.trees(read(table))["depth"].to_list() == [4] * 3


def test_small_numbers_are_parents_by_the_users_of_their_own_post():
    table = rows().with_columns(pl.col("user", "parent") % 100 + 1)
    log = read(table.select("id", "user", "time", item_id="post", parent_id="parent"))
    assert column(log, "parent").count("4") == 3


def test_chinese_names_for_the_ids_of_messages():
    own, post = pl.format("m{}", "id"), pl.format("m{}", pl.col("id") - pl.col("turn"))
    parent = pl.format("m{}", pl.col("id") - 1)
    table = rows().select(
        编号=own,
        原帖编号=pl.when(~IS_POST).then(post),
        上级编号=pl.when(~IS_POST).then(parent),
        用户="user",
        时间="time",
    )
    assert rc.trees(read(table))["depth"].to_list() == [4] * 3


def test_a_user_is_not_taken_for_the_id_of_a_repost():
    table = rows(posts=1).filter(~IS_POST).select("id", "time", original_id="post", user_id="turn")
    assert column(read(table), "user")[1:] == ["1", "2", "3", "4"]


def test_rows_far_down_the_table_show_the_time_and_the_action():
    table = rows(posts=6_000, shares=2).sort("turn")
    op = pl.col("turn").replace_strict({0: "post", 1: "like", 2: "share"})
    log = read(table.select("user", post_id="post", created_at="posted", happened_at="time", op=op))
    assert share_ages(log) == [[120]] * 6_000


@pytest.mark.parametrize(
    "times",
    [
        {"event_date": "%F", "event_time": "%T"},
        {"转发日期": "%Y/%m/%d", "转发时间": "%T"},
        {"inserted_at": "%F %T"},
        {"date": "%F", "occurred": "%F %T"},
    ],
)
def test_the_time_is_found_by_its_values(times):
    moment = pl.from_epoch(pl.col("time") - 3_700)  # Across midnight, so that the date varies too.
    log = read(
        rows().select("post", "user", **{name: moment.dt.strftime(form) for name, form in times.items()})
    )
    assert share_ages(log) == AGES


@pytest.mark.parametrize(
    "times",
    [
        {"delay": 60 * pl.col("turn"), "shared_on": "time"},
        {"published": pl.from_epoch("posted"), "lag_ms": 60_000 * pl.col("turn")},
        {"upload_time": "posted", "event_ts": "time"},
    ],
)
def test_a_date_beside_the_time_dates_the_post(times):
    log = read(rows().select("post", "user", **times))
    assert (share_ages(log), log.start[0]) == (AGES, NINE * 10**6)


def test_a_column_of_actions_may_hold_one_that_is_unknown():
    shares = rows().select("post", "user", "time", 互动方式=word("发布", "分享"))
    others = (shares.head(2).with_columns(互动方式=pl.lit(label)) for label in ("点赞", "收藏"))
    log = read(pl.concat([shares, *others]))
    assert (share_ages(log), log.report.unusable) == (AGES, 2)


def test_codes_for_actions_are_not_all_counted_as_shares():
    with pytest.raises(rc.RipplecastError, match='"behavior_type" holds "0", which is not post, share'):
        read(rows().select("post", "user", "time", behavior_type=pl.col("turn") % 3))


@pytest.mark.parametrize("flag", ["shared", "is_forward", "是否分享"])
def test_a_flag_in_a_log_of_views_marks_the_shares(flag):
    table = rows().filter(~IS_POST).select("post", "user", "time", (pl.col("turn") == 2).alias(flag))
    assert column(read(table), "action").count("view") == 9


@pytest.mark.parametrize("name", ["parent", "from_uid", "invited_by"])
def test_a_row_that_came_from_another_user_is_no_post(name):
    table = rows().filter(~IS_POST | (pl.col("post") > 1))
    log = read(table.select("user", "time", pl.col("parent").alias(name), cascade="post"))
    assert (log.sizes.tolist(), log.posts["unknown"].to_list().count("post time")) == ([5, 5, 5], 1)


@pytest.mark.parametrize(
    "placeholder", [pl.lit("(start)"), pl.lit("0"), pl.col("user"), pl.format("p{}", "post")]
)
def test_a_placeholder_for_no_parent_leaves_the_first_row_the_post(placeholder):
    parent = pl.coalesce(pl.col("parent").cast(pl.String), placeholder.cast(pl.String))
    assert not read(rows(posts=12).select("post", "user", "time", from_uid=parent)).added.any()


def test_a_file_with_one_post_row_and_no_id_is_one_cascade(tmp_path):
    for (post,), table in rows().group_by("post"):
        table.select("user", "time", action=word("post", "share")).write_csv(tmp_path / f"story{post}.csv")
    assert share_ages(rc.read(tmp_path)) == AGES


def test_the_old_posts_of_a_window_without_actions_are_not_taken_as_new():
    # A post every hour, each shared every ten minutes for two days.
    post, turn = np.divmod(np.arange(200 * 288), 288)
    whole = pl.DataFrame({"post": post, "time": NINE + 3_607 * post + 600 * turn})
    window = whole.filter(pl.col("time").is_between(NINE + 3_607 * 60, NINE + 3_607 * 160))
    log = rc.read(window)
    unknown = log.ids.filter(log.posts["unknown"].is_not_null()).cast(int)
    assert set(range(13, 60)) < set(unknown) < set(range(85))
    assert "unknown" not in rc.read(whole).posts
    assert "unknown" not in rc.read(window, first_row="post").posts


def test_two_times_that_cannot_be_compared_are_not_taken_for_one():
    with pytest.raises(rc.RipplecastError, match="several columns could be the time"):
        read_text(
            "cascade,quand,vu\na,04/03/2026 09:00,09/03/2026 10:00\na,04/03/2026 09:05,09/03/2026 10:07"
        )


@pytest.mark.parametrize("name", ["uploaded", "pubdate", "published_on"])
def test_a_table_of_posts_gives_their_time_under_any_word_for_publishing(name):
    posts = rows().filter(IS_POST).select(pl.from_epoch("time").alias(name), video_id="post")
    assert share_ages(read(rows().filter(~IS_POST).select("post", "user", "time"), posts=posts)) == AGES


@pytest.mark.parametrize("posts", [3, 6_000])
def test_a_chosen_original_that_is_empty_on_the_posts_makes_a_table_of_messages(posts):
    original = pl.when(~IS_POST).then(pl.col("id") - pl.col("turn"))
    table = rows(posts, shares=1).sort("turn").select("id", "user", "time", base=original)
    assert share_ages(read(table, columns={"cascade": "base"})) == [[60]] * posts


def test_replies_whose_first_messages_came_before_the_dump_keep_their_threads():
    table = rows(posts=4, shares=1, first_id=40_000_000).filter(~IS_POST | (pl.col("id") > 40_000_002))
    log = read(table.select("id", "user", "time", reply_to=pl.when(~IS_POST).then(pl.col("id") - 1)))
    assert (log.sizes.tolist(), log.added.sum()) == ([2] * 4, 2)


@pytest.mark.parametrize("marked", [{"action": word("post", "share")}, {"from_uid": "parent"}])
@pytest.mark.parametrize(("kept", "layout"), [(True, "events"), (~IS_POST, "messages")])
def test_rows_that_all_name_a_root_are_reposts_unless_some_are_posts(marked, kept, layout):
    ids = {"id": pl.format("e{}", "id"), "root_id": pl.format("p{}", "post")}
    log = read(rows().filter(kept).select("user", "time", **ids, **marked))
    assert (log.report.layout, log.sizes.tolist()) == (layout, [5] * 3)


def test_leaving_out_the_actions_is_not_advised_where_some_are_known():
    with pytest.raises(rc.RipplecastError, match=r"like or comment\.$"):
        read(rows().select("post", "user", "time", type=word("share", "scroll")))
