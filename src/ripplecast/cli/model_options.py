"""The options that choose and set a forecasting model, shared by the commands that forecast."""

from inspect import Parameter
from typing import Annotated, Any

import typer

from ripplecast.cli.option_groups import option_group, parameter


def _checked(option: typer.CallbackParam, value: Any) -> Any:
    """Refuse a bad setting before a large log is read."""
    if value is not None:
        from ripplecast.models.base import Question, as_horizon
        from ripplecast.models.seismic.parameters import SeismicParameters

        if option.name == "horizon":
            for each in value.split(","):
                as_horizon(each)
        elif option.name in ("level", "passing"):
            Question(**{option.name: value})
        else:
            SeismicParameters.of(**{str(option.name): value})
    return value


def _known_model(model: str) -> str:
    from ripplecast.models.registry import resolve_model

    resolve_model(model)
    return model


def _setting(metavar: str, text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, callback=_checked, rich_help_panel=panel)


Model = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="ripple, prior, seismic, seismic-tuned, speed, weseer, a model file, or package.module:name.",
        callback=_known_model,
    ),
]
Now = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="The moment up to which the log is complete.", show_default="the log's end"
    ),
]
Horizon = Annotated[str, _setting("DURATION", "The age at which a post has its final size: 1h to 30d.")]
Horizons = Annotated[
    str,
    _setting("DURATIONS", "The age at which a post has its final size: 1h to 30d, or several like 6h,1d,7d."),
]
Ages = Annotated[
    str | None,
    typer.Option(metavar="AGES", help="At these ages, like 10m,1h.", show_default="the age at --now"),
]
Features = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="A column of the posts to learn from, known when they were made. Repeatable."
    ),
]
Level = Annotated[float, _setting("SHARE", "The chance that the final size lies between low and high.")]
Passing = Annotated[float | None, _setting("SIZE", "Add the probability of ending above this size.")]


def _seismic(name: str, kind: Any, default: Any, metavar: str, text: str) -> Parameter:
    return parameter(name, Annotated[kind, _setting(metavar, text, "SEISMIC and WeSeer")], default)


takes_seismic = option_group(
    "seismic",
    [
        _seismic(
            "mean_degree", str, "140", "N", "The network's mean degree, or auto for WeSeer's own choice."
        ),
        _seismic("margin", float, 0.9, "SHARE", "How near WeSeer goes to the edge of the safe zone."),
        _seismic(
            "kernel",
            str | None,
            None,
            "CUTOFF,THETA",
            "The memory kernel, like 300s,0.23, or a file from `fit kernel`.",
        ),
        _seismic("timeframes", str | None, None, "EDGES", "Like 10m,30m,1h. The last length repeats."),
        _seismic("window", str, "moving", "KIND", "Infectiousness from a moving window, or the whole past."),
    ],
)
