"""The commands `ingest`, `backup` and `verify`."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.durations import seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_reading

if TYPE_CHECKING:
    from ripplecast.live.feeds.jetstream import Jetstream
    from ripplecast.store.writer import Receipt, Store

FOLLOW_HORIZON = "1d"
"""A Bluesky post has most of its reposts by then, and a week of all posts would not fit a usual machine."""


def _feed(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Following Bluesky")


Follow = Annotated[
    str | None, _feed("--follow", "bluesky|URL", "Take posts and reposts from Jetstream into the store.")
]
Language = Annotated[
    list[str] | None, _feed("--language", "CODE", "Keep to posts in this language, like en.")
]
Account = Annotated[
    list[str] | None, _feed("--account", "DID|FILE", "Keep to posts by this account, or by those in a file.")
]

_FOLLOW_RETENTION, _RETENTION = "2d", "feed retention"


@app.command(
    epilog=examples(
        "ingest shares.csv --posts posts.csv --store feed",
        "ingest - --store feed",
        "ingest kafka://localhost:9092/shares --store feed",
        "ingest ws://127.0.0.1:6008/subscribe --store feed",
    )
)
@takes_reading
def ingest(
    reading: dict[str, Any],
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="Files or folders, - for standard input, kafka://HOST:PORT/TOPIC or a Jetstream URL.",
        ),
    ],
    store: Annotated[Path, typer.Option(metavar="DIR", help="The store. It is made if it is missing.")],
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Set aside unusable rows, rather than refuse them all.")
    ] = False,
    kafka_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings for librdkafka, a name=value on each line.")
    ] = None,
    until_end: Annotated[
        bool, typer.Option("--until-end", help="Stop when the topic has no more messages.")
    ] = False,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Keep this column of the events as a fact about their post."),
    ] = None,
    language: Language = None,
    account: Account = None,
    retention: Annotated[
        str | None,
        _feed(
            "--retention",
            "DURATION",
            f"Delete a post this long after its last event. Default: {_FOLLOW_RETENTION}.",
        ),
    ] = None,
) -> None:
    """Add events to a store, from files, standard input, Kafka or Bluesky's Jetstream."""
    from ripplecast.io.options import ReadOptions
    from ripplecast.live.feeds import files, kafka, stdin
    from ripplecast.store.writer import Receipt, Store

    is_kafka = source[0].startswith(kafka.SCHEME)
    is_jetstream = source[0].lower().startswith(("ws://", "wss://")) or (
        source == ["bluesky"] and not Path("bluesky").exists()
    )
    unused = reading.keys() & ({"where", "users", "posts"} if is_kafka else {"where"})
    unused |= reading.keys() - {"measure", "timezone"} if is_jetstream else set()
    unused |= {"retention"} if retention and not is_jetstream else set()
    unused |= {"first_row"} if reading.get("first_row") == "post" else set()
    unused |= {"until_end"} if until_end and not is_kafka else set()
    if unused:
        raise RipplecastError(
            "not_for_source",
            "{option} does not apply when ingesting {source}.",
            option=Option(min(unused)),
            source=source[0],
        )
    if (is_kafka or is_jetstream) and len(source) > 1:
        raise RipplecastError("one_feed", "Ingest one feed at a time.")
    options = ReadOptions(
        **{name: value for name, value in reading.items() if name not in ("users", "posts")}
    )
    feed = feed_of(source[0] if is_jetstream else None, language, account, options.measure)
    reading, lost = reading | {"keep": feature or ()}, None
    if feed:
        kept = follow_retention(store, seconds(retention) if retention else None, seconds(_FOLLOW_RETENTION))
        receipt = _follow(feed, Store(store, options.timezone), kept)
    elif is_kafka:
        kafka.split_address(source[0])
        chosen = {"config": _properties(kafka_config), "until_end": until_end, "skip_bad": skip_bad_rows}
        receipt, lost = _consume(source[0], store, options.timezone, reading | chosen)
    elif source == ["-"]:
        receipts = stdin.ingest_stream(sys.stdin.fileno(), store, **reading | {"strict": not skip_bad_rows})
        receipt = sum(receipts, Receipt())
    else:
        receipt = files.ingest(source, store, **reading | {"strict": not skip_bad_rows})
    note("stored", "Stored {events:event|events} in {store}.", events=receipt.stored, store=store)
    if receipt.repeated:
        note("stored_before", "{events:was|were} there already.", events=receipt.repeated)
    if lost:
        raise RipplecastError(lost)


def feed_of(
    follow: str | None, language: list[str] | None, account: list[str] | None, measure: str | None = None
) -> "Jetstream | None":
    """The feed that the options name, if any. It does not connect yet."""
    if follow is None:
        if language or account:
            raise RipplecastError("filter_needs_feed", "--language and --account apply only to Jetstream.")
        return None
    from ripplecast.live.feeds.jetstream import Jetstream

    def split(texts: Iterable[str]) -> list[str]:
        return [word for text in texts for word in text.replace(",", " ").split()]

    accounts = split(
        path.read_text("utf-8-sig") if (path := Path(name).expanduser()).is_file() else name
        for name in account or ()
    )
    if account and not accounts:
        raise RipplecastError("no_accounts", "--account names no account.")
    return Jetstream(follow, split(language or ()), accounts, measure or "shares")


def follow_retention(folder: Path, given: float | None, default: float) -> float:
    """The retention of a store that follows a feed: the one given, now or before, or else the default."""
    from ripplecast.store.catalogue import EVENTS, StoreReader, is_store

    if given or not is_store(folder.expanduser()):
        return given or default
    store = StoreReader(folder)
    if (before := store.setting(_RETENTION)) is None and store.ends()[EVENTS]:
        raise RipplecastError(
            "retention_needed",
            "{store} holds other events, which the feed's retention of {kept:duration} would delete too. "
            "Name a new store, or give {@retention}.",
            store=folder,
            kept=default,
        )
    return max(before or 0, default)


def announce(feed: "Jetstream", store: "Store", retention: float) -> None:
    """Say how the disk is bounded, and remember it for the next run."""
    with store.following("jetstream"):
        store.set(_RETENTION, retention)
    note(
        "following",
        "Following {feed}. To bound the disk, each post is deleted {kept:duration} after its last event; "
        "{@retention} changes that.",
        feed=feed.name,
        kept=retention,
    )


def _follow(feed: "Jetstream", store: "Store", kept: float) -> "Receipt":
    from ripplecast.store import erasure, upkeep
    from ripplecast.store.retention import Retention
    from ripplecast.store.writer import Receipt

    announce(feed, store, kept)
    stop, total, retention = threading.Event(), Receipt(), Retention(store, kept)
    upkeep.sweep(store)
    with as_service(lambda *_: stop.set()):
        for receipt in feed.follow(store, stop):
            total += receipt
            erasure.erase(store)
            upkeep.compact(store)
            retention.apply()
        erasure.erase(store, closing=True)
    return total


def _consume(
    address: str, folder: Path, zone: str | None, options: dict[str, Any]
) -> tuple["Receipt", Message | None]:
    """What was stored, and why the run must count as failed."""
    from ripplecast.live.feeds.kafka import check_topic, consume
    from ripplecast.store.writer import Receipt, Store

    stop, began = threading.Event(), time.time()
    with as_service(lambda *_: stop.set()):
        check_topic(address, folder.expanduser(), stop, **options)
        store = Store(folder, zone)
        receipt = sum(consume(address, store, stop, **options), Receipt())
    refused = store.query("SELECT count(*), reason FROM refused WHERE stored >= ?", began)[0]
    refusals = Message(
        "messages_refused",
        "{count:message was|messages were} refused, and kept in the catalogue's table refused. One: {reason}",
        count=refused[0],
        reason=refused[1],
    )
    if refused[0] and not receipt.stored and not options["skip_bad"]:
        return receipt, refusals
    if refused[0]:
        note(refusals)
    gaps = [
        text for (text,) in store.query("SELECT source || ': ' || reason FROM gaps WHERE stored >= ?", began)
    ]
    return receipt, Message("messages_lost", "Messages may be missing. {gaps}.", gaps=gaps) if gaps else None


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
        raise RipplecastError("not_properties", "{path}: each line must be name=value.", path=path)
    return {name.strip(): value.strip() for name, _, value in pairs}
