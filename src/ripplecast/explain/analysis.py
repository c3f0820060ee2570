"""One post as it stood at some age, with what its views have in common."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast.cascades import VIEW, Cascades, Cutoffs
from ripplecast.evaluation.scores import ape
from ripplecast.explain.timeline import known_sizes, post_timeline, timeline_cutoffs
from ripplecast.explain.whatif import without_shares
from ripplecast.forecasting import predict
from ripplecast.models.base import Model, Question
from ripplecast.models.seismic.model import PAPER_MODELS, Seismic, forecast_paper
from ripplecast.models.seismic.parameters import SeismicParameters

MOST_FRAMES = 1_000


@dataclass(frozen=True)
class PostAnalysis:
    post: Cascades
    """The one cascade with its views, up to the last timeframe's end."""
    question: Question
    parameters: SeismicParameters
    timeline: pl.DataFrame
    sizes: tuple[int | None, int | None]
    """The one-day size and the final size, each None until its time has passed."""

    @classmethod
    def of(
        cls, post: Cascades, age: float, question: Question, parameters: SeismicParameters
    ) -> "PostAnalysis":
        if (frames := len(timeline_cutoffs(age, parameters, question.horizon))) > MOST_FRAMES:
            raise RipplecastError(
                "too_many_to_draw",
                "This post has {frames} timeframes, and the page draws {most} at most. "
                "Make the last of {@timeframes} longer.",
                frames=frames,
                most=MOST_FRAMES,
            )
        known = post.age <= min(age, question.horizon)
        return cls(
            post if known.all() else post.keep_events(known),
            question,
            parameters,
            post_timeline(post, age, parameters, question.horizon),
            known_sizes(post, age, question.horizon),
        )

    @property
    def shares(self) -> Cascades:
        return self.post.counted()

    @property
    def ends(self) -> NDArray[np.float64]:
        """The age at which each timeframe ends."""
        return self.timeline["age"].to_numpy()

    @property
    def bounds(self) -> NDArray[np.int64]:
        """The position in `shares` at which each timeframe starts, and their number last."""
        return np.append(0, self.timeline["observed"].to_numpy()) + 1

    def frame_at(self, age: float) -> int:
        """The timeframe that holds this age, or else the last."""
        return min(int(np.searchsorted(self.ends, age)), len(self.ends) - 1)

    def forecasts(self, model: Model) -> pl.DataFrame:
        """A model's forecast, range, reasons and APE at each timeframe's end."""
        table = predict(model, self.post, Cutoffs.grid([0], self.ends), replace(self.question, reasons=True))
        return table.with_columns(ape2=ape(pl.col("forecast"), pl.lit(self.sizes[1], pl.Int64)))

    def left_out(
        self, frame: int, shares: NDArray[np.int64], initial: float | None, model: Model, name: str
    ) -> dict[str, Any]:
        """`model` and the papers' models at a timeframe's end, with and without these of `shares`."""
        parameters = self.parameters if initial is None else replace(self.parameters, initial_degree=initial)
        cutoffs = Cutoffs.grid([0], self.ends[frame : frame + 1])
        models = {name: model} | {name: Seismic(name, parameters) for name in PAPER_MODELS}

        def state(post: Cascades) -> dict[str, Any]:
            terms = forecast_paper("speed", post, cutoffs, parameters, self.question.horizon)
            forecasts = {name: predict(model, post, cutoffs, self.question) for name, model in models.items()}
            return {
                **terms.select("observed", "adjusted_infectiousness", "safe_mean_degree").row(0, named=True),
                "forecasts": {
                    name: table.select("forecast", "supercritical").row(0, named=True)
                    for name, table in forecasts.items()
                },
            }

        events = np.flatnonzero(self.post.action != VIEW)[shares]
        return {
            "shares": len(shares),
            "with": state(self.post),
            "without": state(without_shares(self.post, events)),
        }


def settled_age(age: float, question: Question) -> float:
    """`age`, or the age from which nothing on the page changes any more, if that is less."""
    return min(age, max(question.horizon, DAY))
