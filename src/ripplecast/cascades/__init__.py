"""The one data type, the cut-offs at which it is looked at, and its counts."""

from ripplecast.cascades.clock import Clock
from ripplecast.cascades.counts import Counts, Values, first_after
from ripplecast.cascades.cutoffs import Cutoffs, offsets_of, to_microseconds
from ripplecast.cascades.log import Cascades
from ripplecast.cascades.schema import (
    ACTION,
    ACTIONS,
    COMMENT,
    COUNTER_PREFIX,
    ID_COLUMNS,
    LABELS,
    LIKE,
    MEASURES,
    POST,
    READING,
    SHARE,
    UNKNOWN,
    VIEW,
    counter_column,
)

__all__ = [
    "ACTION",
    "ACTIONS",
    "COMMENT",
    "COUNTER_PREFIX",
    "ID_COLUMNS",
    "LABELS",
    "LIKE",
    "MEASURES",
    "POST",
    "READING",
    "SHARE",
    "UNKNOWN",
    "VIEW",
    "Cascades",
    "Clock",
    "Counts",
    "Cutoffs",
    "Values",
    "counter_column",
    "first_after",
    "offsets_of",
    "to_microseconds",
]
