"""Simple sets of slots, and wrappers that move or cut short another set."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator

from runner.timing.calendar.search import Days, Pattern, Times
from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST, TimeSet, count_slots, new_year, year_around, year_of


def repeated(width: int, step: int, phase: int, length: int) -> int:
    """`length` bits in which `width` are set every `step`, starting `phase` into a step."""
    bits = (1 << max(min(width - phase, length), 0)) - 1
    if (lead := step - phase) < length:
        rest = (1 << width) - 1
        while step < length:
            rest, step = rest | rest << step, step * 2
        bits |= rest << lead
    return bits & (1 << length) - 1


class Grid:
    """The first `width` seconds of every `step`, before and after `origin`."""

    def __init__(self, origin: int, step: int, width: int = 1) -> None:
        self._origin = origin
        self._step = step
        self._width = width

    def first(self, start: int) -> int | None:
        start = start if start > EARLIEST else EARLIEST
        phase = (start - self._origin) % self._step
        slot = start if phase < self._width else start + self._step - phase
        return slot if slot <= LATEST else None

    def last(self, end: int) -> int | None:
        end = end if end < LATEST else LATEST
        phase = (end - self._origin) % self._step
        slot = end if phase < self._width else end - phase + self._width - 1
        return slot if slot >= EARLIEST else None

    def bits(self, start: int, stop: int) -> int:
        return repeated(self._width, self._step, (start - self._origin) % self._step, stop - start)

    def signature(self, start: int, stop: int) -> Hashable:
        return (start - self._origin) % self._step


class Spans:
    """Every second of some stretches, each given by its first and last second."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(spans):
            if self._lasts and first <= self._lasts[-1] + 1:
                self._lasts[-1] = max(self._lasts[-1], last)
            elif first <= last:
                self._firsts.append(first)
                self._lasts.append(last)

    def __invert__(self) -> "Spans":
        firsts = [EARLIEST, *(last + 1 for last in self._lasts)]
        return Spans(zip(firsts, [*(first - 1 for first in self._firsts), LATEST], strict=True))

    def first(self, start: int) -> int | None:
        index = bisect_left(self._lasts, start)
        return max(start, self._firsts[index]) if index < len(self._lasts) else None

    def last(self, end: int) -> int | None:
        index = bisect_right(self._firsts, end)
        return min(end, self._lasts[index - 1]) if index else None

    def bits(self, start: int, stop: int) -> int:
        return sum((1 << high) - (1 << low) for low, high in self.signature(start, stop))

    def signature(self, start: int, stop: int) -> tuple[tuple[int, int], ...]:
        inside = range(bisect_left(self._lasts, start), bisect_left(self._firsts, stop))
        return tuple((max(self._firsts[n], start) - start, min(self._lasts[n] + 1, stop) - start) for n in inside)


class Shifted:
    def __init__(self, slots: TimeSet, by: int) -> None:
        self._slots = slots
        self._by = by

    def first(self, start: int) -> int | None:
        slot = self._slots.first(start - self._by)
        return None if slot is None else slot + self._by

    def last(self, end: int) -> int | None:
        slot = self._slots.last(end - self._by)
        return None if slot is None else slot + self._by

    def bits(self, start: int, stop: int) -> int:
        return self._slots.bits(start - self._by, stop - self._by)

    def signature(self, start: int, stop: int) -> Hashable:
        return self._slots.signature(start - self._by, stop - self._by)


class Bounded:
    """The slots from `low` to `high`, both included."""

    def __init__(self, slots: TimeSet, low: int = EARLIEST, high: int = LATEST) -> None:
        self._slots = slots
        self._low = low
        self._high = high

    def first(self, start: int) -> int | None:
        slot = self._slots.first(start if start > self._low else self._low) if start <= self._high else None
        return None if slot is None or slot > self._high else slot

    def last(self, end: int) -> int | None:
        slot = self._slots.last(end if end < self._high else self._high) if end >= self._low else None
        return None if slot is None or slot < self._low else slot

    def bits(self, start: int, stop: int) -> int:
        low, high = max(start, self._low), min(stop, self._high + 1)
        return self._slots.bits(low, high) << low - start if low < high else 0

    def signature(self, start: int, stop: int) -> Hashable:
        low, high = max(start, self._low), min(stop, self._high + 1)
        return (low - start, high - start, self._slots.signature(low, high)) if low < high else None


class Limited:
    """The first `count` slots from `start` on. They are counted only as far as a query needs."""

    def __init__(self, slots: TimeSet, start: int, count: int) -> None:
        self._slots = Bounded(slots, start)
        self._progress = start, count  # slots before this instant are allowed, and this many more
        self._by_signature: dict[Hashable, int] = {}

    def first(self, start: int) -> int | None:
        slot = self._slots.first(start)
        return slot if slot is not None and self._allowed_before(slot + 1) > slot else None

    def last(self, end: int) -> int | None:
        return self._slots.last(self._allowed_before(end + 1) - 1)

    def bits(self, start: int, stop: int) -> int:
        stop = self._allowed_before(stop)
        return self._slots.bits(start, stop) if start < stop else 0

    def signature(self, start: int, stop: int) -> Hashable:
        stop = self._allowed_before(stop)
        return (stop - start, self._slots.signature(start, stop)) if start < stop else None

    def _allowed_before(self, wanted: int) -> int:
        """`wanted`, or the second after the last slot if that is earlier."""
        reached, left = self._progress
        while left and reached < wanted:
            slot = self._slots.first(reached)
            if slot is None:
                reached, left = LATEST + 1, 0
                break
            stop = min(year_around(slot)[1], max(wanted, slot + 1) + 30 * DAY)
            count = count_slots(self._slots, reached, stop, self._by_signature)
            reached, left = (stop, left - count) if count < left else (self._nth(slot, stop, left) + 1, 0)
        self._progress = reached, left
        return wanted if wanted < reached else reached

    def _nth(self, start: int, stop: int, nth: int) -> int:
        while stop - start > 1:
            middle = (start + stop) // 2
            count = count_slots(self._slots, start, middle)
            start, stop, nth = (start, middle, nth) if count >= nth else (middle, stop, nth - count)
        return start


def rolled(wall: TimeSet, open_days: Days, *, forwards: bool) -> TimeSet:
    """Move wall-clock slots off closed days, keeping their time of day."""
    if not isinstance(wall, Pattern):
        return _Rolled(wall, open_days, forwards=forwards)

    # With the same times on every day only the days move, and those can be worked out a year at a time.
    def roll_days(days: Days) -> Days:
        midnights = _Rolled(Pattern(days, Times([0])), open_days, forwards=forwards)

        def mask_of(year: int) -> int:
            january, stop = new_year(year), new_year(year + 1) * DAY
            mask, slot = 0, midnights.first(january * DAY)
            while slot is not None and slot < stop:
                mask |= 1 << slot // DAY - january
                slot = midnights.first(slot + DAY)
            return mask

        ends = midnights.first(EARLIEST), midnights.last(LATEST)
        first, last = (year_of(end or 0) for end in ends)
        return Days(mask_of, range(first, last + 1))

    return wall.with_days(roll_days)


class _Rolled:
    """Each open day takes the slots of the closed days before it, or without `forwards` of those after it."""

    def __init__(self, wall: TimeSet, open_days: Days, *, forwards: bool) -> None:
        self._wall = wall
        self._open = open_days
        self._forwards = forwards

    def first(self, start: int) -> int | None:
        day = self._open.first(start // DAY)
        while day is not None and (slot := self._wall.first(self._sources(day).start * DAY)) is not None:
            if (day := self._target(slot // DAY)) is None:
                break
            second = max(start - day * DAY, 0)
            found = ((source, self._wall.first(source * DAY + second)) for source in self._busy_sources(day))
            if times := [slot % DAY for source, slot in found if slot is not None and slot // DAY == source]:
                return day * DAY + min(times)
            day = self._open.first(day + 1)
        return None

    def last(self, end: int) -> int | None:
        day = self._open.last(end // DAY)
        while day is not None and (slot := self._wall.last(self._sources(day).stop * DAY - 1)) is not None:
            if (day := self._target(slot // DAY)) is None:
                break
            second = min(end - day * DAY, DAY - 1)
            found = ((source, self._wall.last(source * DAY + second)) for source in self._busy_sources(day))
            if times := [slot % DAY for source, slot in found if slot is not None and slot // DAY == source]:
                return day * DAY + max(times)
            day = self._open.last(day - 1)
        return None

    def bits(self, start: int, stop: int) -> int:
        bits = 0
        for day in range(start // DAY, (stop - 1) // DAY + 1):
            if self._open.first(day) == day:
                low, high = max(start - day * DAY, 0), min(stop - day * DAY, DAY)
                for source in self._busy_sources(day):
                    bits |= self._wall.bits(source * DAY + low, source * DAY + high) << day * DAY + low - start
        return bits

    def signature(self, start: int, stop: int) -> Hashable:
        first, last = self._open.first(start // DAY), self._open.last((stop - 1) // DAY)
        if first is None or last is None or first > last:
            return None
        low, high = self._sources(first).start, self._sources(last).stop
        return start - low * DAY, high - low, self._open.mask(low, high), self._wall.signature(low * DAY, high * DAY)

    def _target(self, day: int) -> int | None:
        return self._open.first(day) if self._forwards else self._open.last(day)

    def _sources(self, day: int) -> range:
        """The days whose slots land on an open day."""
        if self._forwards:
            before = self._open.last(day - 1)
            return range(EARLIEST // DAY if before is None else before + 1, day + 1)
        after = self._open.first(day + 1)
        return range(day, LATEST // DAY + 1 if after is None else after)

    def _busy_sources(self, day: int) -> Iterator[int]:
        sources = self._sources(day)
        source = sources.start
        while source < sources.stop and (slot := self._wall.first(source * DAY)) is not None:
            if slot // DAY < sources.stop:
                yield slot // DAY
            source = slot // DAY + 1
