"""What became of a need that lies outside the run: that task in its job's last slot at or before ours."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from runner.engine.memory import Memory
from runner.engine.upon import combined, outcome, run_outcome
from runner.model.cursors import MOMENT, JobState
from runner.model.definitions import Job, Workflow
from runner.model.records import Run, TaskRun, job_key, task_key
from runner.model.states import RUN_UNFINISHED, Outcome
from runner.model.words import ended_so
from runner.timing import iso

MOST_STAND_INS = 1000
OVERDUE_AFTER = 60.0  # by when even a `tick` would have started a slot


class Standing(NamedTuple):
    outcome: Outcome | None  # None: not yet
    words: str  # to follow the need's name: "which failed in run 7"
    keys: Sequence[str] = ()  # whose change could settle it
    run: int | None = None


class Outside:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        # A plan says which of a job's slots it leaves out, and those are taken to have gone well.
        self.presumed: Callable[[str, float], bool] = lambda job, slot: False

    def need(self, run: Run, name: str) -> Standing:
        home, _, task = (name if "/" in name else task_key(run.workflow, name)).partition("/")
        workflow = self.memory.workflows.get(home)
        if workflow is None:
            return Standing(None, "whose workflow is not loaded")
        if task and task not in workflow.tasks:
            return Standing("failure", "which no longer exists")
        jobs = [workflow.job_of(task)] if task else workflow.jobs
        parts = [self._in_job(run, workflow, job, task) for job in jobs]
        result = combined([part.outcome for part in parts])
        keys = [name if "/" in name else task_key(home, task), *(job_key(job.name) for job in jobs)]
        return next(part for part in parts if part.outcome == result)._replace(keys=keys)

    def previous(self, run: Run, workflow: Workflow, task: str) -> Standing:
        """For `needs_previous`."""
        none = Standing("success", "which had no previous slot")
        job, memory = workflow.job_of(task), self.memory
        if run.slot is None:
            return none
        state = memory.job_state(job.name)
        slot = _last_slot(job, state, run.slot - MOMENT) if job.rule else None
        found = memory.run_at(job.name, run.slot - MOMENT)
        if found and (slot is None or _covers(found, slot)):
            standing = self._in_run(found, workflow, task, asker=run)
        elif slot is None or (found is None and (state is None or slot <= state.first_seen)):
            return none
        else:
            standing = self._without_run(job, state, slot)
        return standing._replace(keys=[task_key(workflow.name, task), job_key(job.name)])

    def _in_job(self, run: Run, workflow: Workflow, job: Job, task: str) -> Standing:
        memory, state = self.memory, self.memory.job_state(job.name)
        slot = _last_slot(job, state, run.nominal_slot) if job.rule else None
        latest = self._latest(workflow, job, task) if run.slot is None or not job.rule else None
        # A run by hand has no slot to match, so another run by hand will do, if that is no older than the slot.
        if latest and (slot is None or latest.created >= slot):
            return self._in_run(latest, workflow, task, asker=run)
        if not job.rule:
            will_start = (job.trigger or job.follows_needs) and workflow.enabled and run.cause != "hand"
            return Standing(None if will_start else "failure", "which has never run")
        found = memory.run_at(job.name, run.nominal_slot)
        if found and (slot is None or _covers(found, slot)):
            return self._in_run(found, workflow, task, asker=run)
        if slot is None:
            return Standing("failure", "which has had no slot yet")
        standing = self._without_run(job, state, slot)
        is_overdue = job.due(slot) < memory.ledger.now - OVERDUE_AFTER
        is_idle = not memory.live[workflow.name] and all(r.workflow != workflow.name for r in memory.foreign.values())
        if (
            standing.outcome is None
            and run.cause in ("hand", "backfill")
            and not run.detached
            and is_overdue
            and is_idle
        ):
            return Standing("failure", f"{standing.words}, and no scheduler is starting it")
        return standing

    def _latest(self, workflow: Workflow, job: Job, task: str) -> Run | None:
        memory, name = self.memory, task or job.tasks[0]
        ids = [run.id for run in memory.live[workflow.name].values() if name in run.names]
        ids += [run.id for run in memory.foreign.values() if run.workflow == workflow.name and name in run.names]
        ids += [memory.summary(job_key(job.name)).ended_run or 0]
        ids += [memory.summary(task_key(workflow.name, task)).ended_run or 0] if task else []
        return memory.run(max(ids)) if max(ids) else None

    def _without_run(self, job: Job, state: JobState | None, slot: float) -> Standing:
        at = f"whose slot {iso(slot, job.timezone)}"
        if state is None or slot <= state.first_seen:
            return Standing("failure", f"{at} was never owed, since no scheduler had seen it by then")
        if state.last_slot(slot) != slot:
            return Standing("failure", f"{at} fell while it was paused or disabled")
        if self.presumed(job.name, slot):
            return Standing("success", f"{at} is taken to succeed")
        if slot > state.cursor:
            return Standing(None, f"{at} has not begun")
        return Standing("failure", f"{at} is no longer on record")

    def _in_run(self, run: Run, workflow: Workflow, task: str, asker: Run) -> Standing:
        for _ in range(MOST_STAND_INS):
            stand_in = self.memory.run(run.stand_in) if run.stand_in else None
            if run.stand_in_slot is not None:
                stand_in = self.memory.run_at(run.job, run.stand_in_slot)
                if stand_in is None or stand_in.id == run.id:
                    return Standing(None, "whose catch-up run has not begun")
            done = (record := self._task(run, workflow, task)) and record.state == "success"
            if stand_in is None or stand_in.id == asker.id or done:
                break
            run = stand_in
        where = f"in run {run.id}"
        if record := self._task(run, workflow, task):
            result = outcome(record.state, workflow.tasks[task])
            return Standing(result, f"which {ended_so(record.state)} {where}", run=run.id)
        rest = (run.sources or {}).get(job_key(run.job)) if task and task not in (run.only or [task]) else None
        if rest and (earlier := self.memory.run(rest)):
            return self._in_run(earlier, workflow, task, asker)
        if run.state in RUN_UNFINISHED:
            return Standing(None, f"whose run {run.id} is {run.state}")
        if task and run.started is not None:
            return Standing("failure", f"which had no part {where}")
        return Standing(run_outcome(run) or "failure", f"whose run {run.id} {ended_so(run.state)}", run=run.id)

    def _task(self, run: Run, workflow: Workflow, task: str) -> TaskRun | None:
        names = [task, *workflow.tasks[task].renamed_from] if task else []
        return next(filter(None, (self.memory.task(run.id, name) for name in names)), None)


def _last_slot(job: Job, state: JobState | None, until: float) -> float | None:
    """Owed or not: a slot that fell in a pause, or before the job was known, still hides those before it."""
    state = state or JobState(job.name, until, until, [])
    schedule = state.schedule(job.rule, until)
    return state.filled(schedule.to_json() if schedule else None).last_slot(until)


def _covers(run: Run, slot: float) -> bool:
    return (run.last_slot or run.slot or 0.0) >= slot
