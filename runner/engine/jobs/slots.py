"""Turn each job's slots into runs, or into records of why they did not run: `catchup` and `grace`."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

from runner.engine.jobs.registry import JobRegistry, ScheduledJob
from runner.engine.runs.overlap import OverlapPolicy, grace_of, past_grace
from runner.engine.state.live import LiveRun
from runner.engine.state.state import EngineState
from runner.engine.state.timers import Rank
from runner.model.definitions import Job
from runner.model.job_state import MOMENT, ON_TIME
from runner.model.states import RUN_UNFINISHED, Cause, RunState


class Gap(NamedTuple):
    until: float
    reason: str
    stand_in: float | None = None  # the slot that runs in its place


class SlotScheduler:
    def __init__(self, ledger: EngineState, roster: JobRegistry, admission: OverlapPolicy, jobs: int) -> None:
        self.ledger, self.roster, self.admission, self.jobs = ledger, roster, admission, jobs
        self.awake_since: float | None = None
        self.next_claim: Callable[[str, float], float] = lambda job, slot: inf  # the first stored one from there on
        self._unfinished: defaultdict[str, dict[int, LiveRun]] = defaultdict(dict)  # by job
        ledger.run_watchers.append(self.note)

    def take_up(self, entry: ScheduledJob) -> None:
        if self.awake_since is None:
            self.awake_since = self.ledger.now
        if entry.is_on:
            self._wind(entry, entry.state.slot_after(entry.state.cursor))
            self.ledger.pending.append(partial(self._run_once, entry, self.roster.boot))

    def note(self, run: LiveRun) -> None:
        """Keep count of a job's runs, and make its next when one moves on."""
        if run.state in RUN_UNFINISHED:
            self._unfinished[run.job][run.id] = run
        else:
            self._unfinished[run.job].pop(run.id, None)
        entry = self.roster.entries.get(run.job)
        if entry and entry.held and run.state != "queued":
            entry.held = False
            self._wind(entry, self.ledger.now)

    def _wind(self, entry: ScheduledJob, due: float | None) -> None:
        if due is not None:
            entry.timer = self.ledger.timers.set(due, Rank.SLOT, partial(self._fire, entry))

    def _fire(self, entry: ScheduledJob) -> None:
        ledger, state = self.ledger, entry.state
        while (
            not ledger.stopping
            and (slot := state.slot_after(state.cursor)) is not None
            and slot <= self._horizon(entry)
        ):
            due = entry.job.due(slot)
            if due > ledger.now:
                self._wind(entry, due)
                return
            if self._is_taken(entry.job, slot):
                state.cursor = slot
            elif missed := self._missed_until(entry, slot, due):
                self._record_gap(entry, slot, missed, "missed")
            elif entry.job.catchup == "all" and self._has_enough_runs(entry.job, due):
                entry.held = True
                return
            elif (newer := self._newer_slot(entry, slot)) is not None:
                reason = f"a later slot was due at the same time (overlap: {entry.job.overlap})"
                self._record_gap(entry, slot, Gap(newer - MOMENT, reason, newer), "skipped")
            else:
                self._open(entry, slot, "catchup" if self._is_catch_up(entry.job, due) else "schedule")
                state.cursor = slot
            ledger.changes.jobs[state.name] = state

    def _run_once(self, entry: ScheduledJob, boot: str) -> None:
        """For `immediately` and `@reboot`. One run serves both."""
        schedule, state = entry.job.schedule, entry.state
        if schedule is None or self.ledger.stopping:
            return
        booted = schedule.at_boot and state.boot != boot
        if booted or (schedule.immediately and not state.ran_immediately):
            state.boot, state.ran_immediately = boot, state.ran_immediately or schedule.immediately
            self.ledger.changes.jobs[state.name] = state
            self._open(entry, self.ledger.now // 1, "boot" if booted else "immediately")

    def _horizon(self, entry: ScheduledJob) -> float:
        return min(entry.horizon, self.roster.horizon)

    def _is_taken(self, job: Job, slot: float) -> bool:
        """By a backfill or a run by hand, or before the clock was set back."""
        _, run = self.roster.memory.runs_of_slot(job, slot, slot)
        if run is None or run.slot != slot:
            return False
        if run.state in ("success", *RUN_UNFINISHED):
            return True
        return self.next_claim(job.name, slot) == slot

    def _missed_until(self, entry: ScheduledJob, slot: float, due: float) -> Gap | None:
        """If this slot is not to run: up to when that holds for those after it too, and why."""
        job, now = entry.job, self.ledger.now
        grace = grace_of(job)
        late = now - ON_TIME
        if job.catchup != "all" and due <= late:
            asleep_until = self.awake_since or now
            cause = "no scheduler was running" if due < asleep_until else "the scheduler was held up"
            if job.catchup == "none" and due < asleep_until:
                return Gap(min(late, asleep_until - MOMENT), f"{cause} (catchup: none)")
            latest = entry.state.last_slot(now) or slot
            if latest > slot:
                reason = f"{cause}, and a later slot was due (catchup: {job.catchup})"
                return Gap(min(late, latest - MOMENT), reason, latest)
        if grace is not None and due < now - grace:
            return Gap(now - grace - MOMENT, past_grace(job))
        return None

    def _newer_slot(self, entry: ScheduledJob, slot: float) -> float | None:
        """Of slots that are due together and cannot all run, the newest is the one worth running."""
        job, now = entry.job, self.ledger.now
        if now - slot < 1 or job.catchup == "all" or job.overlap in ("queue", "allow"):
            return None
        latest = entry.state.last_slot(min(now, self._horizon(entry))) or slot
        return latest if latest > slot and job.due(latest) <= now else None

    def _has_enough_runs(self, job: Job, due: float) -> bool:
        runs = self._unfinished[job.name].values()
        if job.overlap == "allow":
            return len(runs) >= self.jobs and due <= self.ledger.now - ON_TIME
        if job.overlap != "queue" and not self._is_catch_up(job, due):
            return False
        return any(run.state == "queued" for run in runs)

    def _is_catch_up(self, job: Job, due: float) -> bool:
        asleep = self.awake_since is not None and due < self.awake_since
        late = due <= self.ledger.now - ON_TIME
        return (asleep or late) if job.catchup == "all" else (asleep and late)

    def _open(self, entry: ScheduledJob, slot: float, cause: Cause) -> None:
        run = self.ledger.open_run(entry.workflow, entry.job, cause, slot)
        run.previous_slot = entry.state.last_slot(slot - MOMENT)
        if run.previous_slot is None and (schedule := entry.job.schedule):
            run.previous_slot = schedule.before(slot)
        self.admission.arrive(run)

    def _record_gap(self, entry: ScheduledJob, first: float, gap: Gap, ending: RunState) -> None:
        state, until, reason = entry.state, gap.until, gap.reason
        run = self.ledger.open_run(entry.workflow, entry.job, "schedule", first)
        before_claim = self.next_claim(entry.job.name, first) - MOMENT
        last = max(first, state.last_slot(min(until, before_claim)) or first)
        if last > first and entry.job.due(last) > until:  # its jitter keeps it in time
            last = state.last_slot(last - MOMENT) or first
        if last > first:
            run.slots, run.last_slot = 1 + state.count(first, last), last
            reason = f"{run.slots:,} slots, up to {self.ledger.time_in_words(last, run)}: {reason}"
        state.cursor, run.stand_in_slot = last, gap.stand_in
        self.ledger.set_run(run, ending, reason)
