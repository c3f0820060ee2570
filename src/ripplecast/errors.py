"""The one exception that Ripplecast raises on purpose."""


class RipplecastError(ValueError):
    """Input or settings that cannot be used. The message says what was found, where, and what to do."""
