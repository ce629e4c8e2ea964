"""Read the values of a mapping, which come as Python values or as text that has kept its YAML spelling."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from math import isfinite
from typing import NamedTuple, TypeVar

from runner.timing.calendar.describe import describe_day, describe_moment
from runner.timing.calendar.dst import instant_of, offset_at
from runner.timing.calendar.fields import whole_number
from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST
from runner.timing.datetimes import parse_time_of_day, read_iso
from runner.timing.errors import RuleError, Under, quoted, suggestion

T = TypeVar("T")
DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MAX_LENGTH = 10_000
_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DATE_USAGE = "write it like 2030-01-31, '2030-01-31 07:30' or 2030-01-31T07:30:00+01:00"
_MAX_VALUES = 10_000
_MAX_DEPTH = 32


class Fields:
    """A mapping with known keys. An error in reading a value carries its key."""

    def __init__(self, mapping: Mapping[object, object], known: Collection[str], aliases: Mapping[str, str]) -> None:
        self.values: dict[str, object] = {}
        for key, value in mapping.items():
            if not isinstance(key, str):
                raise RuleError(f"unknown key {quoted(key)}", f"the keys are {', '.join(known)}")
            if key not in known:
                hint = suggestion(aliases.get(key.lower(), key), known, f"the keys are {', '.join(known)}")
                raise RuleError(f"unknown key {quoted(key)}", hint, (key,))
            self.values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def among(self, *keys: str) -> list[str]:
        return [key for key in keys if key in self.values]

    def one(self, key: str, read: Callable[[str], T]) -> T | None:
        if key not in self.values:
            return None
        with Under(key):
            return read(text_of(self.values[key]))

    def each(self, key: str, read: Callable[[str], T]) -> list[T]:
        """What `read` makes of each item of a list or a comma-separated text, in lower case."""

        def read_all(value: object) -> list[T]:
            text = text_of(value).lower()
            items = [re.sub(r" ?([-/]) ?", r"\1", item.strip()) for item in text.split(",")]
            if "" in items:
                raise RuleError(f"{key} {quoted(text)} has an empty item", "give a value, or remove the extra comma")
            return [read(item) for item in dict.fromkeys(items)]

        return [result for results in self.items(key, read_all) for result in results]

    def items(self, key: str, read: Callable[[object], T], *, may_be_empty: bool = False) -> list[T]:
        """What `read` makes of each item of a list, or of a value that stands alone."""
        if key not in self.values:
            return []
        value, results = self.values[key], []
        with Under(key):
            if not isinstance(value, list | tuple | range):
                return [read(value)]
            if not value and not may_be_empty:
                raise RuleError(f"{key} is an empty list", "give a value, or leave the key out")
            for index, item in enumerate(value):
                with Under(index):
                    results.append(read(item))
        return results


def text_of(value: object) -> str:
    """A single value as it would be written in YAML, with single spaces."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        length = abs(value)
        return f"{'-' * (value.days < 0)}{length.days}d{length.seconds + length.microseconds / 1e6:f}s"
    if isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() < 64):
        if len(text := str(value)) > _MAX_LENGTH:
            raise RuleError(f"{quoted(value)} is longer than {_MAX_LENGTH} characters", "use ranges, steps or a list")
        return " ".join(text.split())
    if value is None:
        raise RuleError("the value is missing", "give one, or leave the key out")
    raise RuleError(f"{quoted(value)} cannot be used here", "give a single text, number, date or time")


def read_truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise RuleError(f"{quoted(text)} is not true or false", "write true or false")
    return _TRUTHS[text.lower()]


def read_count(text: str) -> int:
    if not (count := whole_number(text)):
        raise RuleError(f"{quoted(text)} is not a whole number from 1 to 999999999", "write it like 10")
    return count


class Moment(NamedTuple):
    """A date, or a date and time, in a zone."""

    wall: int
    instant: int
    last_instant: int  # the end of the day, for a date
    is_date: bool

    def describe(self) -> str:
        return describe_day(self.wall // DAY) if self.is_date else describe_moment(self.wall)


def read_moment(text: str, zone: tzinfo) -> Moment:
    match = re.fullmatch(rf"({DATE})(?:(?:t| at | )(.+))?", text.lower())
    if not match:
        raise RuleError(f"{quoted(text)} is not a date, or a date and time", _DATE_USAGE)
    try:
        if match[2] and not re.search(r"[-+z]|:.*\.[0-9]", match[2]):
            return moment_of(read_iso(match[1]) + parse_time_of_day(match[2]) * _SECOND, zone)
        return moment_of(read_iso(text), zone, is_date=not match[2])
    except RuleError as error:
        raise RuleError(error.message, _DATE_USAGE) from None


def moment_of(written: datetime, zone: tzinfo, *, is_date: bool = False) -> Moment:
    wall = (written.replace(tzinfo=None) - _EPOCH) // _SECOND
    if (offset := written.utcoffset()) is None:
        instant = instant_at(wall, zone)
    else:
        instant = wall - offset // _SECOND
        wall = instant + offset_at(instant, zone)
    if not EARLIEST <= wall <= LATEST:
        raise RuleError(f"{written.isoformat()} is outside the years 1 to 9999", "use a time in that range")
    return Moment(wall, instant, instant_at(wall + DAY, zone) - 1 if is_date else instant, is_date)


def instant_at(wall: int, zone: tzinfo) -> int:
    if wall > LATEST:
        return wall - offset_at(wall, zone)
    return int(instant_of(_EPOCH + wall * _SECOND, zone))


def read_range(text: str, zone: tzinfo) -> tuple[Moment, Moment]:
    """The two ends of `first..last`; a single date or time is both."""
    first_text, dots, last_text = text.partition("..")
    first = read_moment(first_text.strip(), zone)
    last = read_moment(last_text.strip(), zone) if dots else first
    if last.wall + DAY * last.is_date <= first.wall - (not last.is_date):
        raise RuleError(f"the range {quoted(text)} runs backwards", "put the earlier date first")
    return first, last


def read_params(given: object) -> dict[str, object]:
    """A copy as JSON data, in which a date or time is its ISO text."""
    left = _MAX_VALUES

    def entries(mapping: Mapping[object, object], depth: int) -> dict[str, object]:
        for key in mapping:
            if not isinstance(key, str):
                raise RuleError(f"the name {quoted(key)} is not a text", "put it in quotes")
        return {str(key): copy(str(key), value, depth) for key, value in mapping.items()}

    def copy(key: str | int, value: object, depth: int) -> object:
        nonlocal left
        left -= 1
        with Under(key):
            if left < 0 or depth > _MAX_DEPTH:
                raise RuleError("params is too large or nested too deeply", "pass the path of a file instead")
            if isinstance(value, Mapping):
                return entries(value, depth + 1)
            if isinstance(value, list | tuple):
                return [copy(index, item, depth + 1) for index, item in enumerate(value)]
            return _plain(value)

    with Under("params"):
        if not isinstance(given, Mapping):
            raise RuleError(f"params must be a mapping, not {quoted(given)}", "write it like {region: eu}")
        return entries(given, 0)


def _plain(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    is_number = isfinite(value) if isinstance(value, float) else isinstance(value, int) and value.bit_length() < 4096
    if is_number or value is None or isinstance(value, str):
        return value
    raise RuleError(
        f"{quoted(value)} cannot be a parameter's value", "use text, a number, a boolean, a list or a mapping"
    )


def describe_params(params: Mapping[str, object]) -> str:
    said = (f"{name if name.isidentifier() else repr(name)}={_shown(params[name])}" for name in sorted(params))
    return f"with {', '.join(said)}"


def _shown(value: object) -> str:
    text = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value, sort_keys=True)
