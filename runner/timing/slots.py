"""What every rule compiles to: a set of whole seconds that can be searched in both directions.

The seconds count from 1970-01-01 00:00, either on a wall clock or in UTC; `daylight.InZone` turns the first
kind into the second. Sets wrap and combine one another, so a new form of rule is one more small class.
"""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

MINUTE = 60
HOUR = 3600
DAY = 86400
EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
EARLIEST = (date.min.toordinal() - EPOCH_ORDINAL) * DAY
LATEST = (date.max.toordinal() + 1 - EPOCH_ORDINAL) * DAY - 1


class Slots(Protocol):
    def first(self, start: int) -> int | None:
        """The earliest slot at or after `start`."""

    def last(self, end: int) -> int | None:
        """The latest slot at or before `end`."""

    def bits(self, start: int, stop: int) -> int:
        """The slots in [start, stop), a window of about a day at most: bit n stands for `start + n`."""


class Union:
    """The slots of any of several sets. Those that coincide are one slot."""

    __slots__ = ("_members",)

    def __init__(self, members: Sequence[Slots]) -> None:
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


def count_slots(slots: Slots, start: int, stop: int) -> int:
    """How many slots lie in [start, stop). Takes one step for each day that has any."""
    total = 0
    while start < stop and (slot := slots.first(start)) is not None and slot < stop:
        start = min(slot + DAY, stop)
        total += slots.bits(slot, start).bit_count()
    return total
