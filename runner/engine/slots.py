"""Turn each job's slots into runs, or into records of why they did not run: `catchup` and `grace`."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from math import inf

from runner.engine.admission import Admission, grace_of, past_grace
from runner.engine.ledger import Ledger
from runner.engine.live import LiveRun
from runner.engine.messages import Workflows
from runner.engine.timers import Rank, Timer
from runner.model.cursors import MOMENT, JobState
from runner.model.definitions import Job, Workflow
from runner.model.states import RUN_UNFINISHED, Cause

ON_TIME = 60.0


@dataclass(slots=True, eq=False)
class Clockwork:
    workflow: Workflow
    job: Job
    state: JobState
    timer: Timer | None = None
    held: bool = False  # it owes slots, but has enough runs waiting


class Slots:
    def __init__(self, ledger: Ledger, admission: Admission, jobs: int) -> None:
        self.ledger, self.admission, self.jobs = ledger, admission, jobs
        self.awake_since: float | None = None
        self.horizon = inf  # no later slot fires
        self._clockworks: dict[str, Clockwork] = {}
        self._unfinished: defaultdict[str, dict[int, LiveRun]] = defaultdict(dict)  # by job
        ledger.run_watchers.append(self.note)

    def load(self, event: Workflows) -> None:
        ledger = self.ledger
        if self.awake_since is None:
            self.awake_since = ledger.now
        before, self._clockworks = self._clockworks, {}
        for old in before.values():
            old.held = False
            ledger.timers.cancel(old.timer)
        for workflow in event.workflows.values():
            for job in workflow.jobs:
                state = before[job.name].state if job.name in before else event.states.get(job.name)
                state = state or JobState(job.name, ledger.now, ledger.now, [])
                if state.see(job.rule, workflow.enabled, ledger.now):
                    ledger.changes.jobs[job.name] = state
                self._clockworks[job.name] = clockwork = Clockwork(workflow, job, state)
                self._wind(clockwork, state.slot_after(state.cursor))
                if workflow.enabled:
                    ledger.agenda.append(partial(self._run_once, clockwork, event.boot))

    def note(self, run: LiveRun) -> None:
        """Keep count of a job's runs, and make its next when one moves on."""
        if run.state in RUN_UNFINISHED:
            self._unfinished[run.job][run.id] = run
        else:
            self._unfinished[run.job].pop(run.id, None)
        clockwork = self._clockworks.get(run.job)
        if clockwork and clockwork.held and run.state != "queued":
            clockwork.held = False
            self._wind(clockwork, self.ledger.now)

    def _wind(self, clockwork: Clockwork, due: float | None) -> None:
        if due is not None:
            clockwork.timer = self.ledger.timers.set(due, Rank.SLOT, partial(self._fire, clockwork))

    def _fire(self, clockwork: Clockwork) -> None:
        ledger, state = self.ledger, clockwork.state
        while not ledger.stopping and (slot := state.slot_after(state.cursor)) is not None and slot <= self.horizon:
            due = clockwork.job.due(slot)
            if due > ledger.now:
                self._wind(clockwork, due)
                return
            if missed := self._missed_until(clockwork, slot, due):
                self._record_gap(clockwork, slot, *missed)
            elif clockwork.job.catchup == "all" and self._has_enough_runs(clockwork.job, due):
                clockwork.held = True
                return
            else:
                self._open(clockwork, slot, "catchup" if self._is_catch_up(clockwork.job, due) else "schedule")
                state.cursor = slot
            ledger.changes.jobs[state.name] = state

    def _run_once(self, clockwork: Clockwork, boot: str) -> None:
        """For `immediately` and `@reboot`. One run serves both."""
        schedule, state = clockwork.job.schedule, clockwork.state
        if schedule is None or self.ledger.stopping:
            return
        booted = schedule.at_boot and state.boot != boot
        if booted or (schedule.immediately and not state.ran_immediately):
            state.boot, state.ran_immediately = boot, state.ran_immediately or schedule.immediately
            self.ledger.changes.jobs[state.name] = state
            self._open(clockwork, self.ledger.now // 1, "boot" if booted else "immediately")

    def _missed_until(self, clockwork: Clockwork, slot: float, due: float) -> tuple[float, str] | None:
        """If this slot is not to run: up to when that holds for those after it too, and why."""
        job, now = clockwork.job, self.ledger.now
        grace = grace_of(job)
        late = now - ON_TIME
        if job.catchup != "all" and due <= late:
            asleep_until = self.awake_since or now
            cause = "no scheduler was running" if due < asleep_until else "the scheduler was held up"
            if job.catchup == "none" and due < asleep_until:
                return min(late, asleep_until - MOMENT), f"{cause} (catchup: none)"
            latest = clockwork.state.last_slot(now) or slot
            if latest > slot:
                return min(late, latest - MOMENT), f"{cause}, and a later slot was due (catchup: {job.catchup})"
        if grace is not None and due < now - grace:
            return now - grace - MOMENT, past_grace(job)
        return None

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

    def _open(self, clockwork: Clockwork, slot: float, cause: Cause) -> None:
        run = self.ledger.open_run(clockwork.workflow, clockwork.job, cause, slot)
        run.previous_slot = clockwork.state.last_slot(slot - MOMENT)
        if run.previous_slot is None and (schedule := clockwork.job.schedule):
            run.previous_slot = schedule.before(slot)
        self.admission.arrive(run)

    def _record_gap(self, clockwork: Clockwork, first: float, until: float, reason: str) -> None:
        state = clockwork.state
        run = self.ledger.open_run(clockwork.workflow, clockwork.job, "schedule", first)
        last = max(first, state.last_slot(until) or first)
        if last > first and clockwork.job.due(last) > until:  # its jitter keeps it in time
            last = state.last_slot(last - MOMENT) or first
        if last > first:
            run.slots, run.last_slot = 1 + state.count(first, last), last
            reason = f"{run.slots:,} slots, up to {self.ledger.time_in_words(last, run)}: {reason}"
        state.cursor = last
        self.ledger.set_run(run, "missed", reason)
