"""The commands `ingest`, `backup` and `verify`."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_reading


@app.command(
    epilog=examples(
        "ingest shares.csv --posts posts.csv --store feed",
        "ingest - --store feed",
        "ingest kafka://localhost:9092/shares --store feed",
    )
)
@takes_reading
def ingest(
    reading: dict[str, Any],
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE", help="Files or folders, - for standard input, or kafka://HOST:PORT/TOPIC."
        ),
    ],
    store: Annotated[Path, typer.Option(metavar="DIR", help="The store. It is made if it is missing.")],
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Set aside a file's unusable rows, rather than refuse it.")
    ] = False,
    kafka_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings for librdkafka, a name=value on each line.")
    ] = None,
    until_end: Annotated[
        bool, typer.Option("--until-end", help="Stop when the topic has no more messages.")
    ] = False,
) -> None:
    """Add events to a store, from files, standard input or Kafka."""
    from ripplecast.io.options import ReadOptions
    from ripplecast.live.feeds import files, kafka
    from ripplecast.store.writer import Store

    if "where" in reading:
        raise RipplecastError("A store takes every post. Give --where to the command that reads it.")
    ReadOptions(**{name: value for name, value in reading.items() if name not in ("users", "posts")})
    opened = Store(store)
    with ExitStack() as stack:
        if source[0].startswith(kafka.SCHEME):
            if len(source) > 1 or reading.keys() & {"users", "posts"}:
                raise RipplecastError("Ingest one topic at a time, and side tables with a file.")
            stop = threading.Event()
            stack.enter_context(as_service(lambda *_: stop.set()))
            config = _properties(kafka_config)
            receipts = kafka.consume(source[0], opened, stop, config=config, until_end=until_end, **reading)
        elif source == ["-"]:
            receipts = files.ingest_stream(
                sys.stdin.fileno(), opened, **reading | {"strict": not skip_bad_rows}
            )
        else:
            receipts = iter([files.ingest(source, opened, **reading | {"strict": not skip_bad_rows})])
        stored = repeated = 0
        for receipt in receipts:
            stored, repeated = stored + receipt.stored, repeated + receipt.repeated
    note(f"Stored {stored:,} events in {store}." + f" {repeated:,} were there already." * bool(repeated))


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
    """Check every stored byte against its checksum. The exit code is 1 on damage."""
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


@contextmanager
def as_service(on_signal: Any) -> Iterator[None]:
    """Write the structured log to standard error, and treat a request to terminate like Ctrl+C."""
    from ripplecast.live.journal import logger

    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
        logger.removeHandler(handler)
        logger.propagate = True


def _properties(path: Path | None) -> dict[str, str]:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()] if path else []
    pairs = [line.partition("=") for line in lines if line and not line.startswith("#")]
    if not all(equals for _, equals, _ in pairs):
        raise RipplecastError(f"{path}: each line must be name=value.")
    return {name.strip(): value.strip() for name, _, value in pairs}
