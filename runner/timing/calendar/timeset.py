"""What every rule compiles to: a set of whole seconds that can be searched in both directions.

The seconds count from 1970-01-01 00:00, either on a wall clock or in UTC; `dst.InZone` turns the first
kind into the second. Sets wrap and combine one another, so a new form of rule is one more small class.
"""

from collections.abc import Hashable, Sequence
from datetime import date
from typing import Protocol

MINUTE = 60
HOUR = 3600
DAY = 86400
EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
EARLIEST = (date.min.toordinal() - EPOCH_ORDINAL) * DAY
LATEST = (date.max.toordinal() + 1 - EPOCH_ORDINAL) * DAY - 1


class TimeSet(Protocol):
    def first(self, start: int) -> int | None:
        """The earliest slot at or after `start`."""

    def last(self, end: int) -> int | None:
        """The latest slot at or before `end`."""

    def bits(self, start: int, stop: int) -> int:
        """The slots in [start, stop), a window of about a day at most: bit n stands for `start + n`."""

    def signature(self, start: int, stop: int) -> Hashable:
        """A cheap summary of [start, stop), about a year. Equally long windows that share it have the same slots."""


class Union:
    """The slots of any of several sets. Those that coincide are one slot."""

    def __init__(self, members: Sequence[TimeSet]) -> None:
        self._members = members

    def first(self, start: int) -> int | None:
        return min((slot for member in self._members if (slot := member.first(start)) is not None), default=None)

    def last(self, end: int) -> int | None:
        return max((slot for member in self._members if (slot := member.last(end)) is not None), default=None)

    def bits(self, start: int, stop: int) -> int:
        bits = 0
        for member in self._members:
            bits |= member.bits(start, stop)
        return bits

    def signature(self, start: int, stop: int) -> Hashable:
        return tuple(member.signature(start, stop) for member in self._members)


def year_of(second: int) -> int:
    return date.fromordinal(min(max(second, EARLIEST), LATEST) // DAY + EPOCH_ORDINAL).year


def new_year(year: int) -> int:
    """The number of its 1 January, counted from 1970-01-01."""
    before = year - 1
    return before * 365 + before // 4 - before // 100 + before // 400 + 1 - EPOCH_ORDINAL


def year_around(second: int) -> tuple[int, int]:
    """Where the year that holds a second starts and stops."""
    if not EARLIEST <= second <= LATEST:
        return second, second + 1
    year = year_of(second)
    return new_year(year) * DAY, new_year(year + 1) * DAY


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def count_slots(slots: TimeSet, start: int, stop: int, by_signature: dict[Hashable, int] | None = None) -> int:
    """How many slots lie in [start, stop). Counts a day at a time, and years that are alike only once."""
    total, known = 0, {} if by_signature is None else by_signature
    while start < stop and (slot := slots.first(start)) is not None and slot < stop:
        low, high = year_around(slot)
        if start <= low and high <= stop:
            signature = high - low, slots.signature(low, high)
            if signature not in known:
                known[signature] = _count_by_day(slots, slot, high)
            total += known[signature]
        else:
            total += _count_by_day(slots, slot, min(high, stop))
        start = high
    return total


def _count_by_day(slots: TimeSet, start: int, stop: int) -> int:
    total, slot = 0, slots.first(start)
    while slot is not None and slot < stop:
        following, day_stop = slots.first(slot + 1), min(slot + DAY, stop)
        if following is None or following >= day_stop:
            total, slot = total + 1, following
        else:
            total, slot = total + slots.bits(slot, day_stop).bit_count(), slots.first(day_stop)
    return total
