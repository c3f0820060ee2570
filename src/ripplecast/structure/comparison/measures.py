"""The measures that are compared: how each is averaged, named and worded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ripplecast._core.messages import Message
from ripplecast.structure.trees.tables import speed_columns


@dataclass(frozen=True)
class Measure:
    """A column of `trees`."""

    column: str
    name: Message
    claim: Message
    """What a group does that has more of it, or for a time, less."""
    geometric: bool = False
    """Whether it is averaged in logarithms, since it spans many factors of ten."""
    is_time: bool = False

    def scaled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Values as they are averaged. A time under a second counts as one."""
        return np.log(np.maximum(values, 1)) if self.geometric else values

    def unscaled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.exp(values) if self.geometric else values

    def amount(self, value: float) -> Message | str:
        if self.is_time:
            return Message("a_duration", "{seconds:duration}", seconds=value)
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def measures(to_depth: int, to_users: int) -> list[Measure]:
    by_depth, by_users = speed_columns(to_depth, to_users)
    return [
        Measure(
            "size", Message("measure_size", "size"), Message("grows_larger", "grows larger"), geometric=True
        ),
        Measure("depth", Message("measure_depth", "depth"), Message("spreads_deeper", "spreads deeper")),
        Measure(
            "breadth",
            Message("measure_breadth", "breadth"),
            Message("spreads_wider", "spreads wider"),
            geometric=True,
        ),
        Measure(
            "structural_virality",
            Message("measure_virality", "structural virality"),
            Message("spreads_more_virally", "spreads more virally"),
        ),
        Measure(
            by_depth,
            Message("measure_to_depth", "time to depth {depth}", depth=to_depth),
            Message("deepens_sooner", "goes deep sooner"),
            geometric=True,
            is_time=True,
        ),
        Measure(
            by_users,
            Message("measure_to_users", "time to {users} users", users=to_users),
            Message("grows_sooner", "grows faster"),
            geometric=True,
            is_time=True,
        ),
    ]
