"""`except`: the dates, ranges and rules whose times a rule leaves out."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from runner.timing.calendar.combinators import Bounded, Spans
from runner.timing.calendar.dst import InZone
from runner.timing.calendar.intersection import Intersection
from runner.timing.calendar.search import ALL_DAY, Pattern
from runner.timing.calendar.timeset import DAY, TimeSet, Union
from runner.timing.errors import RuleError, quoted
from runner.timing.rules.base_times import read_interval
from runner.timing.rules.compiled import Member, Misreading, Mistake, Setting
from runner.timing.rules.mapping_fields import DATE_KEYS
from runner.timing.rules.mapping_values import DATE, Fields, read_range, text_of
from runner.timing.zones import find_zone

Compile = Callable[[object, Setting], Member]
_MAX_DEPTH = 3
_DAY_PICKERS = {*DATE_KEYS, "calendar", "business_days"}
_NOT_ABOUT_DAYS = {"seconds", "minutes", "hours", "at", "cron", "rrule", "once", "limit"}


class Exclusion(NamedTuple):
    canonical: object
    describe: Callable[[], str]
    spans: tuple[tuple[int, int], ...] = ()
    rule: Member | None = None
    widened: Callable[[], Member] | None = None  # all of the hours or minutes whose first instants the rule names


def read_exclusions(fields: Fields, setting: Setting, compile_rule: Compile) -> list[Exclusion]:
    def read(item: object) -> Exclusion:
        if isinstance(item, date) or (isinstance(item, str) and re.match(rf"\s*{DATE}", item)):
            return _dates(text_of(item).lower(), setting)
        if isinstance(item, str):
            _refuse_undated(text_of(item))
        if setting.depth >= _MAX_DEPTH:
            raise RuleError("'except' is nested too deeply", "list the exceptions side by side")
        inner = setting._replace(anchor=None, depth=setting.depth + 1)
        rule = compile_rule(item, inner)
        if rule.at_boot or rule.immediately or rule.jitter or rule.needs_anchor:
            raise RuleError(
                "an exception must be a set of times",
                "it cannot use @reboot, 'immediately', 'jitter', or 'limit' without 'start'",
            )
        canonical = rule.canonical
        zone = "" if rule.timezone == setting.timezone else f" ({rule.timezone} time)"
        exact = Exclusion(canonical, lambda: rule.describe() + zone, rule=rule)
        if not isinstance(canonical, Mapping):
            return exact
        if "params" in canonical:
            raise RuleError(
                "an exception starts no runs, so it takes no 'params'", "put it beside 'except'", ("params",)
            )
        if _names_whole_days(canonical):
            days = compile_rule({**canonical, "hours": "*", "minutes": "*", "seconds": "*"}, inner)
            return Exclusion(canonical, lambda: days.describe().replace("every second", "all day", 1) + zone, rule=days)
        if canonical.keys() & {"hours", "minutes"} and not canonical.keys() & {"seconds", "every"}:
            return exact._replace(widened=lambda: compile_rule({"minutes": "*", "seconds": "*", **canonical}, inner))
        return exact

    return fields.items("except", read, may_be_empty=True)


def _refuse_undated(text: str) -> None:
    if match := re.fullmatch(r"([0-9]{1,2}:[0-9:apm]{2,7}) ?(?:\.\.|-) ?([0-9]{1,2}:[0-9:apm]{2,7})", text):
        hint = f"for these times on every day, write 'every minute from {match[1]} to {match[2]}'"
        raise RuleError(f"the range {quoted(text)} has no dates", hint)
    if match := re.fullmatch(r"([0-9]{1,2})[-/]([0-9]{1,2})", text):
        month, day = sorted(map(int, match.groups())) if int(match[1]) > 12 else map(int, match.groups())
        hint = f"for that day in every year, write {{months: {month}, days: {day}}}; a date is like 2030-12-25"
        raise RuleError(f"{quoted(text)} is not a whole date", hint)


def exclusion_mistakes(slots: TimeSet, exclusions: list[Exclusion]) -> Iterator[Mistake]:
    """`slots` are the rule's times before any is left out."""
    for exclusion in exclusions:
        if not (rule := exclusion.rule):
            continue
        yield from (mistake for mistake in rule.mistakes() if isinstance(mistake, Misreading))
        said = f"'except' {exclusion.describe()}"
        shared = Intersection(slots, rule.slots, keep=True)
        if (slot := shared.first(0)) is None and (slot := shared.last(0)) is None:
            yield (
                f"{said} leaves out nothing: the rule never fires at those exact times",
                "for whole days name only days, as in {weekdays: sun}; for whole hours add minutes: '*'",
            )
        elif exclusion.widened:
            meant = Intersection(Bounded(slots, slot, slot + 8 * DAY), exclusion.widened().slots, keep=True)
            if Intersection(meant, rule.slots, keep=False).first(slot) is not None:
                yield (
                    f"{said} leaves out only those exact times, not the rest of the hour or minute",
                    "add minutes: '*' for whole hours, seconds: '*' for whole minutes, or seconds: 0 to keep it",
                )


def _names_whole_days(rule: Mapping[str, object]) -> bool:
    """An exception such as "Sundays" means all of those days, not only their midnight."""
    if rule.keys() & _NOT_ABOUT_DAYS:
        return False
    return read_interval(str(rule["every"])).unit != "second" if "every" in rule else bool(rule.keys() & _DAY_PICKERS)


def _dates(text: str, setting: Setting) -> Exclusion:
    ranges = [read_range(item.strip(), find_zone(setting.timezone)) for item in text.split(",")]
    words = [
        f"on {first.describe()}" if first == last else f"from {first.describe()} to {last.describe()}"
        for first, last in ranges
    ]
    spans = tuple((first.instant, last.last_instant) for first, last in ranges)
    return Exclusion(text, lambda: " and ".join(words), spans)


def without(slots: TimeSet, exclusions: list[Exclusion]) -> TimeSet:
    """Whole days and ranges become sets of what is left, which a search can jump through."""
    others = []
    for rule in filter(None, (exclusion.rule for exclusion in exclusions)):
        wall = rule.clockwork.wall
        days = wall.whole_days() if isinstance(wall, Pattern) and isinstance(rule.slots, InZone) else None
        if days and not rule.clockwork.fixed:
            slots = Intersection(
                slots, InZone(Pattern(~days, ALL_DAY), find_zone(rule.timezone), fixed=False), keep=True
            )
        else:
            others.append(rule.slots)
    if others:
        slots = Intersection(slots, others[0] if len(others) == 1 else Union(others), keep=False)
    spans = [span for exclusion in exclusions for span in exclusion.spans]
    return Intersection(slots, ~Spans(spans), keep=True) if spans else slots
