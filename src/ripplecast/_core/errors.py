"""The one exception that Ripplecast raises on purpose."""

from typing import Any

from ripplecast._core.messages import Message


class RipplecastError(ValueError):
    """Input or settings that cannot be used. Its `message` says what was found, where, and what to do.

    It takes a `Message`, the arguments of one, or plain text.

    Example:
        >>> import ripplecast as rc
        >>> try:
        ...     rc.forecast("examples/shares.csv", horizon="90d")
        ... except rc.RipplecastError as error:
        ...     print(error.message.code, error, sep=": ")
        bad_horizon: The horizon must be from 1h to 30d, not 90d.
    """

    def __init__(self, code: str | Message, template: str | None = None, /, **values: Any) -> None:
        if isinstance(code, str):
            code = Message(code, template, **values) if template else Message("other", "{text}", text=code)
        super().__init__(code)
        self.message = code
