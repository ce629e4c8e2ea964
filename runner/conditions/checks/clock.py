"""Checks that depend on the wall clock alone."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import tzinfo
from functools import lru_cache, partial
from math import inf
from typing import Any, NamedTuple

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.datetimes import spoken, wall_of
from runner.conditions.facts import Answer, Facts
from runner.conditions.logic import Check
from runner.timing import RuleError, find_zone, parse_time_of_day, zone_name
from runner.timing.calendar.dst import next_clock_change
from runner.timing.calendar.search import DateFields, Days, MonthDays
from runner.timing.calendar.timeset import DAY, HOUR, MINUTE, lowest_bit
from runner.timing.rules.compiled import Misreading
from runner.timing.rules.cron import parse_cron
from runner.timing.rules.cron_warnings import likely_mistakes
from runner.timing.rules.holidays import check_calendar, find_calendar
from runner.timing.rules.mapping_fields import CLOCK_FIELDS, DATE_KEYS, read_dates, read_positions, read_values
from runner.timing.rules.mapping_values import Fields

_LOOKAHEAD_DAYS = 400  # a check that does not change within this time is evaluated again then
_WHOLE_DAY = (1 << DAY) - 1
_FIELDS = ("hours", "minutes", "seconds", *DATE_KEYS)


class _Stretch(NamedTuple):
    """An interval in which a check has one value, and the zone and calendar that it was computed for."""

    start: float
    stop: float
    value: bool
    setting: object


class ClockCheck(Check):
    """True at some seconds of the day (bit n of `times` is second n), on the days that are in all of `days`."""

    kind = "clock"

    def __init__(self, call: CheckCall, times: int = _WHOLE_DAY, days: Sequence[Days] = ()) -> None:
        self.text, self._times, self._days = call.text, times, days
        self._timezone = call.read("timezone", zone_name) if "timezone" in call else None
        self._calendar = call.refer("calendar", call.given["calendar"]) if "calendar" in call else None
        self._positions: MonthDays | None = None
        if "business_days" in call:
            self._positions = call.fields(["business_days"], partial(read_positions, key="business_days"))
        self._needs_calendar = call.name == "business_day" or bool(self._calendar or self._positions)
        self._last = _Stretch(inf, inf, False, None)

    def answer(self, facts: Facts) -> Answer:
        now, last, timezone = facts.now, self._last, self._timezone or facts.timezone
        setting = timezone, self._calendar and facts.calendars.get(self._calendar)
        if not last.start <= now < last.stop or last.setting != setting:
            days = [*self._days, *self._working_days(facts.calendars)]
            value, stop = _stretch(self._times, days, int(now // 1), find_zone(timezone))
            self._last = last = _Stretch(now, stop, value, deepcopy(setting))
        return self.known(last.value, last.stop)

    def note(self, facts: Facts, answer: Answer) -> str:
        if answer.changes_at - facts.now > 366 * DAY:
            return "it stays true for more than a year" if answer.value else "it is not true within the next year"
        moment = spoken(answer.changes_at, facts.now, find_zone(facts.timezone))
        return f"it holds until {moment}" if answer.value else f"it next holds at {moment}"

    def _working_days(self, calendars: Mapping[str, Any]) -> list[Days]:
        if not self._needs_calendar:
            return []
        calendar = find_calendar(self._calendar, calendars) if self._calendar else check_calendar({})
        return [calendar.nth_days(self._positions) if self._positions else calendar.days]


def time_between(call: CheckCall) -> ClockCheck:
    call.bind(("start", "end"), ("timezone",), required=2)
    start, end = call.read("start", parse_time_of_day), call.read("end", read_end_of_day)
    if start == end:
        raise call.error("the start and the end are the same time", "for all day, leave the check out")
    return ClockCheck(call, (1 << end) - (1 << start) + (_WHOLE_DAY if end < start else 0))


def during(call: CheckCall) -> ClockCheck:
    call.bind(("cron",), (*_FIELDS, "calendar", "business_days", "timezone"))
    if not call.given.keys() - {"timezone"}:
        raise call.error("during() needs a field or a cron string")
    times, dates = call.fields(_FIELDS, _read_fields)
    days, warning = [dates.compile()], None
    if "cron" in call:
        cron = call.read("cron", parse_cron)
        has_seconds = len(call.read("cron", str.split)) > 5
        times &= _times(cron.hours, cron.minutes, cron.seconds if has_seconds else ())
        days.append(cron.dates.compile())
        warning = next((each for each in likely_mistakes(cron) if isinstance(each, Misreading)), None)
    if not times:
        raise call.error("no time of day fits both the cron string and the fields", "keep one of them")
    check = ClockCheck(call, times, days)
    check.warning = warning
    return check


def business_day(call: CheckCall) -> ClockCheck:
    call.bind(("calendar",), ("timezone",))
    return ClockCheck(call)


def read_end_of_day(text: str) -> int:
    return DAY if text in ("24", "24:00", "24:00:00") else parse_time_of_day(text)


def _read_fields(fields: Fields) -> tuple[int, DateFields]:
    dates = read_dates(fields)
    if (days := dates.compile()).first(0) is None and days.last(0) is None:
        raise RuleError("no date fits these fields", "check the day against the month; 'last' is the last of any")
    return _times(*(read_values(fields, key, field) for key, field, _ in CLOCK_FIELDS)), dates


@lru_cache(maxsize=256)
def _times(hours: tuple[int, ...], minutes: tuple[int, ...], seconds: tuple[int, ...]) -> int:
    """A field without values allows any."""
    minute = sum(1 << second for second in seconds or range(60))
    hour = sum(minute << each * MINUTE for each in minutes or range(60))
    return sum(hour << each * HOUR for each in hours or range(24))


def _stretch(times: int, days: Sequence[Days], instant: int, zone: tzinfo) -> tuple[bool, int]:
    """The value at an instant, and the first instant at which it differs, or else one that is over a year away."""
    limit = instant + (_LOOKAHEAD_DAYS - 2) * DAY
    value, length = _at_wall_time(times, days, wall_of(instant, zone))
    while change := next_clock_change(instant, min(instant + length, limit) + 1, zone):
        instant = change
        after, length = _at_wall_time(times, days, wall_of(instant, zone))
        if after != value:
            return value, instant
    return value, min(instant + length, limit)


def _at_wall_time(times: int, days: Sequence[Days], wall: int) -> tuple[bool, int]:
    """The value at a wall time, and for how many seconds it lasts if the clock does not jump."""
    today, second = divmod(wall, DAY)
    allowed = (1 << _LOOKAHEAD_DAYS) - 1
    for each in days:
        allowed &= each.mask(today, today + _LOOKAHEAD_DAYS)
    value = bool(allowed & times >> second & 1)
    for day in range(_LOOKAHEAD_DAYS):
        holds = times if allowed >> day & 1 else 0
        differs = holds ^ _WHOLE_DAY if value else holds
        if differs := differs if day else differs >> second << second:
            return value, day * DAY + lowest_bit(differs) - second
    return value, _LOOKAHEAD_DAYS * DAY - second
