"""Checks that hold once in each minute, hour, day, week or month."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import count
from math import inf

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.checks.period_windows import Spans, read_window
from runner.conditions.datetimes import period_of, spoken, wall_of
from runner.conditions.facts import Answer, Facts
from runner.conditions.logic import Check
from runner.timing import find_zone, zone_name
from runner.timing.calendar.dst import next_clock_change, offset_at
from runner.timing.calendar.timeset import HOUR
from runner.timing.rules.mapping_values import instant_at

_UNITS = {"minutely": "minute", "hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}


class Period(Check):
    kind = "clock"
    paced = True

    def __init__(self, call: CheckCall) -> None:
        self.text, self._unit = call.text, _UNITS[call.name]
        self._window = read_window(self._unit, call)
        self._timezone = call.read("timezone", zone_name) if "timezone" in call else None
        self._last: tuple[str, float, float, list[Spans]] = "", inf, inf, []

    def answer(self, facts: Facts) -> Answer:
        now, started = facts.now, facts.own().started
        good_until, windows = self._coming(facts)
        current, following = windows
        if _covers(current, started):
            return self.known(False, min(following[0][0], good_until))
        opens, closes = next(span for span in current if span[1] > now)
        return self.known(opens <= now, min(closes if opens <= now else opens, good_until))

    def note(self, facts: Facts, answer: Answer) -> str:
        now, started, zone = facts.now, facts.own().started, find_zone(facts.timezone)
        past = "it has never started" if started is None else f"it last started at {spoken(started, now, zone)}"
        change = spoken(answer.changes_at, now, zone)
        return f"{past}; it may start until {change}" if answer.value else f"{past}; the next chance is at {change}"

    def _coming(self, facts: Facts) -> tuple[float, list[Spans]]:
        """The first two windows that have not ended, and the clock change, if any, past which they are wrong."""
        now, timezone = facts.now, self._timezone or facts.timezone
        last_timezone, since, good_until, windows = self._last
        if timezone != last_timezone or not since <= now < min(good_until, windows[0][-1][1]):
            zone, second = find_zone(timezone), int(now // 1)
            coming = (spans for spans in self._windows(second, zone) if spans and spans[-1][1] > now)
            windows, good_until = [next(coming), next(coming)], inf
            if self._unit in ("minute", "hour"):
                good_until = next_clock_change(second, second + 3 * HOUR, zone) or inf
            self._last = timezone, now, good_until, windows
        return good_until, windows

    def _windows(self, now: int, zone: tzinfo) -> Iterator[Spans]:
        offset = offset_at(now, zone)
        for period in count(period_of(wall_of(now, zone), self._unit) - 2):
            if self._unit in ("minute", "hour"):  # These come again when the clock goes back.
                yield [(opens - offset, closes - offset) for opens, closes in self._window(period)]
            else:
                yield [_in_zone(opens, closes, zone) for opens, closes in self._window(period)]


def _in_zone(opens: int, closes: int, zone: tzinfo) -> tuple[int, int]:
    """A window that a clock change skips altogether opens when the gap ends, so that no day is lost."""
    start, stop = instant_at(opens, zone), instant_at(closes, zone)
    return start, stop if stop > start else start + closes - opens


def _covers(window: Spans, instant: float | None) -> bool:
    return instant is not None and window[0][0] <= instant < window[-1][1]
