"""The commands `serve` and `demo`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplecast._core.durations import DAY, seconds
from ripplecast._core.errors import RipplecastError
from ripplecast._core.messages import Option
from ripplecast.cli import following, live
from ripplecast.cli import model_options as shared
from ripplecast.cli.app import app, examples
from ripplecast.cli.logs import takes_reading

Port = Annotated[int, typer.Option(metavar="N", min=0, max=65_535, help="The port. 0 takes any free one.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Where to listen. Anything but loopback needs --token.")
]
Token = Annotated[
    str | None,
    typer.Option(metavar="SECRET", envvar="RIPPLECAST_TOKEN", help="A secret that every request must carry."),
]
Open = Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")]
Horizon = Annotated[
    str | None,
    typer.Option(
        metavar="DURATION",
        help="The age at which a post has its final size: 1h to 30d.",
        show_default=f"7d, or {following.FOLLOW_HORIZON} with --follow",
    ),
]

_PORT, _HOST = 8000, "127.0.0.1"


@app.command(epilog=examples("demo", "demo --totals", "demo --live", "demo --port 8800 --no-open"))
def demo(
    port: Port = _PORT,
    host: Host = _HOST,
    token: Token = None,
    open_browser: Open = True,
    totals: live.Totals = False,
    replaying: live.Replaying = False,
    speed: live.Speed = 240,
) -> None:
    """Open the web app on a simulated WeChat-like log."""
    from ripplecast.datasets.stream import demo_stream
    from ripplecast.datasets.totals import demo_totals
    from ripplecast.server.app import create_app
    from ripplecast.server.running import address_of, listen, run
    from ripplecast.server.workspace import Files, Workspace

    with listen(host, port, token) as listener, ExitStack() as stack:
        if replaying:
            workspace = stack.enter_context(live.replaying_demo(address_of(listener), token, speed, totals))
        else:
            workspace = Workspace(Files("demo", demo_totals() if totals else demo_stream()))
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)


@app.command(
    epilog=examples(
        "serve shares.csv --posts posts.csv",
        "serve shares.csv --model model.json --horizon 3d",
        "serve --store feed --timezone Asia/Shanghai --alert 10000@0.8",
        "serve --store sky --follow bluesky --language en",
        "serve --no-open",
    )
)
@takes_reading
@shared.takes_seismic
def serve(
    reading: dict[str, Any],
    seismic: dict[str, Any],
    log: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LOG]", help="Files, a folder or a glob. Without it, open a file in the page."
        ),
    ] = None,
    port: Port = _PORT,
    host: Host = _HOST,
    token: Token = None,
    open_browser: Open = True,
    model: shared.Model = "ripple",
    feature: shared.Features = None,
    horizon: Horizon = None,
    level: shared.Level = 0.8,
    store: live.StoreFolder = None,
    top: live.Top = 100,
    alert: live.Alerts = None,
    webhook: live.Webhook = None,
    webhook_format: live.WebhookFormat = None,
    webhook_secret: live.WebhookSecret = None,
    webhook_language: live.WebhookLanguage = None,
    retention: live.Retention = None,
    quiet_after: live.QuietAfter = None,
    follow: following.Follow = None,
    language: following.Language = None,
    account: following.Account = None,
) -> None:
    """Run the web app and the HTTP API on a log, or live on a store."""
    from ripplecast.forecasting import prepared
    from ripplecast.io.read import read
    from ripplecast.live.alerts.raising import AlertRule
    from ripplecast.live.alerts.webhook import Webhook
    from ripplecast.live.options import LiveOptions
    from ripplecast.models.base import Question, as_horizon
    from ripplecast.models.registry import resolve_model
    from ripplecast.models.seismic.parameters import SeismicParameters
    from ripplecast.server.app import create_app
    from ripplecast.server.running import listen, run
    from ripplecast.server.workspace import Files, Workspace

    parameters = SeismicParameters.of(**seismic)
    chosen = resolve_model(model, parameters)
    features = tuple(dict.fromkeys([*(feature or ()), *chosen.features]))
    question = Question(
        as_horizon(horizon or (following.FOLLOW_HORIZON if follow else "7d")), level, features=features
    )
    only_live = {"alert": alert, "retention": retention, "follow": follow}
    if store is None and (given := [name for name, value in only_live.items() if value]):
        raise RipplecastError(
            "needs_store", "{option} needs a store. Add {@store:DIR}.", option=Option(given[0])
        )
    feed = following.feed_of(follow, language, account, reading.get("measure"))
    with listen(host, port, token) as listener, ExitStack() as stack:
        workspace = Workspace(None, chosen, question, parameters)
        if store is not None:
            kept = None if retention is None else seconds(retention)
            options = LiveOptions(
                model=chosen,
                question=question,
                parameters=parameters,
                measure=reading.get("measure", "shares" if feed else None),
                top=top,
                rules=[AlertRule.parse(text) for text in alert or ()],
                webhook=None
                if webhook is None
                else Webhook(webhook, webhook_format, webhook_secret, webhook_language),
                retention=following.follow_retention(store, kept, question.horizon + DAY) if feed else kept,
                quiet_after=None if quiet_after is None else seconds(quiet_after),
            )
            workspace = stack.enter_context(live.serving_store(store, options, feed, log, reading))
        elif log:
            cascades, question = prepared(
                read(log, keep=features, **reading), [chosen], question, None, list(features)
            )
            source = Files.named([Path(path).name for path in log], cascades)
            workspace = Workspace(source, chosen, question, parameters)
        if Path(model).is_file():
            workspace = replace(workspace, model_file=Path(model).name)
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)
