"""The figure of an SVFR fit."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ripplecast.diffusion.svfr.results import SvfrFit
from ripplecast.plots.structure import (
    FEWEST_IN_BIN,
    draw_model_curves,
    draw_shape_curves,
    draw_sizes,
    finish_shape_panels,
    finish_size_panel,
)
from ripplecast.plots.style import COLORS, INK, MUTED, FigurePath, figure, label_panels
from ripplecast.structure.trees.selection import qualifiers


def plot_svfr(fit: SvfrFit, path: FigurePath | None) -> Figure:
    with figure(2, 2, path=path) as (drawn, panels):
        sizes, region, *shapes = panels
        data, model = fit.data, fit.model
        draw_sizes(sizes, data.sizes, label=f"{data.trees:,} {qualifiers(fit)}cascades")
        setting = f"SVFR, β = {fit.beta:.3g}, α = {fit.alpha:.2f}, γ = {fit.gamma:.3g}"
        sizes.plot(model.sizes["size"], model.sizes["density"], color=COLORS[0], label=setting)
        finish_size_panel(sizes)
        sizes.legend(loc="best")
        _draw_region(region, fit)
        if len(data.curves):
            filled = model.curves.filter(model.curves["trees"] >= FEWEST_IN_BIN)
            draw_model_curves(shapes, filled, label="SVFR, mean ± s.d.")
            draw_shape_curves(shapes, data.curves, label="Cascades, mean ± s.d.")
            finish_shape_panels(shapes)
            shapes[0].legend(loc="best")
        else:
            for axes in shapes:
                axes.text(0.5, 0.5, "The log has no shapes to show.", color=MUTED, ha="center")
                axes.set_axis_off()
        label_panels(panels)
        if not fit.fits_well:
            drawn.suptitle("SVFR does not describe this log. This is its nearest setting.")
    return drawn


def _draw_region(axes: Axes, fit: SvfrFit) -> None:
    region = fit.region
    label = f"Fits about as well ({fit.provenance.settings['level']:.0%})"
    axes.fill_between(
        region["alpha"], region["beta_low"], region["beta_high"], color=COLORS[0], alpha=0.3, label=label
    )
    axes.plot(fit.alpha, fit.beta, "o", color=INK, label="Best")
    axes.set(xlabel="α, the fall of the view probability with degree", ylabel="β, mean view probability")
    axes.margins(0.2)
    axes.set_xlim(left=max(axes.get_xlim()[0], -0.02))
    axes.legend(loc="upper left")
