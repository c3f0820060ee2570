"""The commands `serve` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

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


@app.command(epilog=examples("demo", "demo --port 8800 --no-open"))
def demo(port: Port = _PORT, host: Host = _HOST, token: Token = None, open_browser: Open = True) -> None:
    """Open the web app on a simulated WeChat-like log."""
    from ripplecast.diffusion.stream import demo_stream
    from ripplecast.server.app import create_app
    from ripplecast.server.running import listen, run
    from ripplecast.server.workspace import Files, Workspace

    with listen(host, port, token) as listener:
        workspace = Workspace(Files("demo", demo_stream()))
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)


@app.command(
    epilog=examples(
        "serve shares.csv --posts posts.csv",
        "serve shares.csv --model model.json --horizon 3d",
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
) -> None:
    """Run the web app and the HTTP API on a log."""
    from ripplecast.forecasting.models import MODELS, resolve_model
    from ripplecast.forecasting.settings import Settings
    from ripplecast.server.app import create_app
    from ripplecast.server.running import listen, run
    from ripplecast.server.workspace import Files, Source, Workspace

    settings = Settings.of(
        horizon=horizon,
        level=level,
        mean_degree=mean_degree,
        margin=margin,
        kernel=kernel,
        timeframes=timeframes,
        window=window,
    )
    default_model = model.lower() if model.lower() in MODELS else resolve_model(model)
    with listen(host, port, token) as listener:
        source: Source | None = None
        if log:
            from ripplecast.io.read import read

            source = Files(", ".join(Path(path).name for path in log), read(log, **reading))
        workspace = Workspace(source, default_model, settings)
        run(create_app(workspace, token=token), listener, token=token, open_browser=open_browser)
