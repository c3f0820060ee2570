"""Scores of a backtest's long table of forecasts."""

import numpy as np
import polars as pl

from ripplecast._core.parallel import map_threads
from ripplecast.ranking import ranked

APE_BINS = {
    "no_forecast": "no forecast",
    "ape_to_25": "up to 0.25",
    "ape_to_50": "0.25 to 0.5",
    "ape_to_75": "0.5 to 0.75",
    "ape_to_100": "0.75 to 1",
    "ape_over_100": "over 1",
}
_RESAMPLES = 1_000


def ape(forecast: pl.Expr, size: pl.Expr) -> pl.Expr:
    """|forecast - size| / size: infinite for a supercritical forecast, and null where the size is 0."""
    return pl.when(size > 0).then((forecast - size).abs() / size)


def summarise(forecasts: pl.DataFrame, top: int) -> pl.DataFrame:
    """A row per age and model. A missing or infinite forecast has an infinite APE; MSLE leaves those out."""
    ape, final, observed = pl.col("ape"), pl.col("final"), pl.col("observed")
    made = ape.is_finite()
    within = [ape.is_between(low, low + 0.25, "right" if low else "both") for low in (0, 0.25, 0.5, 0.75)]
    further = [(size - observed).clip(0).add(1).log(2) for size in (pl.col("forecast"), final)]
    # A model without a range is not credited with those of its stand-in.
    ranged = pl.when(pl.col("high").is_not_null().mean() > 0.5)
    # Between two infinite values, interpolation gives NaN.
    percentiles = {
        name: ape.quantile(level, "linear").fill_nan(np.inf)
        for name, level in (("median_ape", 0.5), ("ape_75", 0.75), ("ape_95", 0.95))
    }
    scores = forecasts.group_by("model", "age", maintain_order=True).agg(
        cascades=pl.len().cast(pl.Int64),
        **percentiles,
        **{
            name: chosen.mean()
            for name, chosen in zip(APE_BINS, [~made, *within, made & (ape > 1)], strict=True)
        },
        msle=(further[0] - further[1]).pow(2).filter(made).mean(),
        interval_coverage=ranged.then(final.is_between("low", "high").mean()),
        interval_width=ranged.then(((pl.col("high") - pl.col("low")) / final).median()),
    )
    coverage = (
        coverage_grid(forecasts, top).group_by("model", "age").agg(breakout_coverage=pl.mean("covered"))
    )
    return scores.join(coverage, on=["model", "age"], maintain_order="left").sort("age", maintain_order=True)


def coverage_grid(forecasts: pl.DataFrame, top: int) -> pl.DataFrame:
    """For each model, age and post of the true top: whether the model's own top held it.

    A post without a finite forecast at an age, or with too few shares to be scored then, counts as missed.
    """
    finals = forecasts.select("cascade", "final").unique("cascade")
    truth = finals.sort("final", "cascade", descending=[True, False]).head(top).with_row_index("rank", 1)
    return pl.concat(
        truth.select(
            pl.lit(model).alias("model"),
            pl.lit(age).alias("age"),
            pl.all(),
            covered=pl.col("cascade").is_in(
                ranked(cell.filter(pl.col("ape").is_finite()), top)["cascade"].implode()
            ),
        )
        for (model, age), cell in forecasts.group_by("model", "age", maintain_order=True)
    )


def differences(forecasts: pl.DataFrame, against: str, seed: int) -> pl.DataFrame:
    """Each model's median APE minus that of `against`, with a paired 95 % bootstrap interval."""

    def compare(cell: pl.DataFrame) -> pl.DataFrame:
        names = cell["model"].unique(maintain_order=True)
        apes = cell["ape"].to_numpy().reshape(len(names), -1)
        rng = np.random.default_rng(seed)
        draws = (rng.integers(apes.shape[1], size=apes.shape[1]) for _ in range(_RESAMPLES))
        medians = np.array([np.median(apes, axis=1), *(np.median(apes[:, draw], axis=1) for draw in draws)])
        with np.errstate(invalid="ignore"):
            gaps = medians - medians[:, [names.to_list().index(against)]]
        low, high = np.quantile(gaps[1:], [0.025, 0.975], axis=0, method="nearest")
        columns = {"model": names, "against": against, "age": cell["age"][0], "difference": gaps[0]}
        return pl.DataFrame({**columns, "low": low, "high": high}, nan_to_null=True)

    cells = forecasts.sort("age", maintain_order=True).partition_by("age")
    return pl.concat(map_threads(compare, cells)).filter(pl.col("model") != against)
