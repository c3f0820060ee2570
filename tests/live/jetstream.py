"""A stand-in for Jetstream on loopback, which speaks both versions of its protocol."""

import json
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

V1, V2 = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
POST, REPOST, LIKE = (f"app.bsky.feed.{name}" for name in ("post", "repost", "like"))
NSID = V2.removeprefix("/xrpc/")


def did(name):
    return f"did:plc:{name}"


def uri(author, key, collection=POST):
    return f"at://{did(author)}/{collection}/{key}"


def commit(at, user, collection, key, record=None):
    """An event in version 1's form, `at` seconds after 1970. Without a record it is a deletion."""
    body = {"rev": "3l3qo2vutsw2b", "operation": "delete", "collection": collection, "rkey": key}
    if record is not None:
        body |= {"operation": "create", "record": {"$type": collection, **record}, "cid": "bafyrei"}
    return {"did": did(user), "time_us": round(at * 1e6), "kind": "commit", "commit": body}


def post(at, author, key, text="", langs=("en",)):
    return commit(at, author, POST, key, {"text": text, "langs": list(langs)})


def repost(at, user, subject, via=None, collection=REPOST):
    record = {"subject": {"cid": "bafyrei", "uri": subject}} | ({"via": {"uri": via}} if via else {})
    return commit(at, user, collection, f"r{round(at * 1e6)}", record)


def account(at, user, status):
    body = {"active": False, "did": did(user), "seq": 1, "status": status}
    return {"did": did(user), "time_us": round(at * 1e6), "kind": "account", "account": body}


def as_version_2(event, seq):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=event["time_us"])
    seen = f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"
    payload = {"$type": f"{NSID}#{event['kind']}", "seq": seq, "did": event["did"], "time": seen}
    payload |= {"witnessedAt": seen} | (event.get("commit") or {"account": event["account"]})
    return {"$type": "message", "payload": payload}


class StandIn:
    """Serves `events`, which may grow, from a time cursor. Those before `floor` are out of its reach."""

    def __init__(self, events=(), versions=(V1, V2)):
        self.events, self.versions = list(events), versions
        self.floor, self.requests = 0, []
        self.drop_after = []
        """For each coming connection, after how many events it fails."""
        self._closing = threading.Event()

    def __enter__(self):
        self._server = serve(self._stream, "127.0.0.1", 0, process_request=self._admit, ping_interval=None)
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._thread.join()

    def _admit(self, connection, request):
        url = urlsplit(request.path)
        self.requests.append((url.path, parse_qs(url.query)))
        if url.path not in self.versions:
            return connection.respond(404, "404 page not found")
        if url.path == V2 and "wanted" in url.query:
            return connection.respond(400, '{"error": "InvalidRequest"}')
        return None

    def _stream(self, connection):
        url = urlsplit(connection.request.path)
        with suppress(ConnectionClosed, OSError):
            self.send(connection, url.path == V2, parse_qs(url.query))

    def send(self, connection, second, query):
        cursor, wanted = int(query["cursor"][0]), query["collections" if second else "wantedCollections"]
        assert cursor >= 10**15
        if second and cursor < self.floor:
            info = {"$type": f"{NSID}#info", "name": "OutdatedCursor"}
            connection.send(json.dumps({"$type": "message", "payload": info}))
        seq, left = 0, self.drop_after.pop(0) if self.drop_after else -1
        while not self._closing.is_set() and connection.close_code is None:
            if seq == len(self.events):
                time.sleep(0.005)
                continue
            event, seq = self.events[seq], seq + 1
            collection = event.get("commit", {}).get("collection")
            if event["time_us"] < max(cursor, self.floor) or collection not in (None, *wanted):
                continue
            if (left := left - 1) == -1:
                if second:
                    connection.send('{"$type": "error", "error": "ConsumerTooSlow"}')
                else:
                    connection.socket.shutdown(socket.SHUT_RDWR)
                return
            connection.send(json.dumps(as_version_2(event, seq) if second else event))
