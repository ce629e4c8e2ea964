"""Find a time at which two of several rules both fire."""

from collections.abc import Hashable, Sequence
from heapq import nsmallest

from runner.timing.calendar.timeset import DAY, TimeSet, lowest_bit

_WINDOW = 28 * DAY  # whole weeks, so that most windows look like an earlier one and need no scan
_MAX_WINDOWS = 13 * 45  # A date falls on each weekday within 40 years.
_MAX_STEPS = 100_000  # a step reads one set, for one window or one day


def first_meeting(sets: Sequence[TimeSet], start: int) -> int | None:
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
