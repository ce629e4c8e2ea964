"""Checks about what tasks and workflows have done."""

from datetime import tzinfo
from functools import lru_cache
from math import inf

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.datetimes import later, period_of, period_start, spoken, wall_of
from runner.conditions.facts import Activity, Answer, Facts
from runner.conditions.logic import Check
from runner.conditions.values import Duration
from runner.timing import find_zone
from runner.timing.calendar.timeset import DAY
from runner.timing.errors import quoted, suggestion
from runner.timing.rules.mapping_values import instant_at

_SINCE = {"start": "started", "end": "ended", "success": "succeeded"}
_OUTCOMES = {
    "after_success": ("newly_succeeded", "succeeded"),
    "after_failure": ("newly_failed", "failed"),
    "after_done": ("newly_done", "ended"),
}
_PERIODS = {"today": "day", **{f"this {unit}": unit for unit in ("minute", "hour", "day", "week", "month", "year")}}


class Every(Check):
    kind = "clock"
    paced = True

    def __init__(self, call: CheckCall) -> None:
        call.bind(("interval",), ("since",), required=1)
        self.text, self._interval = call.text, call.duration("interval")
        since = call.read("since", str.lower) if "since" in call else "start"
        if since not in _SINCE:
            hint = suggestion(since, _SINCE, "use 'start', 'end' or 'success'")
            raise call.error(f"cannot count from {quoted(since)}", hint, call.given["since"])
        self._event, self.period = _SINCE[since], self._interval.total

    def answer(self, facts: Facts) -> Answer:
        own = facts.own()
        last = getattr(own, self._event)
        if self._event == "ended":
            if own.running:
                return self.known(False)
            last = max((moment for moment in (own.started, last) if moment is not None), default=None)
        if last is None:
            return self.known(True)
        if facts.now < last - DAY:  # The clock was wrong then, and waiting for that time would stop all runs.
            return self.known(True, last - DAY)
        due = later(last, self._interval, find_zone(facts.timezone))
        return self.known(True) if facts.now >= due else self.known(False, due)

    def note(self, facts: Facts, answer: Answer) -> str:
        past = _last("it", self._event, facts.own(), facts)
        if answer.value:
            return past
        if answer.changes_at == inf:
            return "it has not ended yet"
        return f"{past}; the next chance is at {spoken(answer.changes_at, facts.now, find_zone(facts.timezone))}"


class After(Check):
    kind = "history"
    paced = True

    def __init__(self, call: CheckCall) -> None:
        if call.take() or not call.node.args:
            raise call.error(f"{call.name}() takes the names of one or more tasks or workflows, and nothing else")
        self.text, self._names = call.text, [call.refer("pipeline", node) for node in call.node.args]
        self._flag, self._event = _OUTCOMES[call.name]

    def answer(self, facts: Facts) -> Answer:
        flags = [getattr(facts.activity(name), self._flag) for name in self._names]
        return self.known(all(flags))

    def note(self, facts: Facts, answer: Answer) -> str:
        since = "was first seen" if facts.own().started is None else "last started"
        notes = []
        for name in self._names:
            activity = facts.activity(name)
            is_old = getattr(activity, self._event) is not None and not getattr(activity, self._flag)
            notes.append(_last(name, self._event, activity, facts) + (f", not since this {since}" if is_old else ""))
        return "; ".join(notes)


class Happened(Check):
    """`succeeded`, `failed` and `started`, which are named after the fields that they read."""

    kind = "history"

    def __init__(self, call: CheckCall) -> None:
        call.bind(("task", "within"), required=1)
        self.text, self._event, self._name = call.text, call.name, call.refer("activity", call.given["task"])
        self._within: Duration | str | None = None
        if "within" in call:
            words = call.read("within", str.lower)
            if words not in _PERIODS and words[:1].isalpha():
                hint = suggestion(words, _PERIODS, f"use a duration such as '2h', or one of {', '.join(_PERIODS)}")
                raise call.error(f"{quoted(words)} is not a duration or a period", hint, call.given["within"])
            self._within = _PERIODS.get(words) or call.duration("within")

    def answer(self, facts: Facts) -> Answer:
        last = getattr(facts.activity(self._name), self._event)
        if last is None or self._within is None:
            return self.known(last is not None)
        zone, within = find_zone(facts.timezone), self._within
        expires = _end_of(within, last, zone) if isinstance(within, str) else later(last, within, zone)
        return self.known(True, expires) if facts.now < expires else self.known(False)

    def note(self, facts: Facts, answer: Answer) -> str:
        return _last(self._name, self._event, facts.activity(self._name), facts)


class Running(Check):
    kind = "history"
    is_guard = True

    def __init__(self, call: CheckCall) -> None:
        call.bind(("task",), required=1)
        self.text, self._name = call.text, call.refer("activity", call.given["task"])

    def answer(self, facts: Facts) -> Answer:
        return self.known(bool(facts.activity(self._name).running))

    def note(self, facts: Facts, answer: Answer) -> str:
        return f"{self._name} is {'' if answer.value else 'not '}running"


@lru_cache(maxsize=1024)
def _end_of(unit: str, instant: float, zone: tzinfo) -> float:
    wall = wall_of(instant, zone)
    end = period_start(period_of(wall, unit) + 1, unit)
    return instant // 1 + end - wall if unit in ("minute", "hour") else instant_at(end, zone)


def _last(who: str, event: str, activity: Activity, facts: Facts) -> str:
    if (moment := getattr(activity, event)) is None:
        return f"{who} has never {event}"
    return f"{who} last {event} at {spoken(moment, facts.now, find_zone(facts.timezone))}"
