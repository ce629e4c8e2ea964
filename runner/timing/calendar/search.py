"""Sets of days, the date fields that pick them, and times of day on those days, on a wall clock without a zone.

A search jumps to the year by bisection, to the day by a bit mask and to the time by bisection again.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from datetime import MAXYEAR, MINYEAR, date
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from runner.timing.calendar.timeset import DAY, EARLIEST, EPOCH_ORDINAL, HOUR, LATEST, MINUTE, new_year, year_of

SUNDAY, SATURDAY = 0, 6
ALL_MONTHS = tuple(range(1, 13))
_EVERY_SEVENTH = sum(1 << 7 * week for week in range(5))
ALL_YEARS = range(MINYEAR, MAXYEAR + 1)
_FIRST_DAY = EARLIEST // DAY
_LAST_DAY = LATEST // DAY
_MAX_CACHED_YEARS = 512


class Days:
    """A set of days, numbered from 1970-01-01.

    `mask_of(year)` sets bit n if the day n days after 1 January is in the set. It is asked about `years` only.
    """

    def __init__(self, mask_of: Callable[[int], int], years: Sequence[int] = ALL_YEARS) -> None:
        self._mask_of = mask_of
        self._years = years
        self._known: dict[int, tuple[int, int]] = {}

    def first(self, day: int) -> int | None:
        """The earliest day of the set at or after `day`."""
        if not _FIRST_DAY <= day <= _LAST_DAY:
            return self.first(_FIRST_DAY) if day < _FIRST_DAY else None
        year = date.fromordinal(day + EPOCH_ORDINAL).year
        january, mask = self._known.get(year) or self._learn(year)
        mask >>= day - january
        while not mask:
            index = bisect_right(self._years, year)
            if index == len(self._years):
                return None
            year = self._years[index]
            day, mask = self._known.get(year) or self._learn(year)
        return day if mask & 1 else day + (mask & -mask).bit_length() - 1

    def last(self, day: int) -> int | None:
        """The latest day of the set at or before `day`."""
        if not _FIRST_DAY <= day <= _LAST_DAY:
            return self.last(_LAST_DAY) if day > _LAST_DAY else None
        year = date.fromordinal(day + EPOCH_ORDINAL).year
        january, mask = self._known.get(year) or self._learn(year)
        mask &= (2 << day - january) - 1
        while not mask:
            index = bisect_left(self._years, year)
            if index == 0:
                return None
            year = self._years[index - 1]
            january, mask = self._known.get(year) or self._learn(year)
        return january + mask.bit_length() - 1

    def mask(self, start: int, stop: int) -> int:
        """The days of the set in [start, stop): bit n stands for `start + n`."""
        bits = 0
        for year in range(year_of(start * DAY), year_of((stop - 1) * DAY) + 1):
            january, mask = self._known.get(year) or self._learn(year)
            bits |= mask << january - start if january >= start else mask >> start - january
        return bits & (1 << stop - start) - 1

    def in_year(self, year: int) -> int:
        return (self._known.get(year) or self._learn(year))[1]

    def __and__(self, other: "Days") -> "Days":
        return Days(lambda year: (mask := self.in_year(year)) and mask & other.in_year(year), self._years)

    def __invert__(self) -> "Days":
        return Days(lambda year: whole_year(year) ^ self.in_year(year))

    def _learn(self, year: int) -> tuple[int, int]:
        if len(self._known) >= _MAX_CACHED_YEARS:
            self._known.clear()
        allowed = bisect_left(self._years, year) != bisect_right(self._years, year)
        known = self._known[year] = new_year(year), self._mask_of(year) if allowed else 0
        return known


def whole_year(year: int) -> int:
    return (1 << new_year(year + 1) - new_year(year)) - 1


def month_starts(year: int) -> list[int]:
    """How many days after 1 January each month begins, and then the length of the year."""
    february = new_year(year + 1) - new_year(year) - 337
    return list(accumulate((0, 31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)))


class Times:
    """Times of day as seconds since midnight: sorted, and at least one."""

    def __init__(self, table: Sequence[int]) -> None:
        self.table = table

    @cached_property
    def bits(self) -> int:
        packed = bytearray(DAY // 8)
        for second in self.table:
            packed[second >> 3] |= 1 << (second & 7)
        return int.from_bytes(packed, "little")


ALL_DAY = Times(range(DAY))


@lru_cache(maxsize=2048)
def times_of(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> Times:
    """Every combination of the sorted values of three fields."""
    return Times([hour * HOUR + minute * MINUTE + second for hour in hours for minute in minutes for second in seconds])


class Pattern:
    """The wall-clock slots at each of some times on each of some days."""

    def __init__(self, days: Days, times: Times) -> None:
        self._days = days
        self._times = times
        self._table = times.table

    def with_days(self, change: Callable[[Days], Days]) -> "Pattern":
        return Pattern(change(self._days), self._times)

    def whole_days(self) -> Days | None:
        """Its days, if it has every second of them."""
        return self._days if len(self._table) == DAY else None

    def first(self, start: int) -> int | None:
        table = self._table
        day, second = divmod(start, DAY)
        if second > table[-1]:
            day, second = day + 1, 0
        found = self._days.first(day)
        if found is None:
            return None
        return found * DAY + table[bisect_left(table, second) if found == day else 0]

    def last(self, end: int) -> int | None:
        table = self._table
        day, second = divmod(end, DAY)
        if second < table[0]:
            day, second = day - 1, DAY
        found = self._days.last(day)
        if found is None:
            return None
        return found * DAY + table[bisect_right(table, second) - 1 if found == day else -1]

    def bits(self, start: int, stop: int) -> int:
        bits = 0
        for day in range(start // DAY, (stop - 1) // DAY + 1):
            if self._days.first(day) == day:
                lead = day * DAY - start
                bits |= self._times.bits << lead if lead >= 0 else self._times.bits >> -lead
        return bits & (1 << stop - start) - 1

    def signature(self, start: int, stop: int) -> Hashable:
        return start % DAY, self._days.mask(start // DAY, (stop - 1) // DAY + 1)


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
                masks[kind] = sum(
                    self._month_mask(stop - start, (kind[0] + start) % 7) << start
                    for month, (start, stop) in enumerate(pairwise(month_starts(year)), 1)
                    if month in self.months
                )
            return masks[kind]

        return Days(mask_of, self.years)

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
