"""The commands `backup` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples


@app.command(epilog=examples("backup feed /mnt/backups/feed"))
def backup(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The store, which may be in use.")],
    target: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier backup to update.")
    ],
) -> None:
    """Copy a store as it stands at one moment. The copy is a store itself."""
    from ripplecast.store.backup import back_up
    from ripplecast.store.catalogue import StoreReader

    outcome = back_up(StoreReader(store), target.expanduser())
    note(
        "backed_up",
        "Copied {store} to {target}: {files:file|files} verified, of which {copied} new and {mended} mended.",
        store=store,
        target=target,
        files=outcome.files,
        copied=outcome.copied,
        mended=outcome.mended,
    )
    _fail_on(outcome.damage)


@app.command(epilog=examples("verify feed"))
def verify(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="A store or a backup, which may be in use.")],
) -> None:
    """Check the events, posts and marks against their checksums. The exit code is 1 on damage."""
    from ripplecast.store.backup import verify
    from ripplecast.store.catalogue import StoreReader

    outcome = verify(reader := StoreReader(store))
    _fail_on(outcome.damage)
    note(
        "store_sound",
        "{store} is sound: {files:file|files}, {size:,.1f} MB.",
        store=store,
        files=outcome.files,
        size=outcome.size / 1e6,
    )
    if reader.format == 1:
        note("no_checksums", "It has format 1, without checksums, so its files were only decoded.")


def _fail_on(damage: list[Message]) -> None:
    for message in damage:
        note(message)
    if damage:
        raise RipplecastError("store_damaged", "{files:file is|files are} damaged.", files=len(damage))
