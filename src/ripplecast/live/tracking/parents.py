"""Judge a column such as "source" as reading the whole store does: it holds parents once it names a user."""

from ripplecast.cascades import UNKNOWN
from ripplecast.io.assembly.codes import Codebook
from ripplecast.io.parsing.columns import VAGUE_PARENT_NAMES, is_among
from ripplecast.store.catalogue import EVENTS, StoreReader


class ParentCheck:
    def __init__(self) -> None:
        self.spurious = False
        """Whether the column has named no user so far, so that its values are no parents."""
        self._seen = 0
        self._ids: dict[str, Codebook] | None = {"user": Codebook(), "parent": Codebook()}
        """The ids in each column so far, until one is in both."""

    def restart(self) -> None:
        """Read the ids anew, so that those which a retention has deleted leave memory."""
        if self._ids is not None:
            self._seen, self._ids = 0, {name: Codebook() for name in self._ids}

    def catch_up(self, store: StoreReader, end: int) -> None:
        """Take in the events up to the number `end`."""
        if self._ids is None or not is_among(store.setting("parent column", "parent"), VAGUE_PARENT_NAMES):
            self.spurious = False
            return
        for rows in store.frames(EVENTS, self._seen, end, columns=list(self._ids)):
            for column in rows:
                self._ids[column.name].encode(ids := column.drop_nulls().unique())
                other = self._ids["parent" if column.name == "user" else "user"]
                if (other.encode(ids, grow=False) != UNKNOWN).any():
                    self.spurious, self._ids = False, None
                    return
        self.spurious, self._seen = True, end
