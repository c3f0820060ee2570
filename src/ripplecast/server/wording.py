"""Word messages in a request's language, and name each option as the page labels its control."""

from typing import Annotated

from fastapi import Depends, Request

from ripplecast._core.messages import Option, Wording, catalogue

LABELS = {
    "columns": "Columns",
    "counts": "Counters hold",
    "dates": "Date order",
    "encoding": "Encoding",
    "first_row": "First row of a post",
    "folds": "Split",
    "horizon": "Horizon",
    "measure": "Measure",
    "min_shares": "Score from",
    "model": "Model",
    "now": "Moment",
    "numeric_times": "Numeric times",
    "posts": "Table of posts",
    "read_at": "Read at",
    "repeated_hour": "Repeated hour",
    "sheet": "Sheet",
    "timezone": "Time zone",
    "users": "Table of users",
}
"""The Chinese ones are in the catalogue, as `option_<name>`."""


def wording_of(request: Request) -> Wording:
    """By the `lang` parameter, which links and event streams can carry, or else by Accept-Language."""
    asked = request.query_params.get("lang") or request.headers.get("accept-language", "")
    language = "zh" if asked.lower().startswith("zh") else "en"

    def label(option: Option) -> str:
        name = catalogue(language).get(f"option_{option.name}", LABELS.get(option.name, option.name))
        return f"“{name}: {option.value}”" if option.value else f"“{name}”"

    return Wording(label, language)


Worded = Annotated[Wording, Depends(wording_of)]
