"""The operators and functions of an expression. Each raises OperationError rather than guess, and limits its size."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from math import isfinite
from typing import Any

from runner.conditions.datetimes import moved, read_duration, read_time
from runner.conditions.errors import OperationError
from runner.conditions.values import (
    Duration,
    IncompleteOutput,
    JsonText,
    as_json,
    as_text,
    json_text,
    kind_of,
    read_boolean,
)
from runner.timing import RuleError
from runner.timing.datetimes import timestamp

_MAX_SIZE = 8 << 20  # characters and items in a value: twice the limit for a task's output
_MAX_BITS = 1024
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,300}(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


def bounded(value: Any) -> Any:
    if isinstance(value, int | float):
        if value.bit_length() > _MAX_BITS if isinstance(value, int) else not isfinite(value):
            raise OverflowError
        return value
    size, pending = 0, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str | list | tuple | dict):
            if (size := size + len(item)) > _MAX_SIZE:
                raise OverflowError
            if not isinstance(item, str):
                pending += [*item, *item.values()] if isinstance(item, dict) else item
    return value


def read_number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text.strip())
    return None if not match else float(text) if match.lastindex else int(text)


def equal(left: Any, right: Any) -> bool:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(equal(item, right[key]) for key, item in left.items())
    pair = _comparable(left, right)
    if pair is None and _is_time_and_other(left, right):
        raise _mismatch(left, right)
    return bool(pair[0] == pair[1]) if pair else left is right


def ordered(holds: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if pair := _comparable(left, right):
        return holds(*pair)
    raise _mismatch(left, right)


def within(item: Any, whole: Any) -> bool:
    if isinstance(whole, list | tuple):
        return any(equal(item, each) for each in whole)
    if isinstance(whole, str | Mapping) and isinstance(item, str | int | float | date):
        return as_text(item) in whole
    raise OperationError(f"cannot look for {kind_of(item)} in {kind_of(whole)}")


def _is_time_and_other(left: Any, right: Any) -> bool:
    """Treating these as unequal would hide a mistyped date. None and empty text are simply not set."""
    return (isinstance(left, date) or isinstance(right, date)) and not any(side in (None, "") for side in (left, right))


def _mismatch(left: Any, right: Any) -> OperationError:
    kinds = [kind_of(left), kind_of(right)]
    if "text" in kinds:
        other = kinds[kinds[0] == "text"]
        if other in ("a number", "a date", "a time", "a duration"):
            text = "empty text" if "" in (left, right) else f"text that is not {other}"
            example = ", such as '2030-01-31' or '2030-01-31T07:30'" if other in ("a date", "a time") else ""
            return OperationError(f"cannot compare {other} with {text}{example}")
    return OperationError(f"cannot compare {kinds[0]} with {kinds[1]}")


def _comparable(left: Any, right: Any) -> tuple[Any, Any] | None:
    """Both as values of one kind. Text is read as whatever the other side is."""
    for side in (left, right):
        if isinstance(side, IncompleteOutput):
            side.refuse()
    if isinstance(left, str):
        if isinstance(right, str):
            return left, right
        left = _read_like(left, right)
    elif isinstance(right, str):
        right = _read_like(right, left)
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left, right
    if isinstance(left, Duration) and isinstance(right, Duration):
        return left.total, right.total
    if isinstance(left, datetime) and isinstance(right, datetime):
        zone = left.tzinfo or right.tzinfo or UTC
        return timestamp(left, zone), timestamp(right, zone)
    if isinstance(left, date) and isinstance(right, date):
        return left.toordinal(), right.toordinal()
    return None


def _read_like(text: str, other: Any) -> Any:
    if isinstance(other, bool):
        return read_boolean(text)
    if isinstance(other, int | float):
        return read_number(text)
    if isinstance(other, Duration):
        try:
            return read_duration(text)
        except RuleError:
            return None
    return read_time(text) if isinstance(other, date) else None


def calculate(sign: str, left: Any, right: Any) -> Any:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return _with_numbers(sign, left, right)
    if sign == "+" and isinstance(left, str) and isinstance(right, str):
        return bounded(left + right)
    if sign == "+" and isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return bounded([*left, *right])
    if (result := _with_times(sign, left, right)) is not None:
        return result
    hint = ""
    if isinstance(left, date) or isinstance(right, date):
        hint = "; move a time with duration('1d'), or make text of it with format() or str()"
    elif isinstance(left, str) or isinstance(right, str):
        hint = "; convert one with int() or str()"
    raise OperationError(f"cannot use {sign} on {kind_of(left)} and {kind_of(right)}{hint}")


def _with_numbers(sign: str, left: float, right: float) -> Any:
    if sign == "**" and isinstance(left, int) and (abs(left).bit_length() - 1) * max(right, 0) > _MAX_BITS:
        raise OverflowError
    result = _ARITHMETIC[sign](left, right)
    if isinstance(result, complex):
        raise OperationError("a negative number has no such root")
    return bounded(result)


def _with_times(sign: str, left: Any, right: Any) -> Any:
    if sign in ("+", "*") and isinstance(right, Duration) == (sign == "*") and Duration in (type(left), type(right)):
        left, right = right, left  # so that a duration is the second of a sum and the first of a product
    if isinstance(left, Duration):
        if sign in ("*", "/") and isinstance(right, int | float):
            days, part = divmod(calculate(sign, left.days, right), 1)
            return Duration(int(days), bounded(calculate(sign, left.seconds, right) + part * 86400))
        if sign in ("/", "//") and isinstance(right, Duration):
            return calculate(sign, left.total, right.total)
    if sign not in ("+", "-"):
        return None
    left, right = (read_time(side) if isinstance(side, str) else side for side in (left, right))
    if isinstance(right, Duration):
        by = right if sign == "+" else -right
        if isinstance(left, Duration):
            return Duration(left.days + by.days, left.seconds + by.seconds)
        return moved(left, by) if isinstance(left, date) else None
    if sign == "-" and isinstance(left, date) and isinstance(right, date) and (pair := _comparable(left, right)):
        exact = isinstance(left, datetime) and isinstance(right, datetime)
        return Duration(0, pair[0] - pair[1]) if exact else Duration(pair[0] - pair[1], 0)
    return None


def signed(sign: str, value: Any) -> Any:
    if isinstance(value, int | float | Duration):
        return -value if sign == "-" else value
    raise OperationError(f"cannot put {sign} before {kind_of(value)}")


def look_up(whole: Any, key: Any) -> Any:
    if isinstance(whole, IncompleteOutput):
        part = look_up(whole.parts, key)
        return part.refuse() if isinstance(part, IncompleteOutput) and part.parts is None else part
    if isinstance(whole, JsonText):
        whole = whole.fields()
    if isinstance(whole, Mapping) and isinstance(key, str | int):
        if (name := as_text(key)) not in whole:
            raise OperationError("the mapping has no such key")
        return whole[name]
    if isinstance(whole, str | list | tuple) and isinstance(key, int):
        if not -len(whole) <= key < len(whole):
            raise OperationError("the index is past the end" if whole else "there is nothing in it")
        return whole[key]
    hint = ""
    if isinstance(whole, date):
        hint = "; use format(), as in format(run.slot, '%Y')"
    elif isinstance(whole, JsonText):
        hint = "; a secret output has keys only if it is a JSON object"
    elif isinstance(whole, str):
        hint = "; a task's output has keys with `output: json`"
    raise OperationError(f"{kind_of(whole)} has no {'keys' if isinstance(key, str) else 'such item'}{hint}")


def cut(whole: Any, *bounds: Any) -> Any:
    if not isinstance(whole, str | list | tuple):
        raise OperationError(f"cannot take a slice of {kind_of(whole)}")
    if not all(bound is None or isinstance(bound, int) for bound in bounds) or bounds[2] == 0:
        raise OperationError("a slice takes whole numbers, and a step other than 0")
    return whole[slice(*bounds)]


def mapping_of(*keys_and_values: Any) -> Any:
    return bounded(dict(zip(map(as_text, keys_and_values[::2]), keys_and_values[1::2], strict=True)))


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


# Each with its number of arguments, and an example.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int, str]] = {
    "duration": (_duration, 1, "duration('1d')"),
    "format": (_format, 2, "format(run.slot, '%Y%m%d')"),
    "len": (_len, 1, "len(outputs.files)"),
    "int": (_int, 1, "int(env.LIMIT)"),
    "str": (lambda value: bounded(as_text(value)), 1, "str(run.attempt)"),
    "json": (lambda value: bounded(json_text(as_json(value))), 1, "json(outputs.extract)"),
}
