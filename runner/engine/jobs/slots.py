"""Turn each job's slots into runs, or into records of why they did not run: `catchup` and `grace`."""

from collections import defaultdict
from functools import partial
from math import inf
from typing import NamedTuple

from runner.engine.runs.overlap import OverlapPolicy, grace_of, past_grace
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, ScheduledJob
from runner.engine.state.work_queue import Rank
from runner.model.definitions import Job
from runner.model.job_state import MOMENT, ON_TIME
from runner.model.reasons import Reason
from runner.model.states import RUN_UNFINISHED, Cause, RunState
from runner.timing import iso


class Gap(NamedTuple):
    until: float
    reason: Reason
    replaced_by: float | None = None  # the slot that runs instead


class SlotScheduler:
    def __init__(self, history: HistoryCache, overlap: OverlapPolicy, awake_since: float | None) -> None:
        self.state, self.history, self.overlap, self.awake_since = history.state, history, overlap, awake_since
        self._unfinished: defaultdict[str, dict[int, LiveRun]] = defaultdict(dict)  # by job

    def schedule(self, entry: ScheduledJob) -> None:
        if self.awake_since is None:
            self.awake_since = self.state.now
        if entry.is_on:
            self._set_timer(entry, entry.state.slot_after(entry.state.cursor))
            self.state.pending.append(partial(self._run_once, entry, self.state.boot))

    def run_changed(self, run: LiveRun) -> None:
        """Keep count of a job's runs, and make its next when one moves on."""
        if run.state in RUN_UNFINISHED:
            self._unfinished[run.job][run.id] = run
        else:
            self._unfinished[run.job].pop(run.id, None)
        entry = self.state.jobs.get(run.job)
        if entry and entry.held and run.state != "queued":
            entry.held = False
            self._set_timer(entry, self.state.now)

    def _set_timer(self, entry: ScheduledJob, due: float | None) -> None:
        if due is not None:
            entry.timer = self.state.timers.set(due, Rank.SLOT, partial(self._fire, entry))

    def _fire(self, entry: ScheduledJob) -> None:
        job_state = entry.state
        while (
            not self.state.stopping
            and (slot := job_state.slot_after(job_state.cursor)) is not None
            and slot <= self._horizon(entry)
        ):
            due = entry.job.due(slot)
            if due > self.state.now:
                self._set_timer(entry, due)
                return
            if self._is_taken(entry.job, slot):
                job_state.cursor = slot
            elif missed := self._missed_until(entry, slot, due):
                self._record_gap(entry, slot, missed, "missed")
            elif entry.job.catchup == "all" and self._has_enough_runs(entry.job, due):
                entry.held = True
                return
            elif (newer := self._newer_slot(entry, slot)) is not None:
                reason = Reason(f"a later slot was due at the same time (overlap: {entry.job.overlap})", "replaced")
                self._record_gap(entry, slot, Gap(newer - MOMENT, reason, newer), "skipped")
            else:
                self._open(entry, slot, "catchup" if self._is_catch_up(entry.job, due) else "schedule")
                job_state.cursor = slot
            self.state.changes.jobs[job_state.name] = job_state

    def _run_once(self, entry: ScheduledJob, boot: str) -> None:
        """For `immediately` and `@reboot`. One run serves both."""
        schedule, job_state = entry.job.schedule, entry.state
        if schedule is None or self.state.stopping:
            return
        booted = schedule.at_boot and job_state.boot != boot
        if booted or (schedule.immediately and not job_state.ran_immediately):
            job_state.boot, job_state.ran_immediately = boot, job_state.ran_immediately or schedule.immediately
            self.state.changes.jobs[job_state.name] = job_state
            self._open(entry, self.state.now // 1, "boot" if booted else "immediately")

    def _horizon(self, entry: ScheduledJob) -> float:
        return min(self.state.job_ends.get(entry.job.name, inf), self.state.tick_started)

    def _is_taken(self, job: Job, slot: float) -> bool:
        """By a backfill or a manual run, or before the clock was set back."""
        _, run = self.history.runs_of_slot(job, slot, slot)
        if run is None or run.slot != slot:
            return False
        if run.state in ("success", *RUN_UNFINISHED):
            return True
        return self.state.settings.next_claim(job.name, slot) == slot

    def _missed_until(self, entry: ScheduledJob, slot: float, due: float) -> Gap | None:
        """If this slot is not to run: up to when that holds for those after it too, and why."""
        job, now = entry.job, self.state.now
        grace = grace_of(job)
        late = now - ON_TIME
        if job.catchup != "all" and due <= late:
            asleep_until = self.awake_since or now
            cause = "no scheduler was running" if due < asleep_until else "the scheduler was delayed"
            if job.catchup == "none" and due < asleep_until:
                return Gap(min(late, asleep_until - MOMENT), Reason(f"{cause} (catchup: none)", "catchup"))
            latest = entry.state.last_slot(now) or slot
            if latest > slot:
                reason = Reason(f"{cause}, and a later slot was due (catchup: {job.catchup})", "catchup")
                return Gap(min(late, latest - MOMENT), reason, latest)
        if grace is not None and due < now - grace:
            return Gap(now - grace - MOMENT, past_grace(job))
        return None

    def _newer_slot(self, entry: ScheduledJob, slot: float) -> float | None:
        """Of slots that are due together and cannot all run, the newest is the one worth running."""
        job, now = entry.job, self.state.now
        if now - slot < 1 or job.catchup == "all" or job.overlap in ("queue", "allow"):
            return None
        latest = entry.state.last_slot(min(now, self._horizon(entry))) or slot
        return latest if latest > slot and job.due(latest) <= now else None

    def _has_enough_runs(self, job: Job, due: float) -> bool:
        runs = self._unfinished[job.name].values()
        if job.overlap == "allow":
            return len(runs) >= self.state.settings.jobs and due <= self.state.now - ON_TIME
        if job.overlap != "queue" and not self._is_catch_up(job, due):
            return False
        return any(run.state == "queued" for run in runs)

    def _is_catch_up(self, job: Job, due: float) -> bool:
        asleep = self.awake_since is not None and due < self.awake_since
        late = due <= self.state.now - ON_TIME
        return (asleep or late) if job.catchup == "all" else (asleep and late)

    def _open(self, entry: ScheduledJob, slot: float, cause: Cause) -> None:
        run = self.state.open_run(entry.workflow, entry.job, cause, slot)
        run.previous_slot = entry.state.last_slot(slot - MOMENT)
        if run.previous_slot is None and (schedule := entry.job.schedule):
            run.previous_slot = schedule.before(slot)
        self.overlap.arrive(run)

    def _record_gap(self, entry: ScheduledJob, first: float, gap: Gap, ending: RunState) -> None:
        job_state, until, reason = entry.state, gap.until, gap.reason
        run = self.state.open_run(entry.workflow, entry.job, "schedule", first)
        before_claim = self.state.settings.next_claim(entry.job.name, first) - MOMENT
        last = max(first, job_state.last_slot(min(until, before_claim)) or first)
        if last > first and entry.job.due(last) > until:  # its jitter keeps it in time
            last = job_state.last_slot(last - MOMENT) or first
        if last > first:
            run.slots, run.last_slot = 1 + job_state.count(first, last), last
            reason = Reason.of(reason.code, f"{run.slots:,} slots, up to {iso(round(last), run.timezone)}: ", reason)
        job_state.cursor, run.stand_in_slot = last, gap.replaced_by
        self.state.set_run(run, ending, reason)
