"""Errors, notes and verdicts as data, which each front words in its own terms and language.

A template is a format string. Besides the usual specs it has these:

    {rows:row is|rows are}   the number with the singular or plural: "1 row is", "1,200 rows are"
    {age:duration}           seconds, as "1h30m"
    {measure:word}           a term with an entry of its own in the catalogue, such as "shares"
    {@now}, {@model:prior}   an option by its Python name, perhaps with a value

A value may be another message, an `Option`, or a list, which is joined with commas. Translations are in
`locale/<language>/*.toml`, by code.
"""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from string import Formatter
from typing import Any

_FLAGS = {"rng": "seed", "columns": "column", "features": "feature", "models": "model"}


@dataclass(frozen=True)
class Option:
    """A setting by its Python name, with a value that would settle the matter."""

    name: str
    value: str = ""

    def as_argument(self) -> str:
        if self.name in ("columns", "where") and "=" in self.value:
            key, value = self.value.split("=", 1)
            return f'{self.name}={{"{key}": "{value}"}}'
        return f'{self.name}="{self.value}"' if self.value else f"`{self.name}`"

    def as_flag(self) -> str:
        return f"--{_FLAGS.get(self.name, self.name).replace('_', '-')} {self.value}".rstrip()


@dataclass(init=False)
class Message:
    """A code, an English template and its values. `str` words it for the front that is listening."""

    code: str
    template: str
    values: dict[str, Any]

    def __init__(self, code: str, template: str, /, **values: Any) -> None:
        self.code, self.template, self.values = code, template, values

    def __str__(self) -> str:
        return _wording.get().text(self)

    @property
    def options(self) -> list[Option]:
        """The options that it names."""
        found: list[Option] = []
        Wording(lambda option: found.append(option) or "").text(self)  # type: ignore[func-returns-value]
        return found


@dataclass(frozen=True)
class Wording(Formatter):
    """How a front names an option, and its language."""

    option: Callable[[Option], str] = Option.as_argument
    language: str = "en"

    def text(self, message: Message) -> str:
        return self.vformat(self.translate(message.code, message.template), (), message.values)

    def translate(self, code: str, english: str) -> str:
        return catalogue(self.language).get(code, english)

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return Option(str(key)[1:]) if str(key).startswith("@") else kwargs[str(key)]

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Option):
            return self.option(Option(value.name, format_spec or value.value))
        if isinstance(value, Message):
            return self.text(value)
        if isinstance(value, list | tuple):
            return self.translate("comma", ", ").join(self.format_field(item, format_spec) for item in value)
        if format_spec == "word":
            return self.translate(f"word_{value}", value)
        if format_spec == "duration":
            return self._duration(value)
        if "|" in format_spec:
            return f"{value:,} {format_spec.split('|')[bool(value != 1)]}"
        return format(value, format_spec or "," * isinstance(value, Integral))

    def _duration(self, length: float) -> str:
        rest = round(length)
        parts: list[str] = []
        for unit, seconds in (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)):
            count, rest = divmod(rest, seconds)
            if count or parts or unit == "s":
                parts.append(f"{count}{self.translate(f'unit_{unit}', unit)}" if count or not parts else "")
        return "".join(parts[:2])


_wording = ContextVar("wording", default=Wording())  # noqa: B039 - it is immutable


@contextmanager
def worded(wording: Wording) -> Iterator[None]:
    """Word the messages that are turned into text in this context."""
    token = _wording.set(wording)
    try:
        yield
    finally:
        _wording.reset(token)


def prose(sentences: Iterable[Message]) -> str:
    """Sentences as a paragraph, worded for the front that is listening."""
    return " ".join(map(str, sentences)).replace("。 ", "。")


@cache
def catalogue(language: str) -> dict[str, str]:
    """A language's templates by code."""
    files = (Path(__file__).parents[1] / "locale" / language).glob("*.toml")
    return {code: text for file in files for code, text in tomllib.loads(file.read_text("utf-8")).items()}
