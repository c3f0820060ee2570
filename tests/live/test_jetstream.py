"""Following Jetstream. Every connection goes to the stand-in on loopback."""

import json
import os
import signal
import threading
import time

import pytest
from polars.testing import assert_frame_equal

import ripplecast as rc
from ripplecast._core.durations import HOUR
from ripplecast.io.write import flatten
from ripplecast.live.feeds import jetstream
from ripplecast.live.feeds.jetstream import Jetstream
from ripplecast.store import erasure
from ripplecast.store.catalogue import CATALOGUE, EVENTS, StoreError
from tests.live.feeds import part, shares
from tests.live.jetstream import LIKE, POST, REPOST, V1, V2, StandIn, account, commit, did, post, repost, uri

T = int(time.time() - HOUR)
A, B = uri("ann", "a"), uri("bob", "b")
EVENTS_SENT = [
    post(T, "ann", "a", "First words", ["en-GB"]),
    post(T + 1, "bob", "b", "二番目", ["ja", "de"]),
    *(
        repost(T + 2 + k // 2, f"u{k}", (A, B)[k % 2], k > 1 and uri(f"u{k - 2}", "r", REPOST))
        for k in range(20)
    ),
    repost(T + 20, "fan", A, collection=LIKE),
    repost(T + 21, "last", A),
]
versions = pytest.mark.parametrize("path", [V1, V2], ids=["v1", "v2"])


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(jetstream, "_LINGER", 0.02)
    monkeypatch.setattr(jetstream, "_FIRST_DELAY", 0.01)


def drain(server, store, path="", **options):
    """Follow until the server's last event is stored."""
    stop, end = threading.Event(), server.events[-1]["time_us"]
    timer = threading.Timer(20, stop.set)
    timer.start()
    try:
        for _ in Jetstream(server.address + path, **options).follow(store, stop):
            if store.setting("jetstream cursor") == end:
                stop.set()
    finally:
        timer.cancel()
    assert store.setting("jetstream cursor") == end


def as_file(events):
    return flatten(rc.read("\n".join(map(json.dumps, events)).encode()))


@versions
def test_failing_connections_lose_and_double_nothing(store, path):
    with StandIn(EVENTS_SENT) as server:
        server.drop_after = [0, 3, 9, 1, 14]
        drain(server, store, path)
    assert_frame_equal(flatten(rc.read(store.path)), as_file(EVENTS_SENT))
    assert (store.ends()[EVENTS], store.gaps()) == (23, [])
    assert rc.read(store.path).posts["link"][0] == f"https://bsky.app/profile/{did('ann')}/post/a"
    query = server.requests[0][1]
    assert abs(int(query.pop("cursor")[0]) / 1e6 - (time.time() - 6 * HOUR)) < 60
    assert query == (
        {"wantedCollections": [POST, REPOST]}
        if path == V1
        else {"kinds": ["commit", "account"], "collections": [POST, REPOST]}
    )


def test_without_a_path_it_finds_the_servers_version(store):
    with StandIn(EVENTS_SENT, versions=[V1]) as server:
        drain(server, store, measure="likes")
    assert [path for path, _ in server.requests] == [V2, V1]
    assert rc.read(store.path, measure="likes").counts.latest().tolist() == [1, 0]


def test_the_address_that_bluesky_stands_for():
    assert Jetstream("bluesky").url(1_772_586_000_000_000) == (
        f"wss://jetstream2.us-east.bsky.network{V2}?kinds=commit&kinds=account"
        f"&collections={POST}&collections={REPOST}&cursor=1772586000000000"
    )


def test_the_cursor_moves_only_with_the_events(store, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    with StandIn(EVENTS_SENT) as server:
        with monkeypatch.context() as patch:
            patch.setattr(store, "_stage", full)
            with pytest.raises(StoreError):
                drain(server, store)
        assert store.setting("jetstream cursor") is None
        drain(server, store)
    assert store.ends()[EVENTS] == 23


@versions
def test_a_cursor_that_is_too_old_is_a_gap(store, path):
    with StandIn(EVENTS_SENT) as server:
        drain(server, store, path)
        server.events += [repost(T + 600, "lost", A), repost(T + 1200, "kept", A)]
        server.floor = (T + 900) * 10**6
        drain(server, store, path)
    ((_, first, end, _),) = store.gaps()
    assert (first, end) == ((T + 21) * 10**6, (T + 1200) * 10**6)


@pytest.mark.parametrize(
    ("options", "kept"),
    [({"languages": ["EN"]}, A), ({"languages": ["de", "fr"]}, B), ({"accounts": [did("bob")]}, B)],
)
def test_a_filter_keeps_posts_with_all_their_reposts_across_a_restart(store, options, kept):
    with StandIn(EVENTS_SENT[:16]) as server:
        drain(server, store, **options)
        server.events = EVENTS_SENT
        drain(server, store, **options)
    log = rc.read(store.path)
    assert (log.ids.to_list(), log.sizes.tolist()) == ([kept], [12 if kept == A else 11])


@versions
@pytest.mark.parametrize("deletion", [commit(T + 30, "ann", POST, "a"), account(T + 30, "ann", "deleted")])
def test_deleted_text_leaves_the_store(store, path, deletion):
    with StandIn(EVENTS_SENT) as server:
        drain(server, store, path)
        row = {"cascade": A, "title": "First words"}
        store.execute("INSERT INTO marks (cascade, title, note) VALUES (?, ?, 'Why?')", *row.values())
        store.execute("INSERT INTO alerts (cascade, body) VALUES (?, ?)", A, json.dumps(row))
        store.execute("INSERT INTO days (day, list) VALUES ('today', ?)", json.dumps({"rows": [row]}))
        server.events += [deletion, commit(T + 31, "bob", POST, "never seen")]
        drain(server, store, path)
    assert set(erasure.erase(store)) == {A}
    log = rc.read(store.path)
    assert (log.posts["title"].to_list(), log.sizes.tolist()) == ([None, "二番目"], [12, 11])
    assert "First words" not in [
        title for rows in store.frames(EVENTS) for title in rows.get_column("title", default=[])
    ]
    assert b"First words" not in (store.path / CATALOGUE).read_bytes()
    assert store.query("SELECT note FROM marks") == [("Why?",)]
    assert store.query("SELECT * FROM deletions") == []


def test_a_deleted_post_without_text_loses_its_link(store):
    with StandIn([post(T, "ann", "a"), repost(T + 1, "bob", A), commit(T + 2, "ann", POST, "a")]) as server:
        drain(server, store, V1)
    erasure.erase(store)
    assert not any(rows["link"].count() for rows in store.frames(EVENTS) if "link" in rows)


def test_the_command_says_how_the_disk_is_bounded_and_ends_on_a_signal(cli, store):
    def end_when_stored():
        deadline = time.monotonic() + 120
        while store.ends()[EVENTS] < 23 and time.monotonic() < deadline:
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGTERM)

    with StandIn(EVENTS_SENT) as server:
        threading.Thread(target=end_when_stored).start()
        run = cli("ingest", server.address + V1, "--store", store.path)
    assert run.code == 0
    assert "deleted 2d after" in run.err.splitlines()[0]
    assert "Stored 23 events" in run.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "holds other events"),
        (["--language", "english"], "not a language code"),
        (["--account", "ann.bsky.social"], "not a DID"),
        (["--measure", "views"], "Choose from shares, likes"),
    ],
)
def test_a_feed_that_cannot_be_followed_is_refused_before_it_connects(cli, store, options, cause):
    store.append([part(shares("own", 2))])
    with StandIn() as server:
        assert cause in cli("ingest", server.address, "--store", store.path, *options).err
    assert not server.requests
