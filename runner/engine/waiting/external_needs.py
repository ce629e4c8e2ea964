"""The result of a need that lies outside the run: that task in its job's last slot at or before ours."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from runner.engine.state.history import HistoryView
from runner.engine.state.live import LiveRun, NeedStatus
from runner.engine.state.messages import ForeignRun
from runner.model.definitions import Job, Workflow
from runner.model.job_state import MOMENT, JobState
from runner.model.outcomes import combined, outcome, run_outcome
from runner.model.reasons import Reason, mention
from runner.model.records import Run, TaskRun, job_key, task_key
from runner.model.states import RUN_UNFINISHED
from runner.model.text import ended_so
from runner.timing import iso

MAX_REPLACEMENTS = 1000
OVERDUE_AFTER = 60.0  # by when even a `tick` would have started a slot


class Skipped(NamedTuple):
    """A stretch of slots in all of which a task was skipped."""

    first: float
    last: float
    serial: int  # of the task's latest success or failure, since a newer one may lie in the stretch


class ExternalNeeds:
    def __init__(self, history: HistoryView, is_assumed: Callable[[str, float], bool] = lambda *_: False) -> None:
        """`is_assumed` says which of a job's slots a plan leaves out, and assumes to succeed."""
        self.history, self._is_assumed = history, is_assumed
        self._skipped: dict[str, Skipped] = {}  # by task, so that a long stretch is walked only once

    def need(self, run: Run, name: str, now: float) -> NeedStatus:
        home, _, task = (name if "/" in name else task_key(run.workflow, name)).partition("/")
        workflow = self.history.workflows.get(home)
        if workflow is None:
            return NeedStatus(None, "whose workflow is not loaded")
        if task and task not in workflow.tasks:
            return NeedStatus("failure", "which no longer exists")
        jobs = [workflow.job_of(task)] if task else workflow.jobs
        parts = [self._in_job(run, workflow, job, task, now) for job in jobs]
        result = combined([part.outcome for part in parts])
        keys = [name if "/" in name else task_key(home, task), *(job_key(job.name) for job in jobs)]
        return next(part for part in parts if part.outcome == result)._replace(keys=keys)

    def previous(self, run: Run, workflow: Workflow, task: str) -> NeedStatus:
        """For `needs_previous`: the task in the latest earlier slot in which it was not skipped."""
        status = NeedStatus("success", "which had no previous slot")
        job, key = workflow.job_of(task), task_key(workflow.name, task)
        if run.slot is None:
            return status
        summary, state = self.history.summary(key), self.history.job_state(job.name)
        serial, known = max(summary.succeeded_serial, summary.failed_serial), self._skipped.get(key)
        before, skipped = run.slot, None
        while True:
            slot = last_slot(job, state, before - MOMENT) if job.rule else None
            latest = self.history.run_at(job.name, before - MOMENT)
            if latest is None and (slot is None or state is None or slot <= state.first_seen):
                break
            if slot is None or (skipped and latest and state and _is_pruned(state, slot, latest)):
                assert latest
                slot = latest.nominal_slot
            found = self._in_slot(run, workflow, job, task, before - MOMENT, slot)
            if found.outcome != "neither":
                status = found
                break
            before = known.first if known and known.serial == serial and known.first <= slot <= known.last else slot
            skipped = self._skipped[key] = Skipped(before, skipped.last if skipped else slot, serial)
        return status._replace(keys=[key, job_key(job.name)])

    def _in_job(self, run: Run, workflow: Workflow, job: Job, task: str, now: float) -> NeedStatus:
        history, state = self.history, self.history.job_state(job.name)
        slot = last_slot(job, state, run.nominal_slot) if job.rule else None
        latest = self._latest(workflow, job, task) if run.slot is None or not job.rule else None
        # A manual run has no slot to match, so another manual run will do, if that is no older than the slot.
        if latest and (slot is None or latest.due >= slot):
            return self._in_run(latest, workflow, task, asker=run)
        if not job.rule:
            will_start = (job.trigger or job.follows_needs) and workflow.enabled and run.cause != "hand"
            return NeedStatus(None if will_start else "failure", "which has never run")
        status = self._in_slot(run, workflow, job, task, run.nominal_slot, slot)
        is_overdue = slot is not None and job.due(slot) < now - OVERDUE_AFTER
        is_idle = not history.live[workflow.name] and all(r.workflow != workflow.name for r in history.foreign.values())
        if (
            status.outcome is None
            and run.cause in ("hand", "backfill")
            and not run.detached
            and is_overdue
            and is_idle
            and not self._has_record(job, run.nominal_slot, slot)
        ):
            return NeedStatus("failure", Reason.of(None, status.words, ", and no scheduler is starting it"))
        return status

    def _has_record(self, job: Job, moment: float, slot: float | None) -> bool:
        return covers(self.history.runs_of_slot(job, moment, slot)[1], slot)

    def _in_slot(
        self, asker: Run, workflow: Workflow, job: Job, task: str, moment: float, slot: float | None
    ) -> NeedStatus:
        """A task's result is from the newest run that had it. `slot` is the last that was due by `moment`."""
        partial_runs, whole = self.history.runs_of_slot(job, moment, slot)
        names = [task] if task else job.tasks
        newest = {name: run for run in reversed(partial_runs) for name in run.only or ()}
        parts = [self._in_run(newest[name], workflow, name, asker) for name in names if name in newest]
        if len(parts) < len(names):
            if whole and covers(whole, slot):
                rest = self._in_run(whole, workflow, task, asker)
            elif slot is None:
                rest = NeedStatus("failure", "which has never been due")
            else:
                rest = self._without_run(job, self.history.job_state(job.name), slot)
            if not parts:
                return rest
            if rest.outcome == "failure" and whole and whole.started is not None and covers(whole, slot):
                left = (self._in_run(whole, workflow, name, asker) for name in names if name not in newest)
                if any(each.outcome == "failure" for each in left):
                    return rest
            elif rest.outcome != "success":
                return rest
        result = combined([part.outcome for part in parts])
        return next(part for part in parts if part.outcome == result)

    def _latest(self, workflow: Workflow, job: Job, task: str) -> Run | None:
        history, names = self.history, [task] if task else job.tasks
        foreign = (run for run in history.foreign.values() if run.workflow == workflow.name)
        ids = [run.id for run in history.live[workflow.name].values() if _has_all(run, names)]
        ids += [run.id for run in foreign if _has_all(run, names)]
        ids += [history.summary(job_key(job.name)).ended_run or 0]
        ids += [history.summary(task_key(workflow.name, task)).ended_run or 0] if task else []
        return history.run(max(ids)) if max(ids) else None

    def _without_run(self, job: Job, state: JobState | None, slot: float) -> NeedStatus:
        time = iso(slot, job.timezone)
        at, not_run = f"whose slot {time}", f"which did not run at {time}, because"
        if state is None or slot <= state.first_seen:
            backfill = f"`flowrun backfill {job.name} --from {time} --to {time}` runs it"
            return NeedStatus("failure", f"{not_run} the scheduler had not loaded it yet ({backfill})")
        if state.last_slot(slot) != slot:
            return NeedStatus("failure", f"{not_run} it was paused or disabled")
        if self._is_assumed(job.name, slot):
            return NeedStatus("success", f"{at} is assumed to succeed")
        if slot > state.cursor:
            return NeedStatus(None, f"{at} has not begun")
        return NeedStatus("failure", f"{at} has been pruned from the history")

    def _in_run(self, run: Run, workflow: Workflow, task: str, asker: Run) -> NeedStatus:
        for _ in range(MAX_REPLACEMENTS):
            replacement = self.history.run(run.stand_in) if run.stand_in else None
            if run.stand_in_slot is not None:
                replacement = self.history.run_at(run.job, run.stand_in_slot)
                if replacement is None or replacement.id == run.id:
                    return NeedStatus(None, "whose catch-up run has not begun")
            done = (record := self._task(run, workflow, task)) and record.state == "success"
            if replacement is None or replacement.id == asker.id or done:
                break
            run = replacement
        named, whose = mention(run.id), mention(run.id, "whose")
        if record := self._task(run, workflow, task):
            result = outcome(record.state, workflow.tasks[task])
            return NeedStatus(result, Reason.of(None, f"which {ended_so(record.state)} in ", named), run=run.id)
        if run.state in RUN_UNFINISHED:
            return NeedStatus(None, Reason.of(None, whose, f" is {run.state}"))
        if task and run.started is not None:
            return NeedStatus("failure", Reason.of(None, "which was not part of ", named))
        return NeedStatus(run_outcome(run) or "failure", Reason.of(None, whose, f" {ended_so(run.state)}"), run=run.id)

    def _task(self, run: Run, workflow: Workflow, task: str) -> TaskRun | None:
        if not task:
            return None
        if record := self.history.task(run.id, task):
            return record
        former = (name.partition("/")[2] for name in self.history.stored.former_names(f"{workflow.name}/{task}"))
        names = [*workflow.tasks[task].renamed_from, *former]
        return next(filter(None, (self.history.task(run.id, name) for name in names)), None)


def last_slot(job: Job, state: JobState | None, until: float) -> float | None:
    """Scheduled or not: a slot that fell in a pause, or before the job was known, still hides those before it."""
    state = state or JobState(job.name, until, until, [])
    schedule = state.schedule(job.rule, until)
    return state.filled(schedule.to_json() if schedule else None).last_slot(until)


def covers(run: Run | None, slot: float | None) -> bool:
    return run is not None and (slot is None or (run.last_slot or run.slot or 0.0) >= slot)


def _is_pruned(state: JobState, slot: float, latest: Run) -> bool:
    """The slot was accounted for, yet the latest record is older."""
    return not covers(latest, slot) and slot <= state.cursor and state.last_slot(slot) == slot


def _has_all(run: LiveRun | ForeignRun, names: Sequence[str]) -> bool:
    """A run that is not manual has all that its job had when it began."""
    return run.names.issuperset(names) if run.cause == "hand" else names[0] in run.names
