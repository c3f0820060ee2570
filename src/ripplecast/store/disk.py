"""Write files so that they outlast a power cut."""

import os
from pathlib import Path


def write(path: Path, content: bytes | memoryview) -> None:
    """Put a file's content on the disk. Its name is there once the folder is synced."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. The caller keeps other writers out of the folder."""
    write(draft := path.with_name(".draft"), content)
    draft.replace(path)


def sync(folder: Path) -> None:
    """Put a folder's list of names on the disk, which Windows cannot do."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
