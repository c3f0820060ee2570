"""Two invented cascades, as many tools export them and as people tabulate them."""

import json
import shutil

import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.parsing.actions import action_of
from ripplecast.io.write import flatten
from tests.io.logs import NINE, SAMPLES, column, read_text

SHAPES = SAMPLES / "shapes"
# In seconds from nine o'clock. One user shares both posts.
POSTS, SHARES = [0, 125], [[60, 240, 420, 900, 3_000], [155, 725]]
USERS = [0, 1, 2, 3, 0, 5, 6]
DEGREES = [310, 17, 95, 1_400, 310, 60, 220]
# What each file tells beyond the times of the shares.
KNOWN = {
    "account_created.csv": "start users",
    "amplitude.jsonl": "users",
    "announces.jsonl": "users",
    "apify_x.json": "start users degrees",
    "author_followers_too.csv": "start users degrees",
    "authors_followers.csv": "start users degrees",
    "bluesky_feed.json": "start users",
    "bot_api.jsonl": "start users",
    "brandwatch.csv": "start users degrees",
    "bsky_reposts.jsonl": "",
    "cascade_node.csv": "start users parents",
    "communalytic.csv": "start users degrees",
    "crowdtangle.csv": "start users degrees",
    "crowdtangle_api.json": "start users",
    "db_and_event_time.csv": "start users",
    "deskdrop.csv": "start users",
    "digg.csv": "start users",
    "discord.jsonl": "start users parents",
    "event_name_only.csv": "start users",
    "expiry.csv": "start users",
    "export_time_first.csv": "start users",
    "fakenewsnet.json": "start users degrees",
    "file_for_each_post": "start users degrees",
    "ga4_bigquery.jsonl": "users",
    "gab.jsonl": "start users",
    "hoaxy.csv": "start users parents",
    "joined_with_posts.csv": "start users",
    "keyed_by_post.json": "start users",
    "link_shares.csv": "start users",
    "linkedin.csv": "",
    "ma_weibo.json": "start users parents degrees",
    "merged_by_pandas.csv": "start users",
    "mixed_references.csv": "start users",
    "mixpanel.jsonl": "start users",
    "mongo.jsonl": "start users",
    "nodexl.csv": "start users",
    "nostr.jsonl": "start users",
    "original_by_address.csv": "start users",
    "original_by_address_and_own_id.csv": "start users",
    "pheme": "start users degrees",
    "post_type_share.csv": "start users",
    "posthog.jsonl": "start users",
    "posts_and_shares": "start users",
    "pyrogram.jsonl": "start users",
    "recsys.csv": "start users degrees",
    "reddit_crossposts.jsonl": "start users",
    "reddit_links.jsonl": "start users",
    "retweet_id_is_own.csv": "start users",
    "retweeted_id_only_shares.csv": "users",
    "root_from_direct.csv": "start users parents",
    "root_from_float.csv": "start users parents",
    "root_user.csv": "start users parents",
    "rt_flag_and_source.csv": "start users",
    "segment.jsonl": "start users",
    "segment_warehouse.csv": "users",
    "self_root.csv": "start users",
    "sender_receiver.csv": "users parents",
    "sensors.jsonl": "users",
    "share_codes.csv": "users parents",
    "shared_post_id.csv": "start users",
    "shares_and_likes": "users",
    "snowplow.csv": "users",
    "socialsim.jsonl": "start users parents",
    "source_target.csv": "users parents",
    "taobao.csv": "start users",
    "telegram_table.csv": "start users",
    "telethon.jsonl": "start users",
    "threads.jsonl": "start users",
    "tumblr_notes.jsonl": "start users parents",
    "tumblr_posts.json": "start users parents",
    "twarc_json2csv.csv": "start users degrees",
    "twscrape.jsonl": "start users degrees",
    "vk_posts.jsonl": "start users parents",
    "vk_reposts.json": "start users parents",
    "vk_wall.json": "start users parents",
    "vosoughi.csv": "start degrees",
    "weibo_reposts_zh.csv": "start users parents degrees",
    "wide_x.jsonl": "start users",
    "youtube_comments.csv": "users parents",
    "zeeschuimer.jsonl": "start users degrees",
    "zh_events.csv": "start users",
}
REFUSED = {
    "crawl_time_varies.csv": "several columns could be the time",
    "digg_bare.csv": "has no header",
    "higgs.txt": "has no header",
    "retweet_of_user.csv": "A share must name its original",
    "retweeted_id_is_user.csv": "no column is seen to name their original",
    "social_feed_manager.csv": "no column is seen to name their original",
    "telegram_desktop.json": "no column is seen to name their original",
    "vk_pandas.csv": "no column is seen to name their original",
}


def seconds(log, action):
    """Each post's times of one action."""
    rows = flatten(log).filter(pl.col("action") == action).sort("time")
    return sorted((post["time"].dt.epoch("s") - NINE).to_list() for post in rows.partition_by("cascade"))


def test_every_file_is_covered():
    assert {path.name for path in SHAPES.iterdir()} == {*KNOWN, *REFUSED, "ga4.csv", "hn.jsonl"}


@pytest.mark.parametrize("name", KNOWN)
def test_each_shape_gives_the_same_cascades(name):
    log, known = rc.read(SHAPES / name), KNOWN[name].split()
    shares = flatten(log).filter(pl.col("action") == "share").sort("time")
    assert seconds(log, "share") == SHARES
    if "start" in known:
        assert (sorted(log.start // 10**6 - NINE), "unknown" in log.posts) == (POSTS, False)
    else:
        assert log.posts["unknown"].to_list() == ["post time"] * 2
    if "users" in known:
        users = shares["user"].to_list()
        assert list(map(users.index, users)) == USERS
    assert (log.parent is not None and sorted(rc.trees(log)["depth"]) == [2, 3]) == ("parents" in known)
    degrees = shares.get_column("degree", default=pl.Series()).drop_nulls().to_list()
    assert degrees == (DEGREES if "degrees" in known else [])


@pytest.mark.parametrize("name", REFUSED)
def test_a_shape_that_cannot_be_read_is_refused_with_the_cause(name):
    with pytest.raises(rc.RipplecastError, match=REFUSED[name]):
        rc.read(SHAPES / name)


def test_a_log_that_only_its_values_show_is_found_beside_its_users(tmp_path):
    shutil.copy(SHAPES / "segment_warehouse.csv", tmp_path)
    (tmp_path / "users.csv").write_text("user_id,followers\nahe,310")
    log = rc.read(tmp_path)
    assert (seconds(log, "share"), column(log, "degree").count(310)) == (SHARES, 2)


def test_a_trackers_views_are_kept_and_its_other_events_set_aside():
    log = rc.read(SHAPES / "ga4.csv")
    assert (seconds(log, "share"), column(log, "action").count("view"), log.report.unusable) == (
        SHARES,
        9,
        18,
    )


def test_items_that_call_themselves_comments_are_counted_as_such():
    log = rc.read(SHAPES / "hn.jsonl")
    assert (log.measure, seconds(log, "comment")) == ("comments", SHARES)


@pytest.mark.parametrize(
    ("action", "labels"),
    [
        (
            "share",
            ["Article Shared", "share_post", "postShared", "share_button_clicked", "ｒｅｔｗｅｅｔｅｄ"],
        ),
        ("post", ["Post Created", "CONTENT CREATED", "article_published"]),
        ("comment", ["COMMENT CREATED", "replied_to"]),
        ("view", ["page_view", "link_click"]),
        (
            None,
            ["Share Cancelled", "share_failed", "Post Deleted", "Comment Liked", "Account Created", "video"],
        ),
    ],
)
def test_a_trackers_name_for_an_event_is_read_word_by_word(action, labels):
    assert [action_of(label) for label in labels] == [action] * len(labels)


def test_the_steps_of_one_share_are_not_counted_as_two():
    with pytest.raises(rc.RipplecastError, match="count one share twice"):
        read_text("post_id,user,event,time\np,a,post,0\np,b,share_clicked,5\np,b,share_completed,9")


def test_messages_that_each_chat_numbers_for_itself_are_not_merged():
    text = "chat_id,message_id,time\n" + "\n".join(f"{row % 3},{row // 3},{NINE + row}" for row in range(9))
    with pytest.raises(rc.RipplecastError, match="numbers its messages for itself"):
        read_text(text)
    assert read_text(text, columns={"cascade": "message_id"}).sizes.tolist() == [3, 3, 3]


def test_a_quote_under_a_column_for_retweets_and_quotes_is_a_post_of_its_own():
    rows = "1,original,,a,0\n2,retweet,1,b,5\n3,quote,1,c,0"
    assert read_text(f"id,tweet_type,retweet_or_quote_id,user,time\n{rows}").sizes.tolist() == [2, 1]


def test_a_list_of_posts_with_a_few_common_links_holds_totals():
    rows = (
        f"p{row},u{row},https://news.example/{max(row, 1)},2026-03-04 09:0{row},{row}" for row in range(9)
    )
    log = read_text("\n".join(["post_id,author,link,post_time,shares", *rows]), read_at="2026-03-05")
    assert (log.report.layout, len(log)) == ("totals", 9)


def test_a_few_crossposts_do_not_join_the_threads_of_a_dump(tmp_path):
    posts = [{"id": f"p{row}", "author": "op", "created_utc": NINE, "title": "Hello"} for row in range(5)]
    posts[1]["crosspost_parent"] = "t3_p0"
    comments = [
        {"id": f"k{row}", "link_id": f"t3_p{row}", "author": "a", "created_utc": NINE + 60}
        for row in range(5)
    ]
    for name, records in (("RS.jsonl", posts), ("RC.jsonl", comments)):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    assert rc.read(tmp_path).age.tolist() == [0, 60] * 5
