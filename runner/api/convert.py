"""Python's values as the plain data and text that a file or a command line would give."""

import math
import os
from collections.abc import Mapping, Set
from datetime import UTC, date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from zoneinfo import ZoneInfo

from runner.model.errors import FlowrunError
from runner.operations.project.time_options import read_duration
from runner.timing import Schedule

Time = date | str  # a datetime is a date
Duration = timedelta | str | float
Path = str | os.PathLike[str]

_MAX_DEPTH = 64
_UNITS = {"d": timedelta(days=1), "h": timedelta(hours=1), "m": timedelta(minutes=1), "s": timedelta(seconds=1)}


def plain(value: object, where: str, depth: int = 0) -> Any:
    """A copy that JSON can hold. `where` names the value in an error."""
    if depth > _MAX_DEPTH:
        raise FlowrunError(f"{where[:60]}... is nested more than {_MAX_DEPTH} deep", "does it contain itself?")
    if isinstance(value, Enum):
        return plain(value.value, where, depth)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(plain(key, where)): plain(item, f"{where}.{key}", depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range | Set):
        items = [plain(item, f"{where}[{index}]", depth + 1) for index, item in enumerate(value)]
        return sorted(items, key=lambda item: (len(str(item)), str(item))) if isinstance(value, Set) else items
    if isinstance(value, Schedule):
        return [
            {**(rule if isinstance(rule := member.canonical, dict) else {"cron": rule}), "timezone": member.timezone}
            for member in value.members
        ]
    return _as_text(value, where)


def _as_text(value: object, where: str) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        whole = (f"{value // size}{unit}" for unit, size in _UNITS.items() if not value % size)
        return next(whole, f"{value.total_seconds():f}s")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Decimal | ZoneInfo) or value is UTC:
        return str(value)
    what = repr(value) if isinstance(value, float) else f"a value of type {type(value).__name__}"
    hint = "only a task's 'call' may be a function" if callable(value) else "use text, numbers, dates, lists and dicts"
    raise FlowrunError(f"{where} is {what}, which a workflow cannot hold", hint)


def time_text(value: Time, name: str) -> str:
    if not isinstance(value, date | str):
        raise FlowrunError(
            f"{name}: {value!r} is not a time", "give a datetime, a date or text like '2027-03-01T02:00'"
        )
    return value if isinstance(value, str) else value.isoformat()


def optional_time(value: Time | None, name: str) -> str | None:
    return None if value is None else time_text(value, name)


def seconds(value: Duration, name: str) -> float:
    return read_duration(value.total_seconds() if isinstance(value, timedelta) else value, name)


def optional_count(value: int | None, name: str, minimum: int = 1) -> int | None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int) or not minimum <= value <= 10**9):
        raise FlowrunError(f"{name}: {value!r} is not a whole number from {minimum} to 1,000,000,000")
    return value


def absolute(path: Path) -> str:
    """So that a later change of the working folder moves nothing."""
    return os.path.abspath(os.path.expanduser(path))
