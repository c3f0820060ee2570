"""One invented cascade, in the shapes of the exports that real tools write."""

import json

import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.options import Reading
from ripplecast.io.read import typed_batches
from ripplecast.io.write import flatten
from tests.io.logs import NINE, SAMPLES, column, read_text

EXPORTS = SAMPLES / "exports"
DEGREES = [52000, 310, 95, 1400, 60, 220]
# The depth of the tree where parents are named, and whether there are degrees.
EXPECTED = {
    "academictwitter.csv": (None, True),
    "fourcat_weibo.csv": (3, False),
    "mastodon.json": (None, True),
    "mediacrawler_comments.csv": (3, False),
    "misskey.json": (None, False),
    "oasis_posts.csv": (None, False),
    "rtweet.csv": (None, True),
    "snscrape.jsonl": (None, True),
    "twint.csv": (None, False),
    "twitwi.csv": (None, True),
    "weibo_api.json": (3, True),
    "weiboscope.csv": (None, False),
    "x_information_operations.csv": (None, True),
}


def json_lines(*records):
    return "\n".join(map(json.dumps, records))


def tweet_id(seconds):
    return (seconds * 1000 - 1_288_834_974_657 << 22) + 7


@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_gives_the_same_cascade(name):
    depth, has_degrees = EXPECTED[name]
    log = rc.read(EXPORTS / name)
    assert (log.start.tolist(), log.age.tolist()) == ([NINE * 10**6], [0, 60, 240, 420, 900, 3000])
    assert (None if log.degree is None else log.degree.tolist()) == (DEGREES if has_degrees else None)
    assert (None if log.parent is None else rc.trees(log)["depth"][0]) == depth
    assert len(set(log.user[1:])) == 5
    assert "unknown" not in log.posts
    assert not log.report.set_aside


@pytest.mark.parametrize("name", ["fourcat_x.csv", "tcat.csv"])
def test_retweets_that_name_no_original_are_refused(name):
    with pytest.raises(rc.RipplecastError, match=r"holds reposts, but no column .* their original"):
        rc.read(EXPORTS / name)


def test_a_table_in_memory_may_be_nested():
    path = EXPORTS / "snscrape.jsonl"
    assert flatten(rc.read(pl.read_ndjson(path))).equals(flatten(rc.read(path)))


def test_the_text_of_a_mastodon_post_is_plain():
    assert rc.read(EXPORTS / "mastodon.json").posts["title"].to_list() == ["Bridge closed & dark"]


@pytest.mark.parametrize(
    "name", ["weibo_spider.jsonl", "bluesky_jetstream.jsonl", "wechat_h5.tsv", "exports/twitwi.csv"]
)
def test_rows_that_are_typed_one_by_one_give_the_whole_log(name):
    lines = (SAMPLES / name).read_bytes().splitlines(keepends=True)
    header = b"" if name.endswith("jsonl") else lines.pop(0)
    rows = [batch for line in lines[::-1] for batch in typed_batches(header + line, Reading())]
    shown = ["cascade", "user", "parent", "action", "time"]
    whole = flatten(rc.read(SAMPLES / name, timezone=None)).select(
        pl.selectors.by_name(shown, require_all=False)
    )
    assert flatten(assemble(rows)).select(whole.columns).rows() == whole.rows()


@pytest.mark.parametrize(
    "text",
    [
        "id,copy_of,user,time\n1001,,a,0\n1002,1001,b,5\n1003,1002,c,9",
        "msg_id,src,user,time\nm1,,a,0\nm2,m1,b,5\nm3,m2,c,9",
        "id,parent_id,user,time\n0,,a,0\n1,0,b,5\n2,1,c,9",
        "post_id,id,parent_id,user,time\np,1,,a,0\np,2,1,b,5\np,3,2,c,9",
        "id,thread_id,parent,author,time\nt3_p,p,,a,0\nk,p,t3_p,b,5\nl,p,t1_k,c,9",
        "post_id,user,came_via,time\np,a,,0\np,b,a,5\np,c,b,9",
    ],
)
def test_a_column_that_names_other_rows_links_them(text):
    log = read_text(text)
    assert (len(log), column(log, "parent")) == (1, [None, "a", "b"])


def test_a_repost_id_that_is_the_reposts_own_names_no_original():
    log = read_text("post_id,repost_id,user,time\np,r1,a,0\np,r2,b,5\np,r3,c,9")
    assert (log.ids.to_list(), log.age.tolist()) == (["p"], [0, 5, 9])


def test_replies_and_quotes_are_posts_of_their_own():
    rows = "1,,,a,0\n2,retweeted,1,b,5\n3,quoted,1,c,0\n4,replied_to,1,d,0"
    assert read_text(f"tweet_id,sourcetweet_type,sourcetweet_id,user,time\n{rows}").sizes.tolist() == [
        2,
        1,
        1,
    ]


@pytest.mark.parametrize(
    "cell", ["[{'type': 'retweeted', 'id': '1'}]", "[<ReferencedTweet id=1 type=retweeted]"]
)
def test_references_that_pandas_saved_as_text_name_the_original(cell):
    rows = f'1,,a,0\n2,"{cell}",b,5\n3,"{cell.replace("retweeted", "quoted")}",c,0'
    assert read_text(f"id,referenced_tweets,author_id,time\n{rows}").sizes.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("header", "sizes"), [("thread_id,post_id,user,time", [3]), ("微博ID,评论ID,用户,时间", [4])]
)
def test_the_rows_of_a_thread_have_ids_of_their_own(header, sizes):
    rows = (f"t,k{row},u{row},{NINE + row}" for row in range(3))
    assert read_text("\n".join([header, *rows])).sizes.tolist() == sizes


def test_messages_may_be_the_nodes_of_a_thread():
    log = read_text("id,root_id,parent_id,user,time\n7,,,a,0\n8,7,7,b,5\n9,7,8,a,9", messages=True)
    assert (column(log, "user"), column(log, "parent")) == (["7", "8", "9"], [None, "7", "8"])


def test_a_post_may_hold_the_list_of_its_reposts():
    reposts = [{"user": {"id": "b"}, "time": NINE + 5}, {"user": {"id": "c"}, "time": NINE + 9}]
    posts = [{"post_id": "p", "created_at": NINE, "reposts": reposts}, {"post_id": "q", "created_at": NINE}]
    log = read_text(json_lines(*posts))
    assert (log.age.tolist(), column(log, "user")) == ([0, 5, 9, 0], [None, "b", "c", None])


def test_reddit_submissions_describe_the_comments_beside_them(tmp_path):
    post = {"id": "abc", "author": "op", "created_utc": NINE, "title": "Hello", "num_comments": 1}
    comment = {"id": "k", "link_id": "t3_abc", "parent_id": "t3_abc", "author": "a", "created_utc": NINE + 60}
    (tmp_path / "RS.jsonl").write_text(json_lines(post))
    (tmp_path / "RC.jsonl").write_text(json_lines(comment))
    log = rc.read(tmp_path)
    assert (log.age.tolist(), log.posts["title"].to_list()) == ([0, 60], ["Hello"])


def test_a_stream_of_tweets_may_hold_notices_and_fields_of_changing_shape():
    post = {"id": 1, "created_at": NINE, "user": {"id": 1}, "geo": []}
    retweet = {"id": 2, "created_at": NINE + 5, "user": {"id": 2}, "geo": {"x": 1}, "retweeted_status": post}
    assert read_text(json_lines({"limit": {"track": 5}}, post, retweet)).age.tolist() == [0, 5]


def test_x_pages_may_be_longer_than_any_sample():
    retweet = {"author_id": "1", "text": "x" * 3_000, "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    pages = [
        {"data": [retweet | {"id": str(row), "created_at": NINE + row} for row in range(first, first + 200)]}
        for first in (2, 202)
    ]
    assert read_text(json_lines(*pages)).counts.latest().tolist() == [400]


@pytest.mark.parametrize("fields", [{"username": "u"}, {"owner_id": "1", "member_count": 3}])
def test_the_users_and_lists_of_x_are_no_log(fields):
    items = [
        {"id": str(row), "name": "n", "created_at": "2011-01-01T00:00:00Z", **fields} for row in range(3)
    ]
    with pytest.raises(rc.RipplecastError, match='no "cascade" column'):
        read_text(json_lines({"data": items, "meta": {"result_count": 3}}))


def test_the_time_in_an_id_follows_the_zone_in_which_the_other_times_were_read():
    rows = f"{tweet_id(NINE + 60)},{tweet_id(NINE)},a,2026-03-04 09:01:00"
    assert read_text(f"id,retweeted_id,user,time\n{rows}").age.tolist() == [0, 60]


def test_ids_that_hold_no_time_give_none():
    log = read_text(f"id,retweeted_id,user,time\n{9**19},{9**19 - 8**15},a,{NINE}")
    assert log.posts["unknown"].to_list() == ["post time"]


def test_the_text_of_a_deleted_post_or_account_is_dropped_and_its_counts_are_kept():
    lines = (SAMPLES / "bluesky_jetstream.jsonl").read_text()
    commit = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "p0"}
    assert read_text(lines).posts["title"].to_list() == ["hello"]
    for event in ({"commit": commit}, {"account": {"active": False, "status": "deleted"}}):
        log = read_text(lines + json_lines({"did": "did:plc:example0", "time_us": NINE * 10**6, **event}))
        assert (log.posts.select("title", "link").rows(), log.sizes.tolist()) == ([(None, None)], [6])


def test_bluesky_likes_are_read_where_they_are_the_measure():
    assert rc.read(SAMPLES / "bluesky_jetstream.jsonl", measure="likes").counts.latest().tolist() == [1]
