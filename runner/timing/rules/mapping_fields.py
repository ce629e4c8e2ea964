"""Read the fields of a mapping that pick dates and times of day."""

import re
from collections.abc import Sequence

from runner.timing.calendar.fields import (
    HOURS,
    MINUTES,
    MONTH_DAYS,
    MONTHS,
    SECONDS,
    WEEKDAYS,
    YEARS,
    Field,
    whole_number,
)
from runner.timing.calendar.search import ALL_MONTHS, ALL_YEARS, DateFields, MonthDays, Times, WeekDays, times_of
from runner.timing.calendar.timeset import HOUR, MINUTE
from runner.timing.datetimes import parse_time_of_day
from runner.timing.errors import RuleError, quoted
from runner.timing.rules.mapping_values import Fields

DAY_KEYS = ("days", "weekdays", "nth", "weeks")
DATE_KEYS = (*DAY_KEYS, "months", "years")
TIME_KEYS = ("seconds", "minutes", "hours", "at")
CLOCK_FIELDS = (("hours", HOURS, HOUR), ("minutes", MINUTES, MINUTE), ("seconds", SECONDS, 1))
_WEEKS = Field("week of the month", 1, 6)
_NTH = Field("nth", 1, 5)
_GROUPS = {"weekday": "mon-fri", "weekend": "sat-sun"}
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1, "l": -1}
_PLACE = r"-?[0-9a-z]+"


def read_clock(fields: Fields, unit: int = 0, default: int = 0) -> tuple[Times, bool]:
    """The times of day, and whether they count as fixed when the clocks change.

    Under `every`, fields finer than its `unit` that are left out follow the time `default`.
    """
    if "at" in fields:
        if others := fields.among("hours", "minutes", "seconds"):
            raise RuleError(f"'at' and {others[0]!r} both set the time of day", "keep one of them", (others[0],))
        return Times(sorted(set(fields.each("at", parse_time_of_day)))), True
    finest = min((size for key, _, size in CLOCK_FIELDS if key in fields), default=None)
    chosen: list[tuple[int, ...]] = []
    fixed = True
    for key, field, size in CLOCK_FIELDS:
        starred = False
        if key in fields:
            chosen.append(read_values(fields, key, field))
            starred = fields.each(key, str)[0].startswith("*")
        elif size < unit:
            chosen.append((0 if finest and size < finest < unit else default // size % 60,))
        elif not unit and (finest is None or size < finest):
            chosen.append((0,))
        else:
            chosen.append(tuple(field.everything))
            starred = True
        fixed &= not starred or size == 1
    return times_of(*chosen), fixed


def read_dates(fields: Fields) -> DateFields:
    week_days = None
    if "weekdays" in fields:
        week_days = WeekDays(read_weekdays(fields, "weekdays"))
    if "nth" in fields:
        if week_days is None:
            raise RuleError("'nth' needs 'weekdays'", "{weekdays: fri, nth: 2} is the second Friday", ("nth",))
        positions = read_positions(fields, "nth", _NTH)
        if positions.spans:
            raise RuleError("a range in 'nth' cannot count from both ends", "list them, as in [2, 3, -2]", ("nth",))
        week_days = WeekDays((), tuple((weekday, nth) for weekday in week_days.each for nth in positions.numbers))
    return DateFields(
        month_days=read_positions(fields, "days") if "days" in fields else None,
        week_days=week_days,
        months=read_values(fields, "months", MONTHS) or ALL_MONTHS,
        years=read_values(fields, "years", YEARS) or ALL_YEARS,
        weeks=read_values(fields, "weeks", _WEEKS),
    )


def read_values(fields: Fields, key: str, field: Field) -> tuple[int, ...]:
    return tuple(sorted({value for values in fields.each(key, field.expand) for value in values}))


def read_weekdays(fields: Fields, key: str) -> tuple[int, ...]:
    def expand(item: str) -> Sequence[int]:
        item = re.sub(r"(day|end)s\b", r"\1", item)
        return WEEKDAYS.expand(_GROUPS.get(item, item))

    return tuple(sorted({value for values in fields.each(key, expand) for value in values}))


def read_positions(fields: Fields, key: str, field: Field = MONTH_DAYS) -> MonthDays:
    """Positions in a month, counted from its start or, if negative, back from its end."""
    parts = fields.each(key, lambda item: _positions(item, field))
    numbers = {number for part in parts for number in part.numbers}
    return MonthDays(tuple(sorted(numbers)), spans=tuple(span for part in parts for span in part.spans))


def _positions(item: str, field: Field) -> MonthDays:
    match = re.fullmatch(rf"({_PLACE})(?:-({_PLACE}))?(?:/([0-9]+))?", item)
    step = whole_number(match[3] or "1") if match else None
    if not match or not step:
        return MonthDays(tuple(field.expand(item)))
    first = _place(match[1], field)
    last = _place(match[2], field) if match[2] else -1 if match[3] else first
    if first > 0 and last == -1:
        last = field.high
    if first > 0 > last:
        return MonthDays((), spans=((first, last, step),))
    if first < 0 < last:
        return MonthDays((*range(first, 0), *range(1, last + 1))[::step])
    if last < 0 and first > last:
        raise RuleError(f"{field.name} range {quoted(item)} runs backwards", f"did you mean {last}-{first}?")
    return MonthDays(tuple(range(first, last + 1, step) if last < 0 else field.expand(f"{first}-{last}/{step}")))


def _place(text: str, field: Field) -> int:
    if text in _PLACES:
        return _PLACES[text]
    digits = re.sub(r"(?<=[0-9])(st|nd|rd|th)$", "", text.removeprefix("-"))
    number = whole_number(digits)
    if number is None or number not in field.everything:
        raise RuleError(
            f"{field.name} {quoted(text)} is not a number from 1 to {field.high} or 'last'",
            "-2 is the one before the last; ranges (1-5) and lists work too",
        )
    return -number if text.startswith("-") else number
