"""The values of the language (JSON data, dates, times and durations), and how they are written out."""

import json
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, NoReturn

from runner.conditions.errors import EvaluationError, OperationError

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Duration:
    """Calendar days, which keep the time of day across a clock change, and elapsed seconds."""

    def __init__(self, days: int, seconds: float) -> None:
        self.days = days
        self.seconds = seconds

    @property
    def total(self) -> float:
        return self.days * 86400 + self.seconds

    def __neg__(self) -> "Duration":
        return Duration(-self.days, -self.seconds)

    def __bool__(self) -> bool:
        return self.total != 0

    def __str__(self) -> str:
        if self.total < 0:
            return f"-{-self}"
        days, seconds = (self.days, self.seconds) if min(self.days, self.seconds) >= 0 else (0, self.total)
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        amounts = days, *divmod(minutes, 60), milliseconds / 1000
        return "".join(f"{amount:.15g}{unit}" for amount, unit in zip(amounts, "dhms", strict=True) if amount) or "0s"


class JsonText(str):
    """A secret output: text as it was printed, which also has fields if it is a JSON object or list."""

    __slots__ = ()

    def fields(self) -> Any:
        """The object or list, else the text itself."""
        try:
            parsed = json.loads(self.removeprefix("\ufeff"), parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            return self
        return parsed if isinstance(parsed, dict | list) else self


class _NotKeptError(OperationError, EvaluationError):
    """An incomplete output is refused both within an operation and where a value is written out."""


class IncompleteOutput:
    """An output that was not kept, or one with such a part. Its other `parts` can be looked up; any other use fails."""

    def __init__(self, problem: str, parts: Any = None) -> None:
        self.problem = problem
        self.parts = parts

    def refuse(self) -> NoReturn:
        raise _NotKeptError(self.problem)

    __bool__ = __str__ = refuse


def as_json(value: Any) -> Any:
    """Plain JSON data: dates and times become ISO text, and durations text such as 1d2h."""
    if value is None or isinstance(value, str | int | float):
        return str(value) if type(value) is JsonText else value
    if isinstance(value, Mapping):
        return {as_text(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat("T", "milliseconds" if value.microsecond else "seconds")
    return str(value)


def as_text(value: Any) -> str:
    """Text as it is, none as nothing, times in ISO form, and all else as JSON."""
    plain = as_json(value)
    return plain if isinstance(plain, str) else "" if plain is None else json_text(plain)


def json_text(plain: Any) -> str:
    return json.dumps(plain, ensure_ascii=False)


def read_boolean(value: Any) -> bool | None:
    return _BOOLEANS.get(as_text(value).strip().lower())


def kind_of(value: Any) -> str:
    if isinstance(value, IncompleteOutput):
        return f"an incomplete output ({value.problem})"
    kinds: tuple[tuple[Any, str], ...] = (
        (str, "text"),
        (bool, "true or false"),
        (int | float, "a number"),
        (datetime, "a time"),
        (date, "a date"),
        (Duration, "a duration"),
        (Mapping, "a mapping"),
        (list | tuple, "a list"),
    )
    return next((words for kind, words in kinds if isinstance(value, kind)), "none")
