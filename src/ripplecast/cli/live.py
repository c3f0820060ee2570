"""What `serve --store` and `demo --live` add to those commands."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ripplecast._core.durations import HOUR
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option
from ripplecast.cli.following import announce, as_service

if TYPE_CHECKING:
    from ripplecast.live.feeds.jetstream import Jetstream
    from ripplecast.live.options import LiveOptions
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
    str | None,
    _live(
        "--webhook",
        "URL",
        "Post each alert here: Slack, WeCom, Feishu, DingTalk or your own.",
        envvar="RIPPLECAST_WEBHOOK",
    ),
]
WebhookFormat = Annotated[
    str | None,
    _live(
        "--webhook-format", "NAME", "slack, wecom, feishu, dingtalk or json. Default: as the address shows."
    ),
]
WebhookSecret = Annotated[
    str | None,
    _live(
        "--webhook-secret",
        "SECRET",
        "Signs the calls to Feishu or DingTalk.",
        envvar="RIPPLECAST_WEBHOOK_SECRET",
    ),
]
WebhookLanguage = Annotated[
    str | None,
    _live("--webhook-language", "en|zh", "Default: zh for WeCom, Feishu and DingTalk, and else en."),
]
Retention = Annotated[
    str | None,
    _live(
        "--retention",
        "DURATION",
        "Delete a post this long after its last event. Default: never, except with --follow.",
    ),
]
QuietAfter = Annotated[
    str | None,
    _live(
        "--quiet-after",
        "DURATION",
        "The silence after which the feed is called quiet. Default: 5m, or 25h for totals.",
    ),
]
Replaying = Annotated[bool, typer.Option("--live", help="Replay the last day at speed, as a live feed.")]
Totals = Annotated[
    bool, typer.Option("--totals", help="Use hourly totals of views, shares and likes, in place of events.")
]
Speed = Annotated[
    float, typer.Option(metavar="N", min=1, help="With --live: simulated seconds in each real one.")
]

_DEMO_ALERT = 1_000
# The replay then opens on a busy morning and passes a midnight.
_DEMO_END = "2026-03-15 09:00"


@contextmanager
def serving_store(
    folder: Path,
    options: "LiveOptions",
    feed: "Jetstream | None",
    log: list[str] | None,
    reading: dict[str, Any],
) -> Iterator["Workspace"]:
    """A store that is being served, after any `log` has been ingested into it."""
    from ripplecast.io.options import ReadOptions
    from ripplecast.live.feeds.files import ingest
    from ripplecast.live.service import Live
    from ripplecast.server.live.source import workspace_of
    from ripplecast.store.writer import Store

    if unused := reading.keys() & {"where"} or (not log and reading.keys() - {"timezone", "measure"}):
        raise RipplecastError(
            "not_for_served_store",
            "{option} does not apply to a store that is served.",
            option=Option(min(unused)),
        )
    timezone = ReadOptions(timezone=reading.get("timezone")).timezone
    with Store(folder).serving() as store:
        if log:
            ingest(log, store, **reading, keep=options.question.features)
        if timezone:
            store.state_timezone(timezone)
        if feed and options.retention:
            announce(feed, store, options.retention)
        with as_service(signal.default_int_handler), Live(store, options, feed) as live:
            yield workspace_of(live.start())


@contextmanager
def replaying_demo(address: str, token: str | None, speed: float, totals: bool) -> Iterator["Workspace"]:
    """A temporary store with the demo's past, to which its last day is posted at this server's `address`."""
    import httpx

    from ripplecast._core.progress import muted
    from ripplecast.datasets.stream import demo_stream
    from ripplecast.datasets.totals import demo_totals
    from ripplecast.live.alerts.raising import AlertRule
    from ripplecast.live.feeds.files import ingest
    from ripplecast.live.options import LiveOptions
    from ripplecast.live.replay import Replay
    from ripplecast.live.service import Live
    from ripplecast.server.live.source import workspace_of
    from ripplecast.store.writer import Store

    log = demo_totals(end=_DEMO_END) if totals else demo_stream(views=False, end=_DEMO_END)
    replay = Replay.of(log, speed)
    options = LiveOptions(
        top=50,
        rules=[AlertRule(_DEMO_ALERT)],
        quiet_after=20 + totals * HOUR / speed,
    )
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with (
        as_service(signal.default_int_handler),
        TemporaryDirectory(prefix="ripplecast-") as folder,
        httpx.Client(base_url=address, headers=headers, timeout=30, trust_env=False) as client,
    ):
        store = Store(folder, log.timezone)
        with muted():
            ingest(replay.history, store)

        def post(body: bytes, key: str) -> None:
            client.post("api/events", content=body, headers={"Idempotency-Key": key}).raise_for_status()

        with Live(store, options) as live:
            live.scheduler.every(1.0, lambda: replay.send(post), "replay")
            yield workspace_of(live.start(), "demo")
