"""The commands `serve` and `demo`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplecast._core.durations import seconds
from ripplecast._core.errors import RipplecastError
from ripplecast.cli import live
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

_PORT, _HOST = 8000, "127.0.0.1"


@app.command(epilog=examples("demo", "demo --live", "demo --port 8800 --no-open"))
def demo(
    port: Port = _PORT,
    host: Host = _HOST,
    token: Token = None,
    open_browser: Open = True,
    replaying: live.Replaying = False,
    speed: live.Speed = 240,
) -> None:
    """Open the web app on a simulated WeChat-like log."""
    from ripplecast.datasets.stream import demo_stream
    from ripplecast.server.app import create_app
    from ripplecast.server.running import address_of, listen, run
    from ripplecast.server.workspace import Files, Workspace

    with listen(host, port, token) as listener, ExitStack() as stack:
        if replaying:
            workspace = stack.enter_context(live.replaying_demo(address_of(listener), token, speed))
        else:
            workspace = Workspace(Files("demo", demo_stream()))
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)


@app.command(
    epilog=examples(
        "serve shares.csv --posts posts.csv",
        "serve shares.csv --model model.json --horizon 3d",
        "serve --store feed --timezone Asia/Shanghai --alert 10000@0.8",
        "serve --no-open",
    )
)
@takes_reading
def serve(
    reading: dict[str, Any],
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
    horizon: shared.Horizon = "7d",
    level: shared.Level = 0.8,
    mean_degree: shared.MeanDegree = "140",
    margin: shared.Margin = 0.9,
    kernel: shared.Kernel = None,
    timeframes: shared.Timeframes = None,
    window: shared.Window = "moving",
    store: live.StoreFolder = None,
    top: live.Top = 100,
    alert: live.Alerts = None,
    webhook: live.Webhook = None,
    retention: live.Retention = None,
    quiet_after: live.QuietAfter = "5m",
) -> None:
    """Run the web app and the HTTP API on a log, or live on a store."""
    from ripplecast.models.base import Question
    from ripplecast.models.registry import resolve_model
    from ripplecast.models.seismic.parameters import SeismicParameters
    from ripplecast.server.app import create_app
    from ripplecast.server.running import listen, run
    from ripplecast.server.workspace import Files, Workspace

    question, parameters = (
        Question(seconds(horizon), level),
        SeismicParameters.of(mean_degree, margin, kernel, timeframes, window),
    )
    default_model = resolve_model(model, parameters)
    if store is None and (alert or retention):
        raise RipplecastError("needs_store", "{@alert} and {@retention} need a store. Add {@store:DIR}.")
    with listen(host, port, token) as listener, ExitStack() as stack:
        workspace = Workspace(None, default_model, question, parameters)
        if store is not None:
            options = live.live_options(
                model=default_model,
                question=question,
                parameters=parameters,
                top=top,
                alert=alert,
                webhook=webhook,
                retention=retention,
                quiet_after=quiet_after,
            )
            workspace = stack.enter_context(live.serving_store(store, options, log, reading))
        elif log:
            from ripplecast.io.read import read

            source = Files(", ".join(Path(path).name for path in log), read(log, **reading))
            workspace = Workspace(source, default_model, question, parameters)
        if Path(model).is_file():
            workspace = replace(workspace, model_file=Path(model).name)
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)
