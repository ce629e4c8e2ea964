"""The functions that an expression may call."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, NamedTuple

from runner.conditions.datetimes import read_duration, read_time
from runner.conditions.errors import OperationError
from runner.conditions.expressions.operators import bounded, read_number
from runner.conditions.values import Duration, as_json, as_text, json_text, kind_of
from runner.timing import RuleError


class Helper(NamedTuple):
    function: Callable[..., Any]
    arguments: int
    usage: str


def _duration(value: Any) -> Duration:
    try:
        return value if isinstance(value, Duration) else read_duration(value)
    except RuleError:
        raise OperationError("that is not a duration such as 90s, 1h30m or 2 days") from None


def _format(value: Any, pattern: Any) -> Any:
    if not isinstance(pattern, str):
        raise OperationError(f"the pattern is {kind_of(pattern)}, not text")
    if isinstance(value, str):
        value = read_time(value) or value
    if not isinstance(value, date | int | float):
        raise OperationError(f"only a time, a date or a number can be formatted, not {kind_of(value)}")
    if len(pattern) > 1000 or re.search(r"%[-_^#+]*\d{3}" if isinstance(value, date) else r"\d{4}", pattern):
        raise OverflowError
    try:
        return format(value, pattern)
    except ValueError:
        raise OperationError(f"the pattern does not suit {kind_of(value)}") from None


def _len(value: Any) -> int:
    if not isinstance(value, str | list | tuple | Mapping):
        raise OperationError(f"{kind_of(value)} has no length")
    return len(value)


def _int(value: Any) -> int:
    number = read_number(value) if isinstance(value, str) else value.total if isinstance(value, Duration) else value
    if isinstance(number, int | float):
        return int(bounded(number))
    what = kind_of(value) if not isinstance(value, str) else "the text" if value else "empty text"
    raise OperationError(f"{what} is not a number")


HELPERS = {
    "duration": Helper(_duration, 1, "duration('1d')"),
    "format": Helper(_format, 2, "format(run.slot, '%Y%m%d')"),
    "len": Helper(_len, 1, "len(outputs.files)"),
    "int": Helper(_int, 1, "int(env.LIMIT)"),
    "str": Helper(lambda value: bounded(as_text(value)), 1, "str(run.attempt)"),
    "json": Helper(lambda value: bounded(json_text(as_json(value))), 1, "json(outputs.extract)"),
}
