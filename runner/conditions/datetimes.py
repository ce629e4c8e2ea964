"""Durations, and arithmetic on the calendar of a zone."""

from datetime import date, datetime, timedelta, tzinfo

from runner.conditions.errors import OperationError
from runner.conditions.values import Duration
from runner.timing import RuleError, parse_duration
from runner.timing.calendar.dst import instant_of, offset_at
from runner.timing.calendar.timeset import DAY, EPOCH_ORDINAL, HOUR, MINUTE
from runner.timing.datetimes import read_iso, split_duration

# The length of each unit on the wall clock, and where its period 0 begins: weeks begin on Monday 1970-01-05.
_EVEN_UNITS = {"minute": (MINUTE, 0), "hour": (HOUR, 0), "day": (DAY, 0), "week": (7 * DAY, 4 * DAY)}
_MONTHS = {"month": 1, "year": 12}


def read_duration(value: object) -> Duration:
    """Raises RuleError."""
    return Duration(*split_duration(value)) if isinstance(value, str) else Duration(0, parse_duration(value))


def read_time(text: str) -> date | None:
    """The date, or date and time, that ISO text stands for."""
    try:
        moment = read_iso(text)
    except RuleError:
        return None
    return moment if any(mark in text.strip() for mark in "Tt ") else moment.date()


def later(instant: float, by: Duration, zone: tzinfo) -> float:
    if by.days:
        instant = instant_of(datetime.fromtimestamp(instant, zone).replace(tzinfo=None) + timedelta(by.days), zone)
    return instant + by.seconds


def moved(moment: date, by: Duration) -> date:
    if not isinstance(moment, datetime):
        if by.seconds % DAY:
            raise OperationError("a date moves by whole days only; run.slot has a time of day")
    elif moment.tzinfo:
        return datetime.fromtimestamp(later(moment.timestamp(), by, moment.tzinfo), moment.tzinfo)
    return moment + timedelta(by.days, by.seconds)


def wall_of(instant: float, zone: tzinfo) -> int:
    """What the zone's clock shows, in seconds since it showed 1970-01-01 00:00."""
    second = int(instant // 1)
    return second + offset_at(second, zone)


def period_of(wall: int, unit: str) -> int:
    """The number of the minute, hour, day, week, month or year that holds a wall time."""
    if unit in _EVEN_UNITS:
        length, origin = _EVEN_UNITS[unit]
        return (wall - origin) // length
    day = date.fromordinal(wall // DAY + EPOCH_ORDINAL)
    return (day.year * 12 + day.month - 1) // _MONTHS[unit]


def period_start(number: int, unit: str) -> int:
    if unit in _EVEN_UNITS:
        length, origin = _EVEN_UNITS[unit]
        return number * length + origin
    year, month = divmod(number * _MONTHS[unit], 12)
    return (date(year, month + 1, 1).toordinal() - EPOCH_ORDINAL) * DAY


def spoken(instant: float, now: float, zone: tzinfo) -> str:
    """Such as `06:00 today` or `17:30:15 on Mon 2027-01-04`."""
    moment = datetime.fromtimestamp(instant, zone)
    days = (moment.date() - datetime.fromtimestamp(now, zone).date()).days
    day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days) or f"on {moment:%a %Y-%m-%d}"
    return f"{moment:%H:%M:%S} {day}" if moment.second else f"{moment:%H:%M} {day}"
