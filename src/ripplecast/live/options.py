"""The settings of a live server."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ripplecast._core.durations import DAY
from ripplecast._core.errors import RipplecastError
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.alerts.webhook import Webhook
from ripplecast.models.base import Question
from ripplecast.models.registry import DEFAULT_MODEL, ModelChoice
from ripplecast.models.seismic.parameters import SeismicParameters

MOST_TOP = 1_000


@dataclass(frozen=True)
class LiveOptions:
    model: ModelChoice = DEFAULT_MODEL
    question: Question = field(default_factory=Question)
    parameters: SeismicParameters = field(default_factory=SeismicParameters)
    measure: str | None = None
    """By default the first that the store has."""
    top: int = 100
    """The length of the running ranking and of each day's list."""
    rules: Sequence[AlertRule] = ()
    webhook: Webhook | None = None
    retention: float | None = None
    """Seconds after its last event at which a post is deleted."""
    quiet_after: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.top <= MOST_TOP:
            raise RipplecastError(
                "bad_live_top", "{@top} must be from 1 to {most}, not {top}.", most=MOST_TOP, top=self.top
            )
        if self.retention is not None and self.retention < (least := self.question.horizon + DAY):
            raise RipplecastError(
                "retention_too_short",
                "A retention of {found:duration} would delete posts before their outcome is known. "
                "It must be {least:duration} or more: the horizon and a day.",
                found=self.retention,
                least=least,
            )
