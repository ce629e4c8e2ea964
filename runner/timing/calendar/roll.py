"""Move wall-clock slots off closed days, keeping their time of day."""

from collections.abc import Hashable, Iterator

from runner.timing.calendar.search import Days, Pattern, Times
from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST, TimeSet, new_year, year_of


def rolled(wall: TimeSet, open_days: Days, *, forwards: bool) -> TimeSet:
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

    __slots__ = ("_forwards", "_open", "_wall")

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
