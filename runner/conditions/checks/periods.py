"""Checks that are true once in each minute, hour, day, week or month, or in a window of it on the wall clock."""

import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import partial
from itertools import count
from math import inf
from typing import NamedTuple

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.checks.clock import read_end_of_day
from runner.conditions.datetimes import period_of, period_start, spoken, wall_of
from runner.conditions.facts import Answer, Facts
from runner.conditions.logic import Check
from runner.timing import RuleError, find_zone, parse_time_of_day, zone_name
from runner.timing.calendar.dst import next_clock_change, offset_at
from runner.timing.calendar.fields import MINUTES, SECONDS, WEEKDAYS
from runner.timing.calendar.search import DateFields, WeekDays
from runner.timing.calendar.timeset import DAY, HOUR, MINUTE
from runner.timing.errors import quoted
from runner.timing.rules.mapping_fields import read_positions, read_values, read_weekdays
from runner.timing.rules.mapping_values import Fields, instant_at

_UNITS = {"minutely": "minute", "hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
Spans = list[tuple[int, int]]
Window = Callable[[int], Spans]  # from the number of a period


class Period(Check):
    kind = "clock"
    paced = True

    def __init__(self, call: CheckCall) -> None:
        self.text, self._unit = call.text, _UNITS[call.name]
        self.period = {"minute": MINUTE, "hour": HOUR}.get(self._unit, DAY)
        self._window = read_window(self._unit, call)
        self._timezone = call.read("timezone", zone_name) if "timezone" in call else None
        self._last: tuple[str, float, float, list[Spans]] = "", inf, inf, []

    def answer(self, facts: Facts) -> Answer:
        now, started = facts.now, facts.own().started
        valid_until, windows = self._coming(facts)
        current, following = windows
        if started is not None and current[0][0] <= started < current[-1][1]:
            return self.known(False, min(following[0][0], valid_until))
        opens, closes = next(span for span in current if span[1] > now)
        return self.known(opens <= now, min(closes if opens <= now else opens, valid_until))

    def note(self, facts: Facts, answer: Answer) -> str:
        now, started, zone = facts.now, facts.own().started, find_zone(facts.timezone)
        past = "it has never started" if started is None else f"it last started at {spoken(started, now, zone)}"
        change = spoken(answer.changes_at, now, zone)
        return f"{past}; it may start until {change}" if answer.value else f"{past}; the next chance is at {change}"

    def _coming(self, facts: Facts) -> tuple[float, list[Spans]]:
        """The first two windows that have not ended, and the clock change, if any, that makes them out of date."""
        now, timezone = facts.now, self._timezone or facts.timezone
        last_timezone, since, valid_until, windows = self._last
        if timezone != last_timezone or not since <= now < min(valid_until, windows[0][-1][1]):
            zone, second = find_zone(timezone), int(now // 1)
            coming = (spans for spans in self._windows(second, zone) if spans and spans[-1][1] > now)
            windows, valid_until = [next(coming), next(coming)], inf
            if self._unit in ("minute", "hour"):
                valid_until = next_clock_change(second, second + 3 * HOUR, zone) or inf
            self._last = timezone, now, valid_until, windows
        return valid_until, windows

    def _windows(self, now: int, zone: tzinfo) -> Iterator[Spans]:
        offset = offset_at(now, zone)
        for period in count(period_of(wall_of(now, zone), self._unit) - 2):
            if self._unit in ("minute", "hour"):  # These repeat when the clock goes back.
                yield [(opens - offset, closes - offset) for opens, closes in self._window(period)]
            else:
                yield [_in_zone(opens, closes, zone) for opens, closes in self._window(period)]


def _in_zone(opens: int, closes: int, zone: tzinfo) -> tuple[int, int]:
    """A window that a clock change skips altogether opens when the gap ends, so that no day is lost."""
    start, stop = instant_at(opens, zone), instant_at(closes, zone)
    return start, stop if stop > start else start + closes - opens


class _Point(NamedTuple):
    """A position in a period. A negative day counts back from its end."""

    day: int
    second: int


def read_window(unit: str, call: CheckCall) -> Window:
    call.bind(("start", "end"), ("after", "before", "on", "timezone"))
    for one, other in (("start", "after"), ("end", "before")):
        if one in call and other in call:
            raise call.error(f"{other}= and the {one} of the window say the same thing", "keep one", call.given[other])
    has_days = unit in ("week", "month")
    if has_days and call.given.keys() - {"timezone"} == {"start"}:
        raise call.error(f"{call.name}() needs on= or after= before a single day")
    if "on" not in call:
        return partial(_between, unit, *_read_bounds(call, unit))
    if unit in ("minute", "hour"):
        if call.given.keys() - {"on", "timezone"}:
            raise call.error(f"{call.name}() takes either on= or a window")
        field, size = (SECONDS, 1) if unit == "minute" else (MINUTES, MINUTE)
        picked = sum(1 << each for each in call.fields(["on"], lambda fields: read_values(fields, "on", field)))
        return partial(_on, unit, size, lambda first, stop: picked, lambda step: [(step * size, (step + 1) * size)])
    days = call.fields(["on"], partial(_read_days, unit)).compile()
    return partial(_on, unit, DAY, days.mask, partial(_between, "day", *_read_bounds(call, "day")))


def _between(unit: str, start: _Point | None, end: _Point | None, period: int) -> Spans:
    def locate(point: _Point, number: int) -> int:
        low, high = period_start(number, unit), period_start(number + 1, unit)
        return min(max((high if point.day < 0 else low) + point.day * DAY + point.second, low), high)

    opens = locate(start, period) if start else period_start(period, unit)
    closes = period_start(period + 1, unit)
    if end:
        closes = locate(end, period + bool(start and _order(end) <= _order(start)))
    return [(opens, closes)] if opens < closes else []


def _order(point: _Point) -> int:
    """Assumes a month of 31 days, so that a window either always runs into the next period or never does."""
    return (point.day + 31 * (point.day < 0)) * DAY + point.second


def _on(unit: str, size: int, mask: Callable[[int, int], int], within_step: Window, period: int) -> Spans:
    """The steps (seconds, minutes or days) that `mask` picks. A run of them across the period's end stays whole."""

    def steps(number: int) -> tuple[list[int], list[int], bool]:
        """Those that the period before may take, the others, and whether this one may take from the next."""
        first, stop = period_start(number, unit) // size, period_start(number + 1, unit) // size
        bits = mask(first, stop)
        picked = [step for step in range(first, stop) if bits >> step - first & 1]
        leading = sum(step == first + index for index, step in enumerate(picked))
        if leading == len(picked):
            return [], picked, False
        return picked[:leading], picked[leading:], picked[-1] == stop - 1

    head, picked, wraps = steps(period)
    picked = ([] if steps(period - 1)[2] else head) + picked + (steps(period + 1)[0] if wraps else [])
    spans: Spans = []
    for opens, closes in (span for step in picked for span in within_step(step)):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == opens else opens, closes))
    return spans


def _read_days(unit: str, fields: Fields) -> DateFields:
    if unit != "month":
        return DateFields(week_days=WeekDays(read_weekdays(fields, "on")))
    return DateFields(month_days=read_positions(fields, "on"))


def _read_bounds(call: CheckCall, unit: str) -> tuple[_Point | None, _Point | None]:
    start, end = (
        next((call.read(key, partial(_read_point, unit, key)) for key in keys if key in call), None)
        for keys in (("start", "after"), ("end", "before"))
    )
    if end and not start and _order(end) == 0:
        if unit != "day":
            raise call.error(f"nothing in the {unit} comes before that", "name a later time, or leave it out")
        return None, None  # before midnight
    if start == end and start and unit != "day":
        raise call.error("the window starts and ends at the same time", "use after= or on=")
    return start, end


def _read_point(unit: str, key: str, text: str) -> _Point:
    read_time = read_end_of_day if key in ("end", "before") else parse_time_of_day
    if unit == "day":
        return _Point(0, read_time(text))
    if unit == "minute":
        return _Point(0, SECONDS.value(text))
    if unit == "hour":
        if not (match := re.fullmatch(r":?([0-5]?[0-9])(?::([0-5][0-9]))?", text)):
            raise RuleError(f"{quoted(text)} is not a time within the hour", "write minutes and seconds, like '15:00'")
        return _Point(0, int(match[1]) * MINUTE + int(match[2] or 0))
    day, _, time = text.lower().partition(" ")
    if ":" in day:
        raise RuleError(f"{quoted(text)} names no day", "add on=, or put the day before the time, as in 'mon 10:00'")
    second = read_time(time) if time else DAY * (key == "end")
    if unit == "week":
        return _Point((WEEKDAYS.value(day) - 1) % 7, second)
    positions = read_positions(Fields({key: day}, [key], {}), key)
    if len(positions.numbers) != 1 or positions.spans:
        raise RuleError(f"{quoted(text)} is not one day of the month", "give a number or 'last'; on= takes several")
    return _Point(positions.numbers[0] - (positions.numbers[0] > 0), second)
