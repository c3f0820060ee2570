"""Word messages in a request's language, and name each option as the page labels its control."""

from typing import Annotated

from fastapi import Depends, Request

from ripplecast._core.messages import Option, Wording, catalogue

LABELS = {
    "columns": "Columns",
    "counts": "Counters hold",
    "counts_total": "Running totals",
    "counts_new": "Increases",
    "dates": "Date order",
    "dates_day-first": "Day first",
    "dates_month-first": "Month first",
    "dates_year-first": "Year first",
    "encoding": "Encoding",
    "first_row": "A post’s first row is",
    "first_row_post": "The post itself",
    "first_row_share": "A share",
    "folds": "Split",
    "format": "Rows are",
    "format_events": "Single events",
    "format_totals": "Readings of totals",
    "horizon": "Horizon",
    "measure": "Measure",
    "min_shares": "Fewest",
    "model": "Model",
    "now": "Moment",
    "numeric_times": "Numeric times",
    "numeric_times_epoch": "Since 1970",
    "numeric_times_relative": "Since the post",
    "numeric_times_excel": "Excel days",
    "overlap": "Rows in two files are",
    "overlap_repeated": "The same events",
    "overlap_new": "Different events",
    "posts": "Table of posts",
    "read_at": "Read at",
    "repeated_hour": "Repeated hour",
    "repeated_hour_earliest": "The earlier one",
    "repeated_hour_latest": "The later one",
    "sheet": "Sheet",
    "timezone": "Time zone",
    "users": "Table of users",
}
"""Of options, and of their values. The Chinese ones are in the catalogue, as `option_<key>`."""


def label_of(name: str, language: str) -> str:
    return catalogue(language).get(f"option_{name}", LABELS.get(name, name))


def value_label(name: str, value: str, language: str) -> str:
    if name == "columns":
        ours, _, theirs = value.partition("=")
        return ours if theirs == "NAME" else f"{ours} ← {theirs or '—'}"
    return label_of(key, language) if (key := f"{name}_{value}") in LABELS else value


def wording_of(request: Request) -> Wording:
    """By the `lang` parameter, which links and event streams can carry, or else by Accept-Language."""
    asked = request.query_params.get("lang") or request.headers.get("accept-language", "")
    language = "zh" if asked.lower().startswith("zh") else "en"

    def control(option: Option) -> str:
        label, colon = label_of(option.name, language), "：" if language == "zh" else ": "
        return (
            f"“{label}{colon}{value_label(option.name, option.value, language)}”"
            if option.value
            else f"“{label}”"
        )

    return Wording(control, language)


Worded = Annotated[Wording, Depends(wording_of)]
