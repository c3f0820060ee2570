"""The rules of assembling, one row at a time."""

from collections import defaultdict


def _last_if_none(value):
    return (value is None, value or "")


def assemble(rows):
    """{cascade: [(age, action, user, parent, degree)]} for dicts with whole seconds as `time`."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["cascade"]].append(row)
    return {cascade: _cascade(own) for cascade, own in grouped.items()}


def _cascade(rows):
    posts = [row["time"] for row in rows if row["action"] == "post"]
    start = min(posts or [row["time"] for row in rows])

    def key(row):
        parent = None if row["parent"] == row["user"] else row["parent"]
        degree = -1 if row["degree"] is None else row["degree"]
        turn = ["post", "view", "share"].index(row["action"])
        return (
            row["time"],
            turn,
            _last_if_none(row["user"]),
            _last_if_none(parent),
            -degree,
            _last_if_none(row["parent"]),
        )

    events, seen = [], set()
    for row in sorted(rows, key=key):
        identity = (row["time"], row["action"], row["user"])
        repeated = row["user"] is not None and identity in seen
        seen.add(identity)
        if row["time"] >= start and not repeated and not (row["action"] == "post" and events):
            events.append((row["time"] - start, row["action"], row["user"], row["parent"], row["degree"]))
    if not posts:
        _, _, user, parent, _ = events[0]
        events.insert(0, (0, "post", None if user in (None, parent) else parent, None, None))
    return events
