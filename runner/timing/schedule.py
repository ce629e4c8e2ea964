"""A timing rule in a time zone: the face of this package."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from math import ceil, floor

from runner.timing.rules import Rule, compile_rule
from runner.timing.slots import DAY, EARLIEST, LATEST, count_slots
from runner.timing.zones import find_zone, zone_name

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Schedule:
    """The instants at which a rule fires. It never changes, so it can be shared freely.

    Methods on datetimes answer in the rule's zone, and read a naive datetime as being in it.
    """

    __slots__ = ("_first", "_json", "_last", "_rule", "_zone", "timezone")

    def __init__(self, rule: Rule, timezone: str) -> None:
        self.timezone = timezone
        self._zone = find_zone(timezone)
        self._rule = rule
        self._first = rule.slots.first
        self._last = rule.slots.last
        self._json = ""

    @staticmethod
    def parse(rule: object, timezone: str = "UTC") -> "Schedule":
        """Read a cron string or a list of them. Raises RuleError, a ValueError, if it is invalid or impossible."""
        timezone = zone_name(timezone)
        return Schedule(compile_rule(rule, find_zone(timezone)), timezone)

    @staticmethod
    def from_json(text: str) -> "Schedule":
        """The inverse of `to_json`. Equal texts give the same object."""
        return _from_json(text)

    def to_json(self) -> str:
        """The rule and its zone as a text that spacing and letter case do not change."""
        if not self._json:
            self._json = json.dumps({"rule": self._rule.canonical, "timezone": self.timezone}, sort_keys=True)
        return self._json

    def describe(self) -> str:
        """The rule in plain English, without its zone."""
        return self._rule.describe()

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """A message and a hint for each likely mistake."""
        return list(self._rule.mistakes())

    def next(self, after: datetime) -> datetime | None:
        """The first slot strictly after a moment."""
        slot = self._first(self._whole_seconds(after) + 1)
        return None if slot is None else datetime.fromtimestamp(slot, self._zone)

    def previous(self, before: datetime) -> datetime | None:
        """The last slot strictly before a moment."""
        slot = self._last(self._whole_seconds(before) - (not before.microsecond))
        return None if slot is None else datetime.fromtimestamp(slot, self._zone)

    def between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """The slots after `start`, up to and including `end`, so that adjoining ranges share none."""
        slot: int | None = self._whole_seconds(start)
        limit = self._whole_seconds(end)
        while slot is not None and (slot := self._first(slot + 1)) is not None and slot <= limit:
            yield datetime.fromtimestamp(slot, self._zone)

    def matches(self, moment: datetime) -> bool:
        """Whether a slot falls on exactly this moment."""
        instant = self._whole_seconds(moment)
        return not moment.microsecond and self._first(instant) == instant

    def after(self, instant: float) -> float | None:
        """`next`, in seconds since the epoch."""
        slot = self._first(floor(_within_reach(instant)) + 1)
        return None if slot is None else float(slot)

    def before(self, instant: float) -> float | None:
        """`previous`, in seconds since the epoch."""
        slot = self._last(ceil(_within_reach(instant)) - 1)
        return None if slot is None else float(slot)

    def count(self, after: float, until: float) -> int:
        """How many slots lie in (after, until]. The cost follows the number of days, not of slots."""
        return count_slots(self._rule.slots, floor(_within_reach(after)) + 1, floor(_within_reach(until)) + 1)

    def _whole_seconds(self, moment: datetime) -> int:
        # `timestamp()` would round microseconds up to the next second in far years.
        elapsed = (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)) - _EPOCH
        return elapsed.days * DAY + elapsed.seconds

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[object, ...]:
        return Schedule.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return f"Schedule.parse({self._rule.canonical!r}, timezone={self.timezone!r})"


@lru_cache(maxsize=16384)
def _from_json(text: str) -> Schedule:
    stored = json.loads(text)
    return Schedule.parse(stored["rule"], stored["timezone"])


def _within_reach(instant: float) -> float:
    """Lets callers pass an infinity for "ever"."""
    return EARLIEST - 1 if instant < EARLIEST else LATEST + 1 if instant > LATEST else instant
