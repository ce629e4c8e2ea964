"""Turn the date fields of a rule into the day masks that the search reads."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from runner.timing.calendar.search import ALL_YEARS, Days

SUNDAY, SATURDAY = 0, 6
ALL_MONTHS = tuple(range(1, 13))
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_EVERY_SEVENTH = sum(1 << 7 * week for week in range(5))


class MonthDays(NamedTuple):
    """Days picked by their number. A negative one counts back: -1 is the last."""

    numbers: tuple[int, ...]
    weekday_nearest: tuple[int, ...] = ()
    spans: tuple[tuple[int, int, int], ...] = ()  # from a day to one that counts back, with a step

    def mask(self, length: int, first_weekday: int) -> int:
        mask = 0
        for day in _days_within(self.numbers, length):
            mask |= 1 << day - 1
        for day in _days_within(self.weekday_nearest, length):
            mask |= 1 << _weekday_nearest(day, length, first_weekday) - 1
        for first, last, step in self.spans:
            for day in range(first, length + 2 + last, step):
                mask |= 1 << day - 1
        return mask


class WeekDays(NamedTuple):
    """Days picked by their weekday (0 is Sunday): each of them, or the (weekday, nth) of the month, -1 for last."""

    each: tuple[int, ...]
    nth: tuple[tuple[int, int], ...] = ()

    def mask(self, length: int, first_weekday: int) -> int:
        mask = 0
        for weekday in self.each:
            mask |= _EVERY_SEVENTH << (weekday - first_weekday) % 7
        for weekday, nth in self.nth:
            occurrences = range((weekday - first_weekday) % 7, length, 7)
            if abs(nth) <= len(occurrences):
                mask |= 1 << occurrences[nth - 1 if nth > 0 else nth]
        return mask & (1 << length) - 1


class DateFields(NamedTuple):
    """Which dates a rule allows. None allows any; with `either`, one of the two day fields is enough."""

    month_days: MonthDays | None = None
    week_days: WeekDays | None = None
    either: bool = False
    months: tuple[int, ...] = ALL_MONTHS
    years: Sequence[int] = ALL_YEARS
    weeks: tuple[int, ...] = ()  # Monday-first rows of the month's calendar

    def compile(self) -> Days:
        # There are only 14 kinds of year, which makes a search through thousands of them cheap.
        masks: dict[tuple[int, bool], int] = {}

        def mask_of(year: int) -> int:
            kind = date(year, 1, 1).isoweekday() % 7, year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
            if kind not in masks:
                masks[kind] = self._year_mask(*kind)
            return masks[kind]

        return Days(mask_of, self.years)

    def _year_mask(self, first_weekday: int, leap: bool) -> int:
        mask = days_before = 0
        for month, length in enumerate(_MONTH_LENGTHS, 1):
            length += leap and month == 2
            if month in self.months:
                mask |= self._month_mask(length, (first_weekday + days_before) % 7) << days_before
            days_before += length
        return mask

    def _month_mask(self, length: int, first_weekday: int) -> int:
        whole = (1 << length) - 1
        by_number = whole if self.month_days is None else self.month_days.mask(length, first_weekday)
        by_weekday = whole if self.week_days is None else self.week_days.mask(length, first_weekday)
        rows = sum(0b1111111 << 7 * (row - 1) for row in self.weeks) >> (first_weekday - 1) % 7 if self.weeks else whole
        return rows & (by_number | by_weekday if self.either else by_number & by_weekday)


def _days_within(numbers: tuple[int, ...], length: int) -> list[int]:
    return [number if number > 0 else length + 1 + number for number in numbers if abs(number) <= length]


def _weekday_nearest(day: int, length: int, first_weekday: int) -> int:
    """The Monday to Friday closest to `day`, without leaving the month."""
    weekday = (first_weekday + day - 1) % 7
    if weekday == SATURDAY:
        return day - 1 if day > 1 else day + 2
    if weekday == SUNDAY:
        return day + 1 if day < length else day - 2
    return day
