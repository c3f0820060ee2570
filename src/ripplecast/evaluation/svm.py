"""The feature-based classifier that the WeSeer paper starts from (its section III-B)."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast.cascades import POST, SHARE, VIEW, Cascades, Cutoffs

FOLDS = 5
_MOST_EXAMPLES = 4_000


def svm_features(log: Cascades, cutoffs: Cutoffs) -> pl.DataFrame:
    """A row per cut-off, one for each cascade, with those of the paper's features that the log has."""
    log = log.as_of(cutoffs)
    given = {"action": log.action, "degree": log.degree, "user": log.user, "parent": log.parent}
    events = pl.DataFrame(
        {name: column for name, column in given.items() if column is not None}, nan_to_null=True
    )
    events = events.with_columns(*(log.labels if log.labels is not None else ()), row=log.cascade_of_events())

    def shared(name: str) -> pl.Expr:
        return pl.col(name).filter(pl.col("action") == SHARE)

    poster = pl.col("action") == POST
    wanted = {
        "reads": (pl.col("action") == VIEW).sum().log1p(),
        "first_level": (shared("parent") == pl.col("user").filter(poster).first()).mean(),
        "poster_degree": pl.col("degree").filter(poster).first().log1p(),
        "friends": shared("degree").sum().log1p(),
        "by_message": shared("channel").is_in(["private_chat", "group_chat", "chat"]).sum(),
        "on_moments": (shared("channel") == "moments").sum(),
        "female": (shared("gender") == "female").mean(),
        "mean_age": shared("age").mean(),
        "age_spread": shared("age").std(),
        "region_spread": shared("region").drop_nulls().unique_counts().entropy(),
    }
    features = events.group_by("row", maintain_order=True).agg(
        **{
            name: feature
            for name, feature in wanted.items()
            if set(feature.meta.root_names()) <= set(events.columns)
        }
    )
    features = features.with_columns(
        log.posts[name].log1p() for name in ("length", "subscribers") if name in log.posts
    )
    if log.dated:
        angle = log.as_times(log.start).dt.hour().to_numpy() * (2 * np.pi / 24)
        features = features.with_columns(hour_sine=np.sin(angle), hour_cosine=np.cos(angle))
    features = features.drop("row").cast(pl.Float64).fill_nan(None)
    return features.select(column for column in features if column.drop_nulls().n_unique() > 1)


def svm_accuracy(features: pl.DataFrame, above: NDArray[np.bool_], seed: int) -> float | None:
    """The cross-validated accuracy, or None without features or with too few cascades on either side."""
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    # Fitting takes quadratic time, so a large log is sampled.
    sample = np.random.default_rng(seed).permutation(len(above))[:_MOST_EXAMPLES]
    if not features.width or np.bincount(above[sample], minlength=2).min() < FOLDS:
        return None
    classifier = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), SVC())
    guesses = cross_val_predict(
        classifier, features.to_numpy()[sample], above[sample], cv=StratifiedKFold(FOLDS)
    )
    return float(np.mean(guesses == above[sample]))
