"""What only a whole store shows, so that a few of its posts can be assembled as the whole would be."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ripplecast._core.durations import HOUR, MICROSECONDS, MINUTE
from ripplecast._core.messages import Message
from ripplecast.cascades import ACTIONS, POST, READING, SHARE, Cascades
from ripplecast.io.assembly.assemble import assemble
from ripplecast.io.parsing.columns import INCREASE, LINK_COLUMNS, POST_PREFIX, counter_of, squash
from ripplecast.io.parsing.events import type_of
from ripplecast.live.tracking.summary import Times, actions_of

# Every time zone's offset is a multiple of a quarter of an hour.
_CLOCK_STEP, _AGE_STEP = round(15 * MINUTE * MICROSECONDS), round(HOUR * MICROSECONDS)


class Contents:
    """The kinds of row that a store holds."""

    def __init__(self) -> None:
        self.simulated = False
        self.linked = False
        """Whether rows name their parents by message or by name, which only other rows resolve."""
        self.columns: set[str] = set()
        """The names of the columns that hold a value, as `squash` spells them."""
        self._actions: set[int] = set()
        self._largest: dict[str, float] = {}
        self._on_grid: tuple[bool, bool] | None = None
        """Whether all counted times so far lie on a grid of the clock, and on one of the post's age."""
        self.example = self._example()
        """A log of one post, with the store's measures, counters and caps."""

    @property
    def maybe_coarse(self) -> bool:
        """Whether all events or increases lie on a coarse grid. They can then be read only as a whole."""
        return any(self._on_grid or ())

    @property
    def exact(self) -> bool:
        """Whether its times are known not to be coarse, whatever comes."""
        return self._on_grid == (False, False)

    @property
    def has_readings(self) -> bool:
        return bool(self._largest) or "reported" in self.columns

    def _example(self) -> Cascades:
        actions = [POST, *sorted(self._actions - {POST, READING}), *([READING] if self._largest else [])]
        rows = pl.DataFrame(
            {"cascade": "", "time": range(len(actions)), "action": [ACTIONS[k] for k in actions]}
        )
        rows = rows.cast({name: type_of(name) for name in rows.columns})
        return assemble(rows.with_columns(pl.lit(top).alias(name) for name, top in self._largest.items()))

    def add(self, rows: pl.DataFrame) -> None:
        """Take in typed rows, or a table of posts."""
        filled = [column.name for column in rows if column.count()]
        self.columns |= {squash(name.removeprefix(POST_PREFIX)) for name in filled}
        self.simulated |= "simulated" in filled and bool(rows["simulated"].any())
        if "time" not in rows:
            return
        self.linked |= not set(filled).isdisjoint(LINK_COLUMNS)
        before = set(self._actions), dict(self._largest)
        action = actions_of(rows)
        found = set(np.flatnonzero(np.bincount(action)).tolist())
        if SHARE in found - self._actions and "action" in rows and not (rows["action"] == "share").any():
            # A post's one row without an action is the post itself.
            found -= {SHARE} if rows["cascade"].filter(action == SHARE).is_unique().all() else set()
        self._actions |= found
        for name in filter(counter_of, filled):
            if len(values := rows[name].filter(action == READING).drop_nulls()):
                self._largest[name] = max(self._largest.get(name, 0.0), values.to_numpy().max())
        if before != (self._actions, self._largest):
            self.example = self._example()

    def add_times(self, rows: pl.DataFrame, starts: Times) -> None:
        """Take in typed rows with the time of each one's post."""
        action, time = actions_of(rows), rows["time"].to_physical().to_numpy()
        counted = (action != POST) & (action != READING) & (time != starts)
        if INCREASE in rows:
            counted |= rows[INCREASE].fill_null(False).to_numpy()
        if counted.any():
            by_clock, by_age = self._on_grid or (True, True)
            self._on_grid = (
                by_clock and not (time[counted] % _CLOCK_STEP).any(),
                by_age and not ((time - starts)[counted] % _AGE_STEP).any(),
            )

    def lacking(self, measure: str, features: tuple[str, ...]) -> Iterator[Message]:
        """What is asked for, but is not in a store that holds other things of its kind."""
        measures = self.example.measures
        if measures and measure not in measures:
            yield Message(
                "store_lacks_measure",
                'The store has no "{measure}" so far. Choose {@measure} from {measures}.',
                measure=measure,
                measures=measures,
            )
        for name in features if measures else ():
            if squash(name) not in self.columns:
                yield Message(
                    "store_lacks_feature",
                    'No post in the store has a "{name}" to learn from. Add it with a table of posts.',
                    name=name,
                )

    def complete(self, part: Cascades, features: tuple[str, ...]) -> Cascades:
        """The part, with every counter of the store and a column for each feature."""
        whole, blank = self.example, np.full(len(part.age) * bool(self._largest), np.nan)
        if whole.totals:
            blank[part.offsets[:-1]] = 0
        spelled = {squash(name): pl.col(name) for name in part.posts.columns}
        lacking = (name for name in features if name not in part.posts)
        return replace(
            part,
            posts=part.posts.with_columns(
                spelled.get(squash(name), pl.lit(None, pl.String)).alias(name) for name in lacking
            ),
            totals={**dict.fromkeys(whole.totals, blank), **part.totals},
            caps=whole.caps,
            only_read=whole.take([0]).only_read,
            simulated=self.simulated,
        )
