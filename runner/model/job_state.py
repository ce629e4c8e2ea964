"""Which slots of a job are due: the rules it has had, and how far their slots are accounted for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from runner.timing import Schedule

MOMENT = 0.001  # less than the distance between any two slots
ON_TIME = 60.0  # how old a slot may be and not be late
_MAX_PAST_VERSIONS = 20


class RuleVersion(NamedTuple):
    """A rule that applies after `since`, until the next version does. Without a rule no run is due."""

    since: float
    rule: str | None


@dataclass(slots=True)
class JobState:
    """What is remembered of a job from one scheduler to the next."""

    name: str
    first_seen: float
    cursor: float  # every slot up to here is accounted for
    eras: list[RuleVersion]
    written: str | None = None  # the rule as its file has it
    written_at: float = 0.0  # when that was first seen, which is where a `limit` counts from
    ran_immediately: bool = False
    boot: str | None = None  # of the machine, when it last ran for @reboot
    paused: bool = False
    first_serial: int = 0  # events up to this serial happened before the job was first seen
    triggered: float | None = None  # when its condition or its needs last started it
    triggered_serial: int = 0
    holding: bool = False  # its condition has not been false since then
    holds_until: float | None = None  # when the clock could next make it so
    rearmed: list[str] = field(default_factory=list)  # while it holds, the checks whose branch has been false
    repeats: int = 0  # runs in a row that had to wait because the one before had failed

    def schedule(self, written: str | None, now: float) -> Schedule | None:
        """What a rule from the file means for this job."""
        if written is None:
            return None
        return Schedule.from_json(written).anchored(self.written_at if written == self.written else now)

    def see(self, written: str | None, enabled: bool, now: float) -> bool:
        """Take note of the job's definition, and say whether that is a change."""
        edited = enabled and written != self.written
        if edited:
            self.written, self.written_at = written, now
        schedule = self.schedule(written, now) if enabled else None
        return self._follow(schedule.to_json() if schedule else None, now) or edited

    def _follow(self, rule: str | None, now: float) -> bool:
        """Apply a rule from now on. The slots that were due under earlier rules stay due."""
        if self.eras and self.eras[-1].rule == rule:
            return False
        self.eras = [era for era in self.eras if era.since < now]
        self.eras.append(RuleVersion(now, rule))
        while len(self.eras) > _MAX_PAST_VERSIONS and self.eras[1].since <= self.cursor:
            del self.eras[0]
        return True

    def filled(self, rule: str | None) -> "JobState":
        """A copy in which `rule` governs all the time in which the job had no rule."""
        eras = [RuleVersion(-inf, rule), *(RuleVersion(since, own or rule) for since, own in self.eras)]
        return JobState(self.name, self.first_seen, self.cursor, eras)

    def slot_after(self, moment: float) -> float | None:
        for schedule, after, until in self._spans(moment, inf):
            slot = schedule.after(after)
            if slot is not None and slot <= until:
                return slot
        return None

    def last_slot(self, until: float) -> float | None:
        """The latest slot that was due at or before `until`."""
        for schedule, after, end in reversed(list(self._spans(-inf, until))):
            slot = schedule.before(end + MOMENT)
            if slot is not None and slot > end:
                slot = schedule.before(slot)
            if slot is not None and slot > after:
                return slot
        return None

    def count(self, after: float, until: float) -> int:
        return sum(schedule.count(start, end) for schedule, start, end in self._spans(after, until))

    def _spans(self, after: float, until: float) -> Iterator[tuple[Schedule, float, float]]:
        """Each rule with the part of (after, until] that it governs."""
        eras = self.eras
        for index, (since, rule) in enumerate(eras, 1):
            start, end = max(since, after), min(eras[index].since, until) if index < len(eras) else until
            if rule and start < end:
                yield Schedule.from_json(rule), start, end
