"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ripplecast._core.errors import RipplecastError

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".json", ".xlsx", ".csv.gz", ".jsonl.gz")


def check_output(
    path: str | os.PathLike[str] | None, suffixes: Collection[str] | None = TABLE_SUFFIXES
) -> None:
    """Refuse a path that could not be written, before any long work is done for it."""
    if path is None:
        return
    path = Path(path).expanduser()
    if path.is_dir():
        raise RipplecastError("output_is_folder", "{path} is a folder. Name a file to write.", path=path)
    if suffixes is not None and not path.name.lower().endswith(tuple(suffixes)):
        raise RipplecastError(
            "output_suffix",
            "{path}: the name must end in one of {suffixes}.",
            path=path,
            suffixes=[*suffixes],
        )
    folder = path.resolve().parent
    if not folder.is_dir():
        raise RipplecastError(
            "output_no_folder", "{path}: the folder {folder} does not exist.", path=path, folder=path.parent
        )
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise RipplecastError("output_forbidden", "{path}: no permission to write there.", path=path)


def check_not_input(path: str | Path | None, inputs: Iterable[object]) -> None:
    """Refuse to write a result over one of the files that it came from."""
    if path is None or not Path(path).expanduser().exists():
        return
    files = (Path(name).expanduser() for name in inputs if isinstance(name, str | Path))
    if any(file.exists() and file.samefile(Path(path).expanduser()) for file in files):
        raise RipplecastError(
            "output_is_input",
            "{path} is part of the input, and would be lost. Write to another file.",
            path=path,
        )


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block succeeds."""
    check_output(path, suffixes=None)
    target = Path(path).expanduser().resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
