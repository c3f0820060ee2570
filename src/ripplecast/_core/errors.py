"""The one exception that Ripplecast raises on purpose."""

from typing import Any

from ripplecast._core.messages import Message


class RipplecastError(ValueError):
    """Input or settings that cannot be used. Its `message` says what was found, where, and what to do.

    It takes a `Message`, or the arguments of one.
    """

    def __init__(self, code: str | Message, template: str | None = None, /, **values: Any) -> None:
        if isinstance(code, str):
            code = (
                Message("other", "{text}", text=code)
                if template is None
                else Message(code, template, **values)
            )
        super().__init__(code)
        self.message = code
