"""The built-in model, which reads only a post's counts. `scripts/fit_prior.py` writes its file."""

from pathlib import Path

from ripplecast._core.messages import Message
from ripplecast.models.ripple.loading import from_json
from ripplecast.models.ripple.model import Trained

PRIOR_FILE = Path(__file__).with_name("prior.json")


class Prior(Trained):
    name = "prior"
    training_note = Message("learned_from_prior", "built-in prior")
    pretrained = False

    def to_json(self) -> None:
        """It has learned nothing from the user's log that would have to be kept."""


PRIOR = from_json(PRIOR_FILE.read_bytes(), str(PRIOR_FILE), Prior)
