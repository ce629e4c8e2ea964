"""RFC 5545 recurrence rules.

dateutil says which days of one year the BY parts allow. It can only walk forwards from DTSTART, and for ever if
nothing matches, so intervals, positions and counts are left to the same search as every other rule.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise

from dateutil import rrule

from runner.timing.calendar.combinators import Bounded, Limited, Spans
from runner.timing.calendar.dst import InZone
from runner.timing.calendar.fields import HOURS, MINUTES, SECONDS
from runner.timing.calendar.intersection import Intersection
from runner.timing.calendar.search import Days, Pattern, Times, month_starts, times_of, whole_year
from runner.timing.calendar.timeset import DAY, HOUR, LATEST, MINUTE, TimeSet, Union, new_year
from runner.timing.rules.base_times import FIRST_MONDAY, BaseTimes, Interval, every_nth, on_clock, on_grid
from runner.timing.rules.compiled import Clockwork
from runner.timing.rules.mapping_values import Moment
from runner.timing.rules.rrule_parser import Recurrence, describe_recurrence

_SHORT_UNITS = {"hour": HOUR, "minute": MINUTE, "second": 1}


def from_rrule(rule: Recurrence, zone: tzinfo) -> BaseTimes:
    """The slots of a rule whose times are in `zone`."""
    unit = _SHORT_UNITS.get(rule.unit, DAY)
    start = rule.start.wall
    chosen = [
        rule.by.get(part) or ((start % DAY // size % 60,) if size < unit else tuple(field.everything))
        for part, field, size in (("BYHOUR", HOURS, HOUR), ("BYMINUTE", MINUTES, MINUTE), ("BYSECOND", SECONDS, 1))
    ]
    times, days = times_of(*chosen), _allowed_days(rule)
    fixed = all(size < unit or part in rule.by for part, size in (("BYHOUR", HOUR), ("BYMINUTE", MINUTE)))
    if unit < DAY:
        if positions := rule.by.get("BYSETPOS"):
            offsets = sorted({time % unit for time in times.table})
            picked = {offsets[n - (n > 0)] for n in positions if abs(n) <= len(offsets)}
            times = Times([time for time in times.table if time % unit in picked])
        wall = on_grid(days, times, start - start % unit, rule.interval * unit, unit)[0] if times.table else Union(())
    else:
        wall = _by_period(rule, days, times)

    def describe() -> str:
        return describe_recurrence(rule, times.table)

    if fixed or not (rule.limit or rule.until or rule.added or rule.removed):
        return on_clock(Clockwork(_finish(rule, wall, on_wall=True), fixed), zone, describe)
    # Here a clock change adds or removes slots, so only instants can be counted.
    return BaseTimes(_finish(rule, InZone(wall, zone, fixed=False), on_wall=False), Clockwork(), zone, describe)


def _finish(rule: Recurrence, slots: TimeSet, *, on_wall: bool) -> TimeSet:
    def span(moment: Moment) -> tuple[int, int]:
        if on_wall:
            return moment.wall, moment.wall + (DAY - 1) * moment.is_date
        return moment.instant, moment.last_instant

    start = span(rule.start)[0]
    slots = Bounded(slots, start, span(rule.until)[1] if rule.until else LATEST)
    if rule.limit:
        slots = Limited(slots, start, rule.limit)
    if rule.added:
        slots = Union([slots, Spans((first, first) for first, _ in map(span, rule.added))])
    return Intersection(slots, ~Spans(map(span, rule.removed)), keep=True) if rule.removed else slots


def _allowed_days(rule: Recurrence) -> Days:
    plain = [rrule.weekday(day) for day, nth in rule.weekdays if not nth]
    numbered = [rrule.weekday(day, nth) for day, nth in rule.weekdays if nth]
    # dateutil would demand both kinds of weekday at once, where the RFC takes either.
    groups = [group for group in (plain, numbered) if group] or [list(rrule.weekdays)]
    months = rule.by.get("BYMONTH") or (range(1, 13) if rule.unit == "month" else None)
    masks: dict[tuple[int, ...], int] = {}

    def expand(year: int) -> int:
        january, mask = datetime(year, 1, 1), 0
        for weekdays in groups:
            for day in rrule.rrule(
                rrule.YEARLY,
                january,
                interval=10_000,  # so that there is no second year
                wkst=rule.week_start,
                bymonth=months,
                bymonthday=rule.by.get("BYMONTHDAY"),
                byyearday=rule.by.get("BYYEARDAY"),
                byweekno=rule.by.get("BYWEEKNO"),
                byweekday=weekdays,
            ):
                mask |= 1 << (day - january) // timedelta(days=1)
        return mask

    def mask_of(year: int) -> int:
        january = new_year(year)
        kind = january % 7, january - new_year(year - 1), new_year(year + 1) - january
        if kind not in masks:
            masks[kind] = expand(2000 + year % 400)
        return masks[kind]

    return Days(mask_of)


def _by_period(rule: Recurrence, days: Days, times: Times) -> TimeSet:
    periods = every_nth(Interval(rule.interval, rule.unit), rule.start.wall // DAY, FIRST_MONDAY + rule.week_start)
    if "BYSETPOS" not in rule.by:
        return Pattern(days & periods, times)
    # A period's set is its days times its times, so a position names one of each.
    positions: dict[int, list[int]] = {}
    for position in rule.by["BYSETPOS"]:
        day, time = divmod(position - (position > 0), len(times.table))
        positions.setdefault(times.table[time], []).append(day)
    return Union([Pattern(_picked(rule, days, nths) & periods, Times([time])) for time, nths in positions.items()])


def _picked(rule: Recurrence, days: Days, indexes: Sequence[int]) -> Days:
    """The days at these indexes among those of their period."""

    @cache
    def pick(mask: int, edges: Sequence[int]) -> int:
        picked = 0
        for start, stop in pairwise(edges):
            members = [day for day in range(start, stop) if mask >> day & 1]
            picked |= sum({1 << members[n] for n in indexes if -len(members) <= n < len(members)})
        return picked

    def mask_of(year: int) -> int:
        january = new_year(year)
        if rule.unit == "week":
            lead = (january - FIRST_MONDAY - rule.week_start) % 7
            return pick(days.mask(january - lead, january - lead + 378), range(0, 379, 7)) >> lead & whole_year(year)
        edges = range(367) if rule.unit == "day" else (0, 366) if rule.unit == "year" else tuple(month_starts(year))
        return pick(days.in_year(year), edges)

    return Days(mask_of)
