"""The names and codes of a log's actions, measures and columns."""

import polars as pl

from ripplecast._core.errors import RipplecastError

POST, SHARE, VIEW, LIKE, COMMENT, READING = range(6)
ACTIONS = ("post", "share", "view", "like", "comment", "reading")
ACTION = pl.Enum(ACTIONS)
ID_COLUMNS = ("cascade", "user", "parent")
MEASURES = {"shares": SHARE, "views": VIEW, "likes": LIKE, "comments": COMMENT}
UNKNOWN = -1
LABELS = ("channel", "parent_channel", "gender", "age", "region")
COUNTER_PREFIX = "total."


def counter_column(name: str) -> str:
    """A counter's column in a table. The prefix keeps a user's own name apart from ours."""
    return name if name in MEASURES else COUNTER_PREFIX + name


def check_measure(measure: str, measures: list[str]) -> str:
    if measure not in measures:
        raise RipplecastError(
            "no_such_measure",
            'The log does not count "{measure}". Choose {@measure} from {measures}.',
            measure=measure,
            measures=measures,
        )
    return measure
