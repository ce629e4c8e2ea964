"""Read and print points in time and durations."""

import re
from datetime import datetime, time, timedelta, tzinfo

from runner.timing.calendar.dst import instant_of
from runner.timing.calendar.timeset import DAY, HOUR, MINUTE
from runner.timing.errors import RuleError, misspelled, quoted
from runner.timing.zones import find_zone

_MAX_YEARS = 100
_DURATION_USAGE = "write it like 90s, 1h30m, 2 days or 500ms; a bare number is seconds"
_MILLISECONDS = {
    spelling: milliseconds
    for spellings, milliseconds in (
        ("ms msec msecs millisecond milliseconds", 1),
        ("s sec secs second seconds", 1000),
        ("m min mins minute minutes", 1000 * MINUTE),
        ("h hr hrs hour hours", 1000 * HOUR),
        ("d day days", 1000 * DAY),
        ("w wk wks week weeks", 7000 * DAY),
    )
    for spelling in spellings.split()
}
_UNEVEN_UNITS = ("mo", "mos", "mon", "mons", "mth", "mths", "month", "months", "y", "yr", "yrs", "year", "years")
_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
_PART = rf"({_NUMBER})\s*([a-z]+)(?:\s*,\s*|\s+and\s+|\s*)"
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_USAGE = "write it like 2030-01-31, '2030-01-31 07:30' or 2030-01-31T07:30:00+01:00, or now, today, tomorrow, yesterday"
# `fromisoformat` takes any character after the date, and so reads the offset in 2030-01-31+01:00 as a time.
_SHAPE = r"[0-9W-]{7,10}(?:[T ][0-9].*)?"
_TIME_OF_DAY = r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::([0-9]{2}))?)?\s*(?:([ap])\.?m\.?)?"
_NAMED_TIMES = {"midnight": 0, "noon": 12 * HOUR, "midday": 12 * HOUR}


def parse_time_of_day(text: str) -> int:
    """The seconds since midnight of `22:30`, `17:30:15`, `3pm`, `8:30am`, `9`, `noon` or `midnight`."""
    written = text.strip().lower()
    if written in _NAMED_TIMES:
        return _NAMED_TIMES[written]
    if match := re.fullmatch(_TIME_OF_DAY, written):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if minute < 60 and second < 60 and (1 <= hour <= 12 if match[4] else hour < 24):
            hour = hour % 12 + 12 * (match[4] == "p") if match[4] else hour
            return hour * HOUR + minute * MINUTE + second
    raise RuleError(f"{quoted(text)} is not a time of day", "write it like 22:30, 17:30:15 or 3pm; midnight is 00:00")


def iso(instant: float, zone: str) -> str:
    """ISO 8601 with the zone's offset, and with milliseconds unless the instant is a whole second."""
    moment = datetime.fromtimestamp(instant, find_zone(zone))
    return moment.isoformat("T", "milliseconds" if instant % 1 else "seconds")


def parse_time(text: str, zone: str, now: float) -> float:
    """The instant of an ISO date or date and time, or of now, today, tomorrow or yesterday.

    A date means its first moment. Without an offset the time is in `zone`, and a clock change treats it as it does
    a rule's fixed time.
    """
    word, in_zone = text.strip().lower(), find_zone(zone)
    if word == "now":
        return now
    if word in _DAYS_FROM_TODAY:
        today = datetime.fromtimestamp(now, in_zone).date()
        moment = datetime.combine(today + timedelta(days=_DAYS_FROM_TODAY[word]), time.min)
    else:
        moment = read_iso(text)
    instant = timestamp(moment, in_zone)
    try:
        iso(instant, zone)
    except (OverflowError, ValueError):
        raise RuleError(f"time {quoted(text)} is outside the years 1 to 9999", "use a time in that range") from None
    return instant


def read_iso(text: str) -> datetime:
    written = text.strip().upper()
    problem = ""
    if re.fullmatch(_SHAPE, written):
        try:
            return datetime.fromisoformat(written)
        except ValueError as error:
            problem = "" if "isoformat" in str(error) else f": {error}"
    raise RuleError(f"{quoted(text)} is not a date or time{problem}", _USAGE)


def timestamp(moment: datetime, zone: tzinfo) -> float:
    """A time without an offset is read in `zone`."""
    return moment.timestamp() if moment.tzinfo else instant_of(moment, zone)


def parse_duration(value: object) -> float:
    """The seconds in `90s`, `1h30m`, `2 days`, `500ms`, `1.5h` or a bare number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value != value:
        raise RuleError(f"{quoted(value)} is not a duration", _DURATION_USAGE)
    seconds = _read_duration(value) if isinstance(value, str) else value
    if seconds < 0:
        raise RuleError(f"duration {quoted(value)} is negative", "use a length of time of zero or more")
    if seconds > _MAX_YEARS * 366 * DAY:
        raise RuleError(f"duration {quoted(value)} is too long", f"the maximum is {_MAX_YEARS} years")
    return float(abs(seconds))


def split_duration(text: str) -> tuple[int, float]:
    """The whole days and weeks of a duration, as calendar days, and the seconds of its other parts."""
    total = parse_duration(text)
    parts = [(float(number), _unit(unit, text) / 1000 / DAY) for number, unit in re.findall(_PART, text.lower())]
    days = int(sum(number * size for number, size in parts if size >= 1))
    return days, round(total - days * DAY, 3)


def _read_duration(written: str) -> float:
    text = written.strip().lower()
    sign = -1 if text.startswith("-") else 1
    text = text.removeprefix("-")
    if re.fullmatch(_NUMBER, text):
        return sign * float(text)
    if not re.fullmatch(f"(?>{_PART})+", text):
        raise RuleError(f"{quoted(written)} is not a duration", _DURATION_USAGE)
    return sign * sum(float(number) * _unit(unit, written) for number, unit in re.findall(_PART, text)) / 1000


def _unit(unit: str, written: str) -> int:
    if unit in _MILLISECONDS:
        return _MILLISECONDS[unit]
    if unit in _UNEVEN_UNITS:
        raise RuleError(f"duration {quoted(written)} has no fixed length", "count it in days, such as 30d or 365d")
    close = misspelled(unit, _MILLISECONDS)
    raise RuleError(
        f"unknown unit {quoted(unit)} in duration {quoted(written)}",
        f"did you mean {close!r}?" if close else _DURATION_USAGE,
    )


def format_duration(seconds: float) -> str:
    """A short, rounded form with two units at most: 350ms, 2.4s, 1m 30s, 2d 3h."""
    if seconds < 0:
        text = format_duration(-seconds)
        return text if text == "0s" else f"-{text}"
    if 0 < (milliseconds := round(seconds * 1000)) < 1000:
        return f"{milliseconds}ms"
    if (tenths := round(seconds, 1)) < MINUTE:
        return f"{tenths:g}s"
    if (whole := round(seconds)) < HOUR:
        return _two_units(*divmod(whole, 60), "ms")
    if (minutes := round(seconds / MINUTE)) < 24 * 60:
        return _two_units(*divmod(minutes, 60), "hm")
    return _two_units(*divmod(round(seconds / HOUR), 24), "dh")


def _two_units(large: int, small: int, letters: str) -> str:
    return f"{large}{letters[0]} {small}{letters[1]}" if small else f"{large}{letters[0]}"
