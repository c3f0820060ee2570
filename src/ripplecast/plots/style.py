"""The one look of every figure, sized for a journal's page, and its saving as PNG, SVG or PDF."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from os import PathLike
from pathlib import Path
from string import ascii_lowercase
from threading import RLock
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ripplecast._core.output import atomic, check_output

FigurePath = str | PathLike[str]

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#888888")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INK, MUTED = "#222222", "#8A8A8A"

_PANEL_INCHES = (3.5, 2.8)
# No dates, so that the same figure is the same file.
_METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei",
    "WenQuanYi Zen Hei", "WenQuanYi Micro Hei",
)  # fmt: skip
# Matplotlib's settings are global, so only one thread at a time may borrow them.
_borrowing = RLock()


@cache
def _settings() -> dict[str, Any]:
    installed = set(fontManager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)],
        "font.size": 8,
        "text.color": INK,
        "axes.titlesize": 8.5,
        "axes.titlelocation": "left",
        "axes.labelcolor": INK,
        "axes.edgecolor": INK,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.prop_cycle": f"cycler(color={COLORS})",
        "grid.color": "#E6E6E6",
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.3,
        "lines.markersize": 4,
        "legend.frameon": False,
        "legend.fontsize": 7,
        "figure.titlesize": 9,
        **{f"{axis}tick.color": INK for axis in "xy"},
        **{f"{axis}tick.labelsize": 7 for axis in "xy"},
        **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
        **{f"{axis}tick.minor.width": 0.4 for axis in "xy"},
        "savefig.dpi": 300,
        # Publishers refuse the default Type 3 fonts.
        "pdf.fonttype": 42,
        "svg.hashsalt": "ripplecast",
    }


@contextmanager
def _styled() -> Iterator[None]:
    with _borrowing, matplotlib.rc_context(_settings()):
        yield


class StyledFigure(Figure):
    """A figure that keeps its look whenever it is saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


@contextmanager
def figure(
    columns: int = 1,
    rows: int = 1,
    *,
    path: FigurePath | None = None,
    panel: tuple[float, float] = _PANEL_INCHES,
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its panels, row by row, to draw on inside the block. Then it is saved to any `path`."""
    check_path(path)
    with _styled():
        drawn = StyledFigure(figsize=(panel[0] * columns, panel[1] * rows), layout="constrained")
        yield drawn, list(drawn.subplots(rows, columns, squeeze=False).flat)
    if path is not None:
        with atomic(path) as temporary:
            drawn.savefig(temporary, metadata=_METADATA[Path(path).suffix.lower()])


def check_path(path: FigurePath | None) -> None:
    """Refuse a path that no figure can be saved to."""
    check_output(path, tuple(_METADATA))


def literal(text: object) -> str:
    """A user's text as a label: never a formula, and never hidden from a legend by a leading underscore."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def log_axis(axes: Axes, axis: Literal["x", "y"], *, narrow: bool = False) -> None:
    """Make an axis logarithmic, with plain numbers as labels. Call it after drawing.

    A `narrow` panel gets fewer labels.
    """
    axes.set(**{f"{axis}scale": "log"})
    line = axes.xaxis if axis == "x" else axes.yaxis
    low, high = line.get_view_interval()
    if low >= 1e-3 and high <= 2e6:
        steps = (1, 3) if narrow and high / low > 10 else (1, 2, 5)
        line.set_major_locator(LogLocator(subs=steps if high / low < 200 else (1,)))
        line.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        line.set_minor_formatter(NullFormatter())


def legend_below(drawn: Figure, axes: Axes, *, columns: int) -> None:
    """One panel's legend under the whole figure, with points that have error bars first."""
    handles, labels = axes.get_legend_handles_labels()
    data_first = sorted(range(len(handles)), key=lambda i: not hasattr(handles[i], "has_yerr"))
    drawn.legend(
        [handles[i] for i in data_first],
        [labels[i] for i in data_first],
        loc="outside lower center",
        ncols=columns,
    )


def label_panels(panels: Sequence[Axes]) -> None:
    """Put (a), (b) and so on before the panels' titles."""
    for letter, axes in zip(ascii_lowercase, panels, strict=False):
        axes.set_title(f"({letter}) {axes.get_title(loc='left')}".rstrip())
