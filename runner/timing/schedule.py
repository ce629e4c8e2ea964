"""A timing rule in a time zone: the main class of this package."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from math import ceil, floor

from runner.timing.calendar.describe import describe_clock, describe_day, describe_length, describe_moment
from runner.timing.calendar.dst import next_clock_change, offset_at
from runner.timing.calendar.timeset import DAY, EARLIEST, LATEST, Union, count_slots, year_of
from runner.timing.rules.compiled import Member, Setting
from runner.timing.rules.compiler import compile_members
from runner.timing.zones import find_zone, zone_name

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Schedule:
    """The instants at which a rule fires. It never changes, so it can be shared freely.

    Methods on datetimes answer in the rule's zone, and read a naive datetime as being in it.
    """

    def __init__(self, rule: object, setting: Setting) -> None:
        members = self.members = tuple(compile_members(rule, setting))  # the rules of the list, in its order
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
        if not any(member.needs_anchor for member in self.members):
            return self
        return Schedule(self._canonical(), Setting(self._setting.timezone, self._calendars(), floor(first_seen)))

    def member_at(self, slot: float) -> Member:
        """The first rule of the list that has this slot, else the first of all."""
        members = self.members
        if len(members) > 1:
            for member in members:
                if member.slots.first(floor(slot)) == slot:
                    return member
        return members[0]

    def member_at_start(self) -> Member:
        """The first rule of the list with `immediately` or `@reboot`, else the first of all."""
        return next((member for member in self.members if member.immediately or member.at_boot), self.members[0])

    def describe(self) -> str:
        """The rule in plain English. It names zones only where they are not all `timezone`."""
        said = (member.describe() + self._named_zone(member) for member in self.members)
        return "; and ".join(dict.fromkeys(said))

    def notes(self, now: float) -> list[str]:
        """What may surprise from now on: the next clock change, unknown holidays, leap years, or that it has ended."""
        instant = floor(_clamped(now))
        if self._first(instant + 1) is None:
            if (last := self._last(instant)) is None or self.at_boot:
                return []
            return [f"the rule has ended: its last time was {describe_moment(last + offset_at(last, self._zone))}"]
        notes: list[str] = []
        for member in self.members:
            if note := _clock_change_note(member, instant):
                notes.append(note + self._named_zone(member))
            notes += _date_notes(member, instant)
        return list(dict.fromkeys(notes))

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """A message and a hint for each likely mistake."""
        return list(dict.fromkeys(mistake for member in self.members for mistake in member.mistakes()))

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
        slot = self._first(floor(_clamped(instant)) + 1)
        return None if slot is None else float(slot)

    def before(self, instant: float) -> float | None:
        """`previous`, in seconds since the epoch."""
        slot = self._last(ceil(_clamped(instant)) - 1)
        return None if slot is None else float(slot)

    def count(self, after: float, until: float) -> int:
        """How many slots lie in (after, until]. The cost does not grow with the number of slots."""
        return count_slots(self._slots, floor(_clamped(after)) + 1, floor(_clamped(until)) + 1)

    def _canonical(self) -> object:
        rules = [member.canonical for member in self.members]
        return rules[0] if len(rules) == 1 else rules

    def _calendars(self) -> dict[str, object]:
        return dict(named for member in self.members for named in member.calendars)

    def _named_zone(self, member: Member) -> str:
        mixed = any(other.timezone != self.timezone for other in self.members)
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


def _clamped(instant: float) -> float:
    """Callers may pass an infinity for "no limit"."""
    return EARLIEST - 1 if instant < EARLIEST else LATEST + 1 if instant > LATEST else instant


def _date_notes(member: Member, now: int) -> Iterator[str]:
    if (slot := member.slots.first(now + 1)) is None:
        return
    yield from member.notes
    year = year_of(slot + offset_at(slot, find_zone(member.timezone)))
    for known in member.holiday_years:
        if year not in known:
            yield f"its calendar's holidays are not known for {year}, only for {known[0]} to {known[-1]}"


def _clock_change_note(member: Member, now: int) -> str | None:
    zone, slots = find_zone(member.timezone), member.slots
    change = next_clock_change(now, min(now + 366 * DAY, LATEST - DAY), zone)
    if change is None:
        return None
    old, new = offset_at(change - 1, zone), offset_at(change, zone)
    low, high = change + min(old, new), change + max(old, new)  # the wall times that are skipped or repeated
    clocks, size = f"on {describe_day(low // DAY)} the clocks", high - low
    wall, fixed, step, lag, lands = member.clockwork
    before, after = slots.last(change - 1), slots.first(change)
    running = before is not None and after is not None
    if wall is None:
        way, effect = ("forward", "later") if new > old else ("back", "earlier")
        keeps = f"{clocks} go {way} {describe_length(size)}; it keeps its interval"
        if lands and after is not None and lands(old) != lands(new):
            if lands(new):
                return f"{keeps}, which misses its times of day until then, so it does not run before that"
            since = "" if before is None else f" after {describe_day((before + old) // DAY)}"
            until = describe_day((after + offset_at(after, zone)) // DAY)
            return f"{keeps}, which then misses its times of day, so it does not run{since} until {until}"
        return f"{keeps}, so its times read that much {effect}" if step and size % step and running else None
    first, last = wall.first(low), wall.last(high - 1)
    if first is None or last is None or first >= high:
        return None
    if not fixed and all(wall.first(time) == time for time in (first - size, first + size)):
        return None  # it keeps its interval through the change
    times = describe_clock(first) + f" to {describe_clock(last)}" * (last > first)
    if new > old and not fixed:
        return f"{clocks} skip {times}, so it does not run then" if running else None
    slot = (change if new > old else first - old) + lag
    if slots.first(slot) != slot:
        return None
    if new > old:
        runs_at = describe_clock(slot + offset_at(slot, zone))
        return f"{clocks} skip {times}, so it runs {'once ' * (last > first)}at {runs_at}"
    return f"{clocks} repeat {times}, and it runs {'only the first time' if fixed else 'both times'}"
