"""Make a folder into a store, and lock it."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from ripplecast._core.errors import RipplecastError
from ripplecast.store import disk, schema
from ripplecast.store.catalogue import CATALOGUE, SEGMENTS, StoreError, is_store


def create_store(path: Path) -> None:
    """Make an empty store, unless another process does so first."""
    check_folder(path)
    (path / SEGMENTS).mkdir(parents=True, exist_ok=True)
    if any((path / SEGMENTS).iterdir()) and not is_store(path):
        raise StoreError(
            "catalogue_lost",
            "The store {path} has lost its {file}. Restore it from a backup.",
            path=path,
            file=CATALOGUE,
        )
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        for statement in (*schema.FORMAT_1, *schema.TO_FORMAT_2):
            database.execute(statement)
        database.execute("INSERT INTO settings VALUES ('id', ?)", [uuid4().hex])
        content = database.serialize()
    draft = path / f".{uuid4().hex}"
    try:
        disk.write(draft, content)
        # Unlike a rename, a link cannot replace the catalogue of another process that was quicker.
        with suppress(FileExistsError):
            os.link(draft, path / CATALOGUE)
    finally:
        draft.unlink(missing_ok=True)
    disk.sync(path)
    disk.sync(path.parent)


def lock_in(folder: Path, name: str) -> FileLock:
    return FileLock(folder / f".{name}.lock")


def check_folder(path: Path) -> None:
    """Raise unless a store can be made here."""
    if path.exists() and not path.is_dir():
        raise RipplecastError("store_is_file", "{path} is a file. A store is a folder.", path=path)
    ours = (SEGMENTS, CATALOGUE, "lost+found", ".")
    if path.exists() and any(not each.name.startswith(ours) for each in path.iterdir()):
        raise RipplecastError(
            "folder_not_empty", "{path} holds other files. Name a new or an empty folder.", path=path
        )
