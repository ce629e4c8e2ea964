"""Where a mapping's times come from, before they are shifted or filtered: plain fields, cron, once or every."""

import re
from collections.abc import Callable, Iterable
from datetime import date, tzinfo
from itertools import pairwise
from math import gcd
from typing import NamedTuple

from runner.timing.calendar.combinators import Grid, Shifted, Spans, repeated
from runner.timing.calendar.describe import (
    counted,
    describe_dates,
    describe_day,
    describe_length,
    describe_moment,
    describe_table,
    on_dates,
    ordinal,
)
from runner.timing.calendar.dst import InZone
from runner.timing.calendar.intersection import Intersection
from runner.timing.calendar.search import (
    ALL_DAY,
    DateFields,
    Days,
    MonthDays,
    Pattern,
    Times,
    WeekDays,
    month_starts,
    whole_year,
)
from runner.timing.calendar.timeset import DAY, EPOCH_ORDINAL, HOUR, MINUTE, TimeSet, new_year
from runner.timing.datetimes import split_duration
from runner.timing.errors import RuleError, quoted
from runner.timing.rules.compiled import Clockwork, Mistake
from runner.timing.rules.cron import parse_cron
from runner.timing.rules.cron_warnings import likely_mistakes
from runner.timing.rules.mapping_fields import CLOCK_FIELDS, DAY_KEYS, read_clock
from runner.timing.rules.mapping_values import Fields, Moment, instant_at, read_moment

FIRST_MONDAY = 4  # 1970-01-05
_LONG_UNITS = {
    spelling: meaning
    for spellings, meaning in (
        ("w wk wks week weeks", ("week", 1)),
        ("fortnight fortnights", ("week", 2)),
        ("mo month months", ("month", 1)),
        ("quarter quarters", ("month", 3)),
        ("y yr yrs year years", ("year", 1)),
    )
    for spelling in spellings.split()
}


class BaseTimes(NamedTuple):
    slots: TimeSet
    clockwork: Clockwork
    zone: tzinfo
    describe: Callable[[], str]
    mistakes: Callable[[], Iterable[Mistake]] = tuple
    notes: tuple[str, ...] = ()


def on_clock(clockwork: Clockwork, zone: tzinfo, describe: Callable[[], str]) -> BaseTimes:
    assert clockwork.wall is not None
    slots: TimeSet = InZone(clockwork.wall, zone, fixed=clockwork.fixed)
    return BaseTimes(Shifted(slots, clockwork.lag) if clockwork.lag else slots, clockwork, zone, describe)


def from_fields(fields: Fields, dates: DateFields, zone: tzinfo) -> BaseTimes:
    times, fixed = read_clock(fields)
    clockwork = Clockwork(Pattern(dates.compile(), times), fixed)
    return on_clock(clockwork, zone, lambda: on_dates(describe_table(times.table), dates))


def from_cron(text: str, zone: tzinfo) -> BaseTimes:
    cron = parse_cron(text)
    source = on_clock(Clockwork(cron.pattern, cron.fixed), zone, cron.describe)
    return source._replace(mistakes=lambda: likely_mistakes(cron))


def from_once(text: str, zone: tzinfo) -> BaseTimes:
    moment = read_moment(text, zone)
    second_pass = moment.instant - instant_at(moment.wall, zone)  # an offset can name it in a repeated hour
    clockwork = Clockwork(Spans([(moment.wall, moment.wall)]), True, lag=second_pass)
    return on_clock(clockwork, zone, lambda: f"once, on {describe_moment(moment.wall)}")


class Interval(NamedTuple):
    size: int
    unit: str  # second, day, week, month or year


def read_interval(text: str) -> Interval:
    written = re.sub(r"^(?=[a-z]+$)", "1 ", re.sub(r"^other ", "2 ", text.lower()))
    match = re.fullmatch(r"([0-9]{1,4}) ?([a-z]+)", written)
    if match and match[2] in _LONG_UNITS:
        unit, multiple = _LONG_UNITS[match[2]]
        interval = Interval(int(match[1]) * multiple, unit)
    else:
        days, seconds = split_duration(written)
        if seconds % 1:
            raise RuleError(f"every {quoted(text)} is not a whole number of seconds", "the shortest interval is 1s")
        interval = Interval(days * DAY + int(seconds), "second") if seconds else Interval(days, "day")
    if not interval.size:
        raise RuleError(f"every {quoted(text)} is no time at all", "use 1s or more, such as 15m, 2 days or 1 month")
    return interval


def every_nth(interval: Interval, origin: int, week_start: int = FIRST_MONDAY) -> Days:
    """The days of every Nth day, week, month or year, counted from the one that holds the day `origin`."""
    size, unit = interval
    first = date.fromordinal(origin + EPOCH_ORDINAL)
    width = 7 if unit == "week" else 1
    origin -= (origin - week_start) % width

    def mask_of(year: int) -> int:
        if unit == "year":
            return 0 if (year - first.year) % size else whole_year(year)
        if unit == "month":
            months = enumerate(pairwise(month_starts(year)), (year - first.year) * 12 + 1 - first.month)
            return sum((1 << stop) - (1 << start) for month, (start, stop) in months if month % size == 0)
        return repeated(width, size * width, (new_year(year) - origin) % (size * width), 366) & whole_year(year)

    return Days(mask_of)


def on_grid(days: Days, times: Times, origin: int, step: int, width: int) -> tuple[TimeSet, Times | None]:
    """The wall-clock slots in the first `width` seconds of each step, and their times if all days have the same."""
    if DAY % step:
        return Intersection(Pattern(days, times), Grid(origin, step, width), keep=True), None
    table = [time for time in times.table if (time - origin) % step < width]
    if not table:
        raise RuleError("the rule can never match: its interval never lands on its times of day", "change one of them")
    times = Times(table)
    return Pattern(days, times), times


def from_interval(
    interval: Interval, fields: Fields, dates: DateFields, start: Moment | None, zone: tzinfo
) -> BaseTimes:
    """`every`: each Nth unit of time, counted from a fixed start, so that a restart does not move it."""
    if interval.unit != "second":
        return _by_calendar(interval, fields, dates, start, zone)
    if "at" in fields:
        raise RuleError(
            "'at' needs an interval of days, weeks, months or years",
            "narrow a shorter one with hours or minutes, as in {every: 15m, hours: 9-17}, or give it a start",
            ("at",),
        )
    step = interval.size
    unit, whole = next(pair for pair in ((HOUR, DAY), (MINUTE, HOUR), (1, MINUTE)) if step % pair[0] == 0)
    if start or whole % step:
        return _elapsed(step, unit, fields, dates, start, zone)
    wall, times = on_grid(dates.compile(), read_clock(fields, unit)[0], 0, step, unit)
    assert times is not None
    return on_clock(Clockwork(wall), zone, lambda: on_dates(describe_table(times.table), dates))


def _elapsed(step: int, unit: int, fields: Fields, dates: DateFields, start: Moment | None, zone: tzinfo) -> BaseTimes:
    origin, wall = (start.instant, start.wall) if start else (0, 0)
    given = [size for key, _, size in CLOCK_FIELDS if key in fields]
    slots: TimeSet = Grid(origin, step)
    times = ALL_DAY
    placed = bool(given) and min(given) < unit
    if placed:
        slots, times = Grid(origin - wall % unit, step, unit), read_clock(fields, unit, wall % DAY)[0]
    elif given:
        times = read_clock(fields, 1)[0]
    if given or dates != DateFields():
        slots = Intersection(slots, InZone(Pattern(dates.compile(), times), zone, fixed=False), keep=True)

    def describe() -> str:
        text = f"every {describe_length(step).removeprefix('1 ') if step == unit else describe_length(step)}"
        text += " of elapsed time" + ("" if start else " (counted from 1 January 1970 at 00:00 UTC)")
        if given:
            allowed = describe_table(times.table)
            window = allowed.replace("every second of", "during").removeprefix("every second ")
            text += f", {allowed.removesuffix(' of every hour')}" if placed else f", only {window}"
        return f"{text}, only {days}" if (days := describe_dates(dates)) else text

    def lands(offset: int) -> bool:
        first, width = (origin - wall % unit, unit) if placed else (origin, 1)
        cycle = gcd(step, DAY)
        return any((time - offset - first) % cycle < width for time in times.table)

    return BaseTimes(slots, Clockwork(step=step, lands=lands), zone, describe)


def _by_calendar(
    interval: Interval, fields: Fields, dates: DateFields, start: Moment | None, zone: tzinfo
) -> BaseTimes:
    size, unit = interval
    origin, time = divmod(start.wall, DAY) if start else (FIRST_MONDAY * (unit == "week"), 0)
    first = date.fromordinal(origin + EPOCH_ORDINAL)
    mistakes: list[Mistake] = []
    if not fields.among(*DAY_KEYS, "business_days"):
        if unit == "week":
            dates = dates._replace(week_days=WeekDays((first.isoweekday() % 7,)))
        elif unit != "day":
            dates = dates._replace(month_days=MonthDays((first.day,)))
            if unit == "month" and first.day > 28:
                mistakes.append((f"months without a day {first.day} are skipped", "for month ends add days: last"))
    if unit == "year" and "months" not in fields and fields.among(*DAY_KEYS) != ["weekdays"]:
        dates = dates._replace(months=(first.month,))
    times, fixed = read_clock(fields, DAY, time)
    on_leap_day = dates.months == (2,) and dates.month_days == MonthDays((29,))
    notes = ("it falls on 29 February, so it fires only in leap years",) * on_leap_day
    # Fields that are coarser than the unit pick the dates, and the interval only thins them out.
    thins = fields.among(*{"day": DAY_KEYS, "week": ("days", "nth", "weeks")}.get(unit, ()))

    def describe() -> str:
        text = on_dates(describe_table(times.table), dates)
        if size == 1:
            return text
        first_unit = {
            "day": describe_day(origin),
            "week": f"the week of {describe_day(origin)}",
            "month": describe_day(origin).partition(" ")[2],
            "year": str(first.year),
        }
        every = f"every {counted(size, unit)}"
        if thins:
            every = f"but only {'on' if unit == 'day' else 'in'} every {ordinal(size)} {unit}"
        return f"{text.replace(' every day', '')}, {every} counted from {first_unit[unit]}"

    days = dates.compile() if size == 1 else dates.compile() & every_nth(interval, origin)
    return on_clock(Clockwork(Pattern(days, times), fixed), zone, describe)._replace(
        mistakes=lambda: mistakes, notes=notes
    )
