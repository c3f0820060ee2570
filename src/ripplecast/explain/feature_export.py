"""What ripple reads of each post, as a table for a model of one's own."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ripplecast._core.durations import Duration, each_in_seconds
from ripplecast.cascades import Cutoffs
from ripplecast.forecasting import cutoffs_for, prepared
from ripplecast.io.clock import Now, complete_until
from ripplecast.models.base import Question, as_horizon
from ripplecast.models.checkpoints import history_at
from ripplecast.models.ripple.features.extraction import feature_table

_OWN_COLUMNS = ("cascade", "age", "observed", "final")


def features(
    log: Any,
    at: Duration | Iterable[Duration] | None = None,
    *,
    now: Now = None,
    measure: str | None = None,
    features: list[str] | None = None,
    horizon: Duration | None = None,
) -> pl.DataFrame:
    """The features of each post at each age. None of them reads past that age.

    Args:
        log, at, now, measure: As in `forecast`.
        features: Columns of the posts to add. One named like a column of this table gets "feature:" in front.
        horizon: Adds `final`, the size at this age, as a target. It is null until that is known, and for a
            post whose start was missed.

    Returns:
        A row per post and age: `cascade`, `age`, `observed`, and a column per feature, null where unknown.

    Example:
        >>> import ripplecast as rc
        >>> rc.features("examples/shares.csv", at="1h", horizon="1d").columns[:4]
        ['cascade', 'age', 'observed', 'final']
    """
    log, question = prepared(log, [], Question(), measure, features)
    cutoffs, _ = cutoffs_for(log, None if at is None else each_in_seconds(at), now)
    table = pl.DataFrame(
        {"cascade": log.ids.gather(cutoffs.cascade), "age": cutoffs.age, "observed": log.counts.by(cutoffs)}
    )
    if horizon is not None:
        ends = Cutoffs.grid(cutoffs.cascade, [as_horizon(horizon)])
        history = history_at(log, complete_until(log, now))
        final = np.where(np.isin(cutoffs.cascade, history.posts), history.outcome(ends), np.nan)
        table = table.with_columns(final=pl.Series(final, nan_to_null=True).cast(pl.Int64))
    inputs = feature_table(log, cutoffs, question.features).fill_nan(None)
    return table.hstack(inputs.rename(lambda name: f"feature:{name}" if name in _OWN_COLUMNS else name))
