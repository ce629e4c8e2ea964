"""The daylight-saving rule, as in Debian's cron: from wall-clock slots to instants.

A fixed time fires at the first instant when the clock has reached it. So one that is skipped fires when the
gap ends, and one that is repeated fires the first time only. Any other rule fires whenever the clock matches.
"""

from collections.abc import Hashable, Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from math import ceil, floor

from runner.timing.calendar.search import Days
from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST, TimeSet, new_year, year_of

# A stretch of time with one UTC offset: start, stop, offset, and the earliest wall time not reached before start.
Span = tuple[int, int, int, int]

_REACH = 2 * DAY  # more than any two UTC offsets differ by
_BLOCK_BITS = 22  # clock changes are looked for 48 days at a time
_MAX_CACHED_BLOCKS = 4096
# Before these years no zone changes its clock, and after them each follows one yearly rule.
_IRREGULAR_YEARS = range(1800, 2101)
_SECOND = timedelta(seconds=1)


class _Offsets:
    """A zone's spans. tzinfo does not list its changes, so they are found by probing."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._blocks: dict[int, list[Span]] = {}
        self._signatures: dict[Hashable, Hashable] = {}

    def signature(self, start: int, stop: int) -> Hashable:
        """The offsets in [start, stop) and when each begins."""
        year = year_of(start)
        key: Hashable = start, stop
        if year not in _IRREGULAR_YEARS and start >= EARLIEST and stop <= LATEST:
            january = new_year(year)
            kind = january % 7, *(new_year(year + later) - january for later in (1, 2, 3))
            key = year < _IRREGULAR_YEARS.start, kind, start - january * DAY, stop - start
        if key not in self._signatures:
            changes, instant = [], start
            while instant < stop:
                offset = self.offset(instant)
                changes.append((instant - start, offset))
                instant = self.next_change(instant, offset, stop)
            self._signatures[key] = tuple(changes), max(EARLIEST - start, 0), max(stop - LATEST, 0)
        return self._signatures[key]

    def span(self, instant: int) -> Span:
        block = instant >> _BLOCK_BITS
        for span in self._blocks.get(block) or self._survey(block):
            if instant < span[1]:
                break
        return span

    def _survey(self, block: int) -> list[Span]:
        low, high = block << _BLOCK_BITS, block + 1 << _BLOCK_BITS
        spans = []
        start = low - _REACH  # a change just before the block can repeat wall times inside it
        unreached = start + self.offset(start)
        while start < high:
            offset = self.offset(start)
            stop = self.next_change(start, offset, high)
            if start < low < stop:
                start, unreached = low, max(unreached, low + offset)
            if start >= low:
                spans.append((start, min(stop, LATEST + 1), offset, unreached))
            start, unreached = stop, max(unreached, stop + offset)
        if len(self._blocks) >= _MAX_CACHED_BLOCKS:
            self._blocks.clear()
        self._blocks[block] = spans
        return spans

    def next_change(self, start: int, offset: int, limit: int) -> int:
        if isinstance(self._zone, timezone):
            return limit
        # No zone has ever changed its offset and changed it back within a day.
        same, changed = start, start + DAY
        while self.offset(changed) == offset:
            if changed >= limit:
                return limit
            same, changed = changed, changed + DAY
        while changed - same > 1:
            middle = (same + changed) // 2
            same, changed = (middle, changed) if self.offset(middle) == offset else (same, middle)
        return min(changed, limit)

    def offset(self, instant: int) -> int:
        within_calendar = min(max(instant, EARLIEST + _REACH), LATEST - _REACH)
        offset = datetime.fromtimestamp(within_calendar, self._zone).utcoffset()
        return offset // _SECOND if offset else 0


_offsets_of = cache(_Offsets)


def instant_of(wall: datetime, zone: tzinfo) -> float:
    """The first instant at which the zone's clock has reached a naive datetime."""
    # The two readings differ only at a clock change, and in a gap they come in reverse order.
    earlier, later = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if earlier <= later:
        return earlier
    offsets = _offsets_of(zone)
    before_gap = floor(later)
    return float(offsets.next_change(before_gap, offsets.offset(before_gap), ceil(earlier)))


def offset_at(instant: int, zone: tzinfo) -> int:
    return _offsets_of(zone).offset(instant)


def next_clock_change(after: int, limit: int, zone: tzinfo) -> int | None:
    change = _offsets_of(zone).next_change(after, offset_at(after, zone), limit)
    return change if change < limit else None


class InZone:
    """The instants of some wall-clock slots in a zone."""

    def __init__(self, wall: TimeSet, zone: tzinfo, *, fixed: bool) -> None:
        self._wall = wall
        self._offsets = _offsets_of(zone)
        self._span = self._offsets.span
        self._fixed = fixed

    def first(self, start: int) -> int | None:
        instant = start if start > EARLIEST else EARLIEST
        while instant <= LATEST:
            begins, stops, offset, unreached = self._span(instant)
            wall = instant + offset
            if self._fixed and (instant == begins or wall < unreached):
                wall = unreached
            found = self._wall.first(wall)
            if found is not None and (slot := found - offset) < stops:
                return slot if slot > begins else begins
            if stops - instant < _REACH:  # the clock may yet go back to before `wall`
                instant = stops
            elif found is None:
                break
            else:
                instant = max(stops, slot - _REACH)
        return None

    def last(self, end: int) -> int | None:
        instant = end if end < LATEST else LATEST
        while instant >= EARLIEST:
            begins, _, offset, unreached = self._span(instant)
            found = self._wall.last(instant + offset)
            if found is not None and found >= (unreached if self._fixed else begins + offset):
                slot = found - offset if found - offset > begins else begins
                return slot if slot >= EARLIEST else None
            if instant - begins < _REACH:  # the clock may have been ahead of where it is now
                instant = begins - 1
            elif found is None:
                break
            else:
                instant = min(begins - 1, found - offset + _REACH)
        return None

    def bits(self, start: int, stop: int) -> int:
        bits = 0
        instant, stop = max(start, EARLIEST), min(stop, LATEST + 1)
        while instant < stop:
            begins, stops, offset, unreached = self._span(instant)
            if instant == begins and self.first(begins) == begins:  # replaces every slot in the gap
                bits |= 1 << begins - start
            low, high = max(instant, unreached - offset) if self._fixed else instant, min(stops, stop)
            if low < high:
                bits |= self._wall.bits(low + offset, high + offset) << low - start
            instant = high
        return bits

    def signature(self, start: int, stop: int) -> Hashable:
        start, stop = start - _REACH, stop + _REACH
        return self._offsets.signature(start, stop), self._wall.signature(start, stop)


class OnWall:
    """What a zone's clock reads at some instants. On the days `first_pass_on`, an hour's repeat is left out."""

    def __init__(self, slots: TimeSet, zone: tzinfo, first_pass_on: Days) -> None:
        self._slots = slots
        self._offsets = _offsets_of(zone)
        self._first_pass_on = first_pass_on

    def first(self, start: int) -> int | None:
        while (near := self._slots.first(start - DAY)) is not None and start <= LATEST:
            start = max(start, near - DAY)
            stop = start + _REACH
            found = ((self._slots.first(low), high, offset) for low, high, offset in self._stretches(start, stop))
            if walls := [slot + offset for slot, high, offset in found if slot is not None and slot < high]:
                return min(walls)
            start = stop
        return None

    def last(self, end: int) -> int | None:
        while (near := self._slots.last(end + DAY)) is not None and end >= EARLIEST:
            end = min(end, near + DAY)
            start = end - _REACH
            found = ((self._slots.last(high - 1), low, offset) for low, high, offset in self._stretches(start, end + 1))
            if walls := [slot + offset for slot, low, offset in found if slot is not None and slot >= low]:
                return max(walls)
            end = start - 1
        return None

    def bits(self, start: int, stop: int) -> int:
        bits = 0
        for low, high, offset in self._stretches(start, stop):
            bits |= self._slots.bits(low, high) << low + offset - start
        return bits

    def signature(self, start: int, stop: int) -> Hashable:
        days = self._first_pass_on.mask(start // DAY, (stop - 1) // DAY + 1)
        start, stop = start - _REACH, stop + _REACH
        return days, self._offsets.signature(start, stop), self._slots.signature(start, stop)

    def _stretches(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Where the clock reads a time in [start, stop): from which instant, until which, and at what offset."""
        start, stop = max(start, EARLIEST), min(stop, LATEST + 1)
        instant = max(start - DAY, EARLIEST)
        while instant < min(stop + DAY, LATEST + 1):
            begins, instant, offset, unreached = self._offsets.span(instant)
            day = (unreached - 1) // DAY
            if unreached > begins + offset and self._first_pass_on.first(day) == day:
                begins = unreached - offset
            if (low := max(begins, start - offset)) < (high := min(instant, stop - offset)):
                yield low, high, offset
