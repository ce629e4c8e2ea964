"""The slots that sets share: keep them, drop them, or find the first.

`Intersection` jumps from one set to the other, then compares them a day at a time as bits, and skips each year
that is like one already found empty.
"""

from collections.abc import Callable, Hashable, Sequence
from heapq import nsmallest

from runner.timing.calendar.search import ALL_DAY, Days, Pattern
from runner.timing.calendar.timeset import DAY, TimeSet, lowest_bit, year_around

_WINDOW = 28 * DAY  # whole weeks, so that most windows look like an earlier one and need no scan
_MAX_WINDOWS = 13 * 45  # A date falls on each weekday within 40 years.
_MAX_STEPS = 100_000  # a step reads one set, for one window or one day
_Seek = Callable[[int], int | None]
_JUMPS = 3
# Sets that share no slot in this many different kinds of year are assumed to share none, so that a search ends.
_MAX_EMPTY_YEARS = 400


def only_on(wall: TimeSet, days: Days) -> TimeSet:
    if isinstance(wall, Pattern):
        return wall.with_days(lambda own: own & days)
    return Intersection(wall, Pattern(days, ALL_DAY), keep=True)


class Intersection:
    """The slots that are in `other` too, or without `keep` those that are not."""

    def __init__(self, slots: TimeSet, other: TimeSet, *, keep: bool) -> None:
        self._slots = slots
        self._other = other
        self._keep = keep
        self._empty: set[Hashable] = set()

    def first(self, start: int) -> int | None:
        return self._find(start, self._slots.first, self._other.first, 1)

    def last(self, end: int) -> int | None:
        return self._find(end, self._slots.last, self._other.last, -1)

    def bits(self, start: int, stop: int) -> int:
        own = self._slots.bits(start, stop)
        shared = own and own & self._other.bits(start, stop)
        return shared if self._keep else own ^ shared

    def signature(self, start: int, stop: int) -> Hashable:
        return self._slots.signature(start, stop), self._other.signature(start, stop)

    def _find(self, position: int, own: _Seek, others: _Seek, step: int) -> int | None:
        for _ in range(_JUMPS):
            slot = own(position)
            if slot is None:
                return None
            other = others(slot)
            if (other == slot) == self._keep:
                return slot
            if other is None:
                return None
            position = other if self._keep else slot + step
        return self._search(position, forwards=step > 0)

    def _search(self, position: int, *, forwards: bool) -> int | None:
        scan = self._scan_forwards if forwards else self._scan_backwards
        empty_years: set[Hashable] = set()
        while (slot := self._candidate(position, forwards)) is not None and len(empty_years) < _MAX_EMPTY_YEARS:
            low, high = year_around(slot)
            whole = position <= low if forwards else position >= high - 1
            signature = (high - low, self.signature(low, high)) if whole else None
            if signature not in self._empty and (found := scan(slot, high if forwards else low)) is not None:
                return found
            if whole:
                self._empty.add(signature)
                empty_years.add(signature)
            position = high if forwards else low - 1
        return None

    def _candidate(self, position: int, forwards: bool) -> int | None:
        """A slot of the first set, with none of the result between `position` and it."""
        reached = (self._other.first if forwards else self._other.last)(position) if self._keep else position
        return None if reached is None else (self._slots.first if forwards else self._slots.last)(reached)

    def _scan_forwards(self, slot: int | None, stop: int) -> int | None:
        while slot is not None and slot < stop:
            following = self._slots.first(slot + 1)
            if following is None or following >= slot + DAY:  # alone in its day, so bits would cost more
                if (self._other.first(slot) == slot) == self._keep:
                    return slot
            elif bits := self.bits(slot, slot + DAY):
                return slot + lowest_bit(bits)
            slot = self._candidate(slot + DAY, True)
        return None

    def _scan_backwards(self, slot: int | None, start: int) -> int | None:
        while slot is not None and slot >= start:
            preceding = self._slots.last(slot - 1)
            if preceding is None or preceding <= slot - DAY:
                if (self._other.last(slot) == slot) == self._keep:
                    return slot
            elif bits := self.bits(slot + 1 - DAY, slot + 1):
                return slot - DAY + bits.bit_length()
            slot = self._candidate(slot - DAY, False)
        return None


def first_shared_slot(sets: Sequence[TimeSet], start: int) -> int | None:
    """The first slot from `start` on that is in two of the sets.

    The search covers 45 years, not counting time in which only one set has slots, and less for very many sets.
    """
    scanned: set[Hashable] = set()
    steps, position = 0, start
    for _ in range(_MAX_WINDOWS):
        candidate = _earliest_possible(sets, position)
        if candidate is None or steps > _MAX_STEPS:
            return None
        low = candidate - candidate % _WINDOW
        position = low + _WINDOW
        steps += len(sets)
        # The first window is scanned only in part, so it says nothing about others.
        signature = tuple(slots.signature(low, position) for slots in sets) if low >= start else None
        if signature in scanned:
            continue
        scanned.add(signature)
        while candidate is not None and candidate < position:
            if shared := _shared_bits(sets, candidate, candidate + DAY):
                return candidate + lowest_bit(shared)
            steps += len(sets)
            candidate = _earliest_possible(sets, candidate + DAY)
    return None


def _earliest_possible(sets: Sequence[TimeSet], start: int) -> int | None:
    """No two sets can meet before two of them have had a slot."""
    firsts = nsmallest(2, (slot for slots in sets if (slot := slots.first(start)) is not None))
    return firsts[1] if len(firsts) == 2 else None


def _shared_bits(sets: Sequence[TimeSet], start: int, stop: int) -> int:
    seen = shared = 0
    for slots in sets:
        if bits := slots.bits(start, stop):
            shared |= seen & bits
            seen |= bits
    return shared
