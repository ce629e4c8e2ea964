"""A timing rule in a time zone: the main class of this package."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from math import ceil, floor

from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST, Union, count_slots
from runner.timing.rules.compiled import Member, Setting
from runner.timing.rules.compiler import compile_members
from runner.timing.zones import find_zone, zone_name

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Schedule:
    """The instants at which a rule fires. It never changes, so it can be shared freely.

    Methods on datetimes answer in the rule's zone, and read a naive datetime as being in it.
    """

    __slots__ = (
        "_first",
        "_json",
        "_last",
        "_members",
        "_setting",
        "_slots",
        "_zone",
        "at_boot",
        "immediately",
        "timezone",
    )

    def __init__(self, rule: object, setting: Setting) -> None:
        members = self._members = compile_members(rule, setting)
        self._setting = setting
        self._slots = members[0].slots if len(members) == 1 else Union([member.slots for member in members])
        self._first = self._slots.first
        self._last = self._slots.last
        self._json = ""
        self.timezone = members[0].timezone
        self._zone = find_zone(self.timezone)
        self.immediately = any(member.immediately for member in members)
        self.at_boot = any(member.at_boot for member in members)

    @staticmethod
    def parse(rule: object, timezone: str = "UTC", calendars: Mapping[str, object] | None = None) -> "Schedule":
        """Read a cron string, a phrase, a mapping or a list of those. `calendars` defines those it may name.

        Raises RuleError, a ValueError, if it is invalid or impossible.
        """
        return Schedule(rule, Setting(zone_name(timezone), calendars))

    @staticmethod
    @lru_cache(maxsize=16384)
    def from_json(text: str) -> "Schedule":
        """The inverse of `to_json`. Equal texts give the same object."""
        stored = json.loads(text)
        return Schedule(stored["rule"], Setting(stored["timezone"], stored.get("calendars"), stored.get("anchor")))

    def to_json(self) -> str:
        """The rule with its zone, calendars and anchor, as a text that spacing and letter case do not change."""
        if not self._json:
            stored = {"rule": self._canonical(), "timezone": self._setting.timezone}
            if calendars := self._calendars():
                stored["calendars"] = calendars
            if self._setting.anchor is not None:
                stored["anchor"] = self._setting.anchor
            self._json = json.dumps(stored, sort_keys=True)
        return self._json

    def anchored(self, first_seen: float) -> "Schedule":
        """The rule with each `limit` that has no `start` counting the slots after an instant."""
        if not any(member.needs_anchor for member in self._members):
            return self
        return Schedule(self._canonical(), Setting(self._setting.timezone, self._calendars(), floor(first_seen)))

    @property
    def members(self) -> tuple[Member, ...]:
        """The rules of the list, in its order. A rule that stands alone is the only one."""
        return tuple(self._members)

    def member_at(self, slot: float) -> Member:
        """The first rule of the list that has this slot, else the first of all."""
        members = self._members
        if len(members) > 1:
            for member in members:
                if member.slots.first(floor(slot)) == slot:
                    return member
        return members[0]

    def member_at_start(self) -> Member:
        """The first rule of the list with `immediately` or `@reboot`, else the first of all."""
        return next((member for member in self._members if member.immediately or member.at_boot), self._members[0])

    def describe(self) -> str:
        """The rule in plain English. It names zones only where they are not all `timezone`."""
        said = (member.describe() + self._named_zone(member) for member in self._members)
        return "; and ".join(dict.fromkeys(said))

    def notes(self, now: float) -> list[str]:
        """What may surprise from now on: the next clock change, unknown holidays, leap years, or that it has ended."""
        from runner.timing.notes import clock_change_note, date_notes, ended_note

        instant = floor(_within_reach(now))
        if self._first(instant + 1) is None:
            last = self._last(instant)
            return [] if last is None or self.at_boot else [ended_note(last, self._zone)]
        notes: list[str] = []
        for member in self._members:
            if note := clock_change_note(member, instant):
                notes.append(note + self._named_zone(member))
            notes += date_notes(member, instant)
        return list(dict.fromkeys(notes))

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """A message and a hint for each likely mistake."""
        return list(dict.fromkeys(mistake for member in self._members for mistake in member.mistakes()))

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
        """How many slots lie in (after, until]. The cost does not grow with the number of slots."""
        return count_slots(self._slots, floor(_within_reach(after)) + 1, floor(_within_reach(until)) + 1)

    def _canonical(self) -> object:
        rules = [member.canonical for member in self._members]
        return rules[0] if len(rules) == 1 else rules

    def _calendars(self) -> dict[str, object]:
        return dict(named for member in self._members for named in member.calendars)

    def _named_zone(self, member: Member) -> str:
        mixed = any(other.timezone != self.timezone for other in self._members)
        return f" ({member.timezone} time)" if mixed else ""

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
        return f"Schedule.parse({self._canonical()!r}, timezone={self._setting.timezone!r})"


def _within_reach(instant: float) -> float:
    """Lets callers pass an infinity for "ever"."""
    return EARLIEST - 1 if instant < EARLIEST else LATEST + 1 if instant > LATEST else instant
