"""The command `ingest`."""

import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.durations import seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Message, Option
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples
from ripplecast.cli.following import (
    Account,
    Language,
    announce,
    as_service,
    feed_of,
    feed_option,
    follow_retention,
)
from ripplecast.cli.logs import takes_reading

if TYPE_CHECKING:
    from ripplecast.live.feeds.jetstream import Jetstream
    from ripplecast.store.writer import Receipt, Store

_FOLLOW_RETENTION = "2d"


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
        feed_option(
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


def _follow(feed: "Jetstream", store: "Store", kept: float) -> "Receipt":
    from ripplecast.store import upkeep
    from ripplecast.store.retention import Retention
    from ripplecast.store.writer import Receipt

    announce(feed, store, kept)
    stop, total, retention = threading.Event(), Receipt(), Retention(store, kept)
    upkeep.sweep(store)
    with as_service(lambda *_: stop.set()):
        for receipt in feed.follow(store, stop):
            total += receipt
            upkeep.tidy(store)
            retention.apply()
        upkeep.tidy(store, closing=True)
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


def _properties(path: Path | None) -> dict[str, str]:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()] if path else []
    pairs = [line.partition("=") for line in lines if line and not line.startswith("#")]
    if not all(equals for _, equals, _ in pairs):
        raise RipplecastError("not_properties", "{path}: each line must be name=value.", path=path)
    return {name.strip(): value.strip() for name, _, value in pairs}
