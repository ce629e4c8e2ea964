"""Read and print points in time."""

import re
from datetime import datetime, time, timedelta, tzinfo

from runner.timing.calendar.dst import instant_of
from runner.timing.calendar.timeset import HOUR, MINUTE
from runner.timing.errors import RuleError, quoted
from runner.timing.zones import find_zone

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
