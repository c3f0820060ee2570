"""Notes on a table of forecasts."""

import polars as pl

from ripplecast._core.progress import note
from ripplecast.cascades import Cascades
from ripplecast.io.clock import complete_until
from ripplecast.models.base import Model, Question
from ripplecast.models.checkpoints import unlearned
from ripplecast.models.drift import drift


def note_caveats(
    model: Model, log: Cascades, table: pl.DataFrame, question: Question, now: int | None = None
) -> None:
    """Say what a reader of this table could otherwise miss."""
    for message in model.notes(log, table):
        note(message)
    if model.pretrained:
        now = complete_until(log, None) if now is None else now
        if warning := drift(model, log, now, question):
            note(warning)
    if "unknown" in table and (count := table["unknown"].count()):
        note(
            "start_missed",
            "The log misses the start of the post in {count:row|rows}, and `unknown` says what it lacks.",
            count=count,
        )
    if "at_least" in table and (count := int(table["at_least"].sum())):
        note(
            "rows_at_cap",
            "The counter stops at {cap:,.0f}, so in {count:row|rows} the count and its forecast are lower "
            "bounds.",
            cap=log.counts.cap,
            count=count,
        )
    if question.features and not model.learns and not set(question.features) <= set(model.features):
        note(
            "features_unused", "{model} does not learn, so it makes no use of {@features}.", model=model.name
        )
    # A model with a fallback of its own is meant to start from that, though it then reads no features.
    meant_to_learn = model.learns and (question.features or not model.fallback())
    if meant_to_learn and (count := int(unlearned(table).sum())):
        note(
            "too_little_history",
            "{model} had too little to learn from for {count:row|rows}, so a stand-in made those forecasts. "
            "It learns only from earlier posts, in a log with dates.",
            model=model.name,
            count=count,
        )
    if question.passing is not None and not model.gives_probability:
        note("no_probability", "This model gives no probability of passing a size: `ripple` and `prior` do.")
