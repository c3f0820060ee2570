"""The commands `ingest` and `backup`, and what `serve --store` and `demo --live` add to theirs."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.durations import seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.progress import note
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_reading

if TYPE_CHECKING:
    from ripplecast.live.service import LiveOptions
    from ripplecast.server.workspace import Workspace


def _live(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Running live", **more)


StoreFolder = Annotated[Path | None, _live("--store", "DIR", "Take events into this store, and follow it.")]
Top = Annotated[int, _live("--top", "N", "The length of the running ranking and of each day's list.")]
Alerts = Annotated[
    list[str] | None,
    _live(
        "--alert", "SIZE@LEVEL", "Alert when the chance of passing a size reaches a level, as in 10000@0.8."
    ),
]
Webhook = Annotated[
    str | None, _live("--webhook", "URL", "Post each alert here.", envvar="RIPPLECAST_WEBHOOK")
]
Retention = Annotated[
    str | None,
    _live("--retention", "DURATION", "Delete a post this long after its last event. Default: never."),
]
QuietAfter = Annotated[
    str, _live("--quiet-after", "DURATION", "The silence after which the feed is called quiet.")
]
Replaying = Annotated[bool, typer.Option("--live", help="Replay the last day at speed, as a live feed.")]
Speed = Annotated[
    float, typer.Option(metavar="N", min=1, help="With --live: simulated seconds in each real one.")
]

_DEMO_RULE = "1000@0.8"
# The replay then opens on a busy morning and passes a midnight.
_DEMO_END = "2026-03-15 09:00"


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
            stack.enter_context(_as_service(lambda *_: stop.set()))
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
    from ripplecast.store.catalogue import StoreReader
    from ripplecast.store.writer import back_up

    back_up(StoreReader(store), target.expanduser())
    note(f"Copied {store} to {target}.")


def live_options(
    *, alert: list[str] | None, retention: str | None, quiet_after: str, **others: Any
) -> "LiveOptions":
    from ripplecast.live.alerts import Rule
    from ripplecast.live.service import LiveOptions

    return LiveOptions(
        rules=[Rule.parse(text) for text in alert or ()],
        retention=None if retention is None else seconds(retention),
        quiet_after=seconds(quiet_after),
        **others,
    )


@contextmanager
def serving_store(
    folder: Path, options: "LiveOptions", log: list[str] | None, reading: dict[str, Any]
) -> Iterator["Workspace"]:
    """A store that is being followed, after any `log` has been ingested into it."""
    from ripplecast.io.options import ReadOptions
    from ripplecast.live.feeds.files import ingest
    from ripplecast.live.service import Live
    from ripplecast.server.live.source import workspace_of
    from ripplecast.store.writer import Store

    if unused := reading.keys() & {"where"} or (not log and reading.keys() - {"timezone"}):
        raise RipplecastError(f"--{min(unused).replace('_', '-')} does not apply to a store that is served.")
    store = Store(folder, ReadOptions(timezone=reading.get("timezone")).timezone)
    if log:
        ingest(log, store, **reading)
    with _as_service(signal.default_int_handler), Live(store, options) as live:
        yield workspace_of(live.start())


@contextmanager
def replaying_demo(address: str, token: str | None, speed: float) -> Iterator["Workspace"]:
    """A temporary store with the demo's past, to which its last day is posted at this server's `address`."""
    import httpx

    from ripplecast._core.progress import muted
    from ripplecast.datasets.stream import demo_stream
    from ripplecast.live.feeds.files import ingest
    from ripplecast.live.replay import Replay
    from ripplecast.live.service import Live
    from ripplecast.server.live.source import workspace_of
    from ripplecast.store.writer import Store

    log = demo_stream(views=False, end=_DEMO_END)
    replay = Replay.of(log, speed)
    options = live_options(alert=[_DEMO_RULE], retention=None, quiet_after="20s", top=50)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with (
        _as_service(signal.default_int_handler),
        TemporaryDirectory(prefix="ripplecast-") as folder,
        httpx.Client(base_url=address, headers=headers, timeout=30, trust_env=False) as client,
    ):
        store = Store(folder, log.timezone)
        with muted():
            ingest(replay.history, store)

        def post(body: bytes, key: str) -> None:
            client.post("api/events", content=body, headers={"Idempotency-Key": key}).raise_for_status()

        def replay_day() -> None:
            replay.send(post)

        with Live(store, options) as live:
            live.every(1.0, replay_day)
            yield workspace_of(live.start(), "demo")


@contextmanager
def _as_service(on_signal: Any) -> Iterator[None]:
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
