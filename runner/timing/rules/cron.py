"""Read a cron string: five fields, six with seconds first, or seven with the year last."""

from functools import lru_cache
from typing import NamedTuple

from runner.timing.calendar.describe import describe_dates, describe_times, on_dates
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
from runner.timing.calendar.search import ALL_YEARS, SATURDAY, DateFields, Days, MonthDays, Pattern, WeekDays, times_of
from runner.timing.errors import RuleError, Typo, misspelled, quoted

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_LAYOUT = 'write minute, hour, day of month, month and day of week, as in "30 7 * * mon-fri"'
_MAX_LENGTH = 2000
_ANY = ("*", "?")

_values = lru_cache(maxsize=1024)(Field.values)


class CronText(NamedTuple):
    """The seven fields as they were written, in lower case."""

    second: str
    minute: str
    hour: str
    day: str
    month: str
    weekday: str
    year: str

    def canonical(self) -> str:
        """The shortest form that has these fields."""
        if self.year != "*":
            return " ".join(self)
        return " ".join(self[1:6] if self.second == "0" else self[:6])


class Cron(NamedTuple):
    text: CronText
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    dates: DateFields
    pattern: Pattern
    written: tuple[str, ...]  # the fields that were given

    @property
    def fixed(self) -> bool:
        """Whether it names fixed times of day, which decides what a clock change does to it."""
        return not (self.text.minute.startswith("*") or self.text.hour.startswith("*"))

    def describe(self) -> str:
        return on_dates(describe_times(self.hours, self.minutes, self.seconds), self.dates)


def is_cron(text: str) -> bool:
    """Whether a text is meant as cron, rightly written or not, rather than as a phrase."""
    words = text.lower().split()
    if not words or "*" in text or "?" in text:
        return True
    if words[0].startswith("@"):
        return words[0] != "@every"
    numeric = not "".join(words[:2]).strip("0123456789,/-")
    return numeric and not (len(words[0]) == 10 and words[0][4] == words[0][7] == "-")


def parse_cron(source: str) -> Cron:
    text = _split(source)
    try:
        seconds = _values(SECONDS, text.second)
        minutes = _values(MINUTES, text.minute)
        hours = _values(HOURS, text.hour)
        dates, days = _dates(text.day, text.month, text.weekday, text.year)
    except RuleError as error:
        if len(source.split()) == 6 and not isinstance(error, Typo):
            raise RuleError(error.message, f"{error.hint}; with six fields, seconds come first") from None
        raise
    pattern = Pattern(days, times_of(hours, minutes, seconds))
    return Cron(text, seconds, minutes, hours, dates, pattern, tuple(source.lower().split()))


def _split(source: str) -> CronText:
    if len(source) > _MAX_LENGTH:
        raise RuleError(f"the cron rule is longer than {_MAX_LENGTH} characters", "use ranges (1-5) and steps (*/2)")
    fields = source.lower().split()
    if fields and fields[0].startswith("@"):
        fields = _expand_macro(" ".join(fields)).split()
    if not 5 <= len(fields) <= 7:
        raise RuleError(f"a cron rule has 5, 6 or 7 fields, but {quoted(source)} has {len(fields)}", _LAYOUT)
    if len(fields) == 5:
        fields.insert(0, "0")
    if len(fields) == 6:
        fields.append("*")
    return CronText(*fields)


def _expand_macro(name: str) -> str:
    if name in _MACROS:
        return _MACROS[name]
    close = misspelled(name[1:], (macro[1:] for macro in (*_MACROS, "@reboot")))
    hint = f"did you mean '@{close}'?" if close else f"use @reboot or one of {', '.join(_MACROS)}"
    raise RuleError(f"unknown cron shorthand {quoted(name)}", hint)


@lru_cache(maxsize=1024)
def _dates(day: str, month: str, weekday: str, year: str) -> tuple[DateFields, Days]:
    dates = DateFields(
        month_days=None if day in _ANY else _month_days(day),
        months=MONTHS.values(month),
        week_days=None if weekday in _ANY else _week_days(weekday),
        either=not (day.startswith(_ANY) or weekday.startswith(_ANY)),
        years=ALL_YEARS if year == "*" else YEARS.values(year),
    )
    days = dates.compile()
    if days.first(0) is None and days.last(0) is None:
        raise RuleError(
            f"the rule can never match: no date falls {describe_dates(dates)}",
            "check the day against the month and year; L is the last day of any month",
        )
    return dates, days


def _month_days(text: str) -> MonthDays:
    numbers: set[int] = set()
    weekday_nearest: set[int] = set()
    for item in MONTH_DAYS.items(text):
        if item.endswith("w") and item != "w":
            weekday_nearest.add(_one_day(item[:-1]))
        elif item.startswith("l"):
            numbers.add(_one_day(item))
        else:
            numbers.update(MONTH_DAYS.expand(item))
    return MonthDays(tuple(sorted(numbers)), tuple(sorted(weekday_nearest)))


def _one_day(text: str) -> int:
    if not text.startswith("l"):
        return MONTH_DAYS.value(text)
    days_before = 0 if text == "l" else whole_number(text.removeprefix("l-"))
    if days_before is None or days_before > 30:
        raise RuleError(
            f"day of month {quoted(text.upper())} is not L, LW or L-n with n up to 30",
            "L is the last day, LW the last weekday, and L-2 two days before the last",
        )
    return -1 - days_before


def _week_days(text: str) -> WeekDays:
    each: set[int] = set()
    nth: set[tuple[int, int]] = set()
    for item in WEEKDAYS.items(text):
        weekday, hash_sign, occurrence = item.partition("#")
        if hash_sign:
            if not weekday or occurrence not in ("1", "2", "3", "4", "5"):
                raise RuleError(
                    f"day of week {quoted(item)} needs a day before the '#' and 1 to 5 after it",
                    "fri#3 is the third Friday of the month, and friL the last",
                )
            nth.add((WEEKDAYS.value(weekday) % 7, int(occurrence)))
        elif item == "l":  # the last day of the week, as in Quartz
            each.add(SATURDAY)
        elif item.endswith("l"):
            nth.add((WEEKDAYS.value(item[:-1]) % 7, -1))
        else:
            each.update(WEEKDAYS.expand(item))
    return WeekDays(tuple(sorted(each)), tuple(sorted(pair for pair in nth if pair[0] not in each)))


def is_valid_cron(text: str) -> bool:
    try:
        parse_cron(text)
    except RuleError:
        return False
    return True
