"""`except`: the dates, ranges and rules whose times a rule leaves out."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import NamedTuple

from runner.timing.compiled import Member, Setting
from runner.timing.daylight import InZone
from runner.timing.errors import RuleError
from runner.timing.intervals import read_interval
from runner.timing.search import ALL_DAY, Pattern
from runner.timing.selection import DATE_KEYS
from runner.timing.sets import Spans
from runner.timing.sieve import Sieve
from runner.timing.slots import Slots, Union
from runner.timing.values import DATE, Fields, read_range, text_of
from runner.timing.zones import find_zone

Compile = Callable[[object, Setting], Member]
_DEEPEST = 3
_DAY_PICKERS = {*DATE_KEYS, "calendar", "business_days"}
_NOT_ABOUT_DAYS = {"seconds", "minutes", "hours", "at", "cron", "rrule", "once", "limit"}


class Exclusion(NamedTuple):
    canonical: object
    describe: Callable[[], str]
    spans: tuple[tuple[int, int], ...] = ()
    rule: Member | None = None


def read_exclusions(fields: Fields, setting: Setting, compile_rule: Compile) -> list[Exclusion]:
    def read(item: object) -> Exclusion:
        if isinstance(item, date) or (isinstance(item, str) and re.match(rf"\s*{DATE}", item)):
            return _dates(text_of(item).lower(), setting)
        if setting.depth >= _DEEPEST:
            raise RuleError("'except' is nested too deeply", "list the exceptions side by side")
        inner = setting._replace(anchor=None, depth=setting.depth + 1)
        rule = compile_rule(item, inner)
        if rule.at_boot or rule.immediately or rule.jitter or rule.needs_anchor:
            raise RuleError(
                "an exception must be a set of times",
                "it cannot use @reboot, 'immediately', 'jitter', or 'limit' without 'start'",
            )
        canonical = rule.canonical
        if isinstance(canonical, Mapping) and _names_whole_days(canonical):
            rule = compile_rule({**canonical, "hours": "*", "minutes": "*", "seconds": "*"}, inner)
            return Exclusion(canonical, lambda: rule.describe().replace("every second", "all day", 1), rule=rule)
        return Exclusion(canonical, rule.describe, rule=rule)

    return fields.items("except", read, may_be_empty=True)


def _names_whole_days(rule: Mapping[str, object]) -> bool:
    """Leaving out only the midnight of "Sundays" is never what is meant."""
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


def without(slots: Slots, exclusions: list[Exclusion]) -> Slots:
    """Whole days and ranges become sets of what is left, which a search can leap through."""
    others = []
    for rule in filter(None, (exclusion.rule for exclusion in exclusions)):
        wall = rule.clockwork.wall
        days = wall.whole_days() if isinstance(wall, Pattern) and isinstance(rule.slots, InZone) else None
        if days and not rule.clockwork.fixed:
            slots = Sieve(slots, InZone(Pattern(~days, ALL_DAY), find_zone(rule.timezone), fixed=False), keep=True)
        else:
            others.append(rule.slots)
    if others:
        slots = Sieve(slots, others[0] if len(others) == 1 else Union(others), keep=False)
    spans = [span for exclusion in exclusions for span in exclusion.spans]
    return Sieve(slots, ~Spans(spans), keep=True) if spans else slots
