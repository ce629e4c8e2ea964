"""The state that the engine's parts share, and the only place where a run or task changes state."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from runner.conditions import Facts
from runner.engine.state.live import LiveRun, LiveTask, ScheduledJob, stop_listening
from runner.engine.state.messages import EngineCounters, Event, Instruction, Reopening, Step, Supervisors
from runner.engine.state.work_queue import WorkQueue
from runner.model.definitions import Job, Task, Workflow
from runner.model.params import resolve_params
from runner.model.reasons import NO_REASON, Reason
from runner.model.records import Changes, Run, TaskRun
from runner.model.states import RUN_UNFINISHED, Cause, RunState, TaskState

Environment = Callable[[Workflow, Task | None, Facts | None], Mapping[str, str]]


class EngineSettings(NamedTuple):
    owner: str
    jobs: int  # until a `LimitsChanged`
    environment: Environment
    is_scheduler: bool = False  # its runs outlive it
    is_simulated: bool = False  # a plan, in which approvals are given and outputs are unknown
    has_workers: bool = False  # then `jobs` counts for each queue apart, so that an unserved one holds up no other
    next_claim: Callable[[str, float], float] = lambda job, slot: inf  # the job's first stored slot from that one on
    digest: Callable[[Workflow], str] = lambda workflow: ""  # the key under which the store keeps a definition


def new_run(
    run_id: int,
    now: float,
    workflow: Workflow,
    job: Job,
    cause: Cause,
    slot: float | None = None,
    only: Sequence[str] | None = None,
    params: dict[str, Any] | None = None,
) -> LiveRun:
    schedule = job.schedule
    rule = schedule.member_at(slot) if schedule and slot is not None else None
    if schedule and cause in ("boot", "immediately"):
        rule = schedule.member_at_start()
    if params is None and workflow.params:
        params = resolve_params(workflow, rule.params if rule else {})
    return LiveRun(
        run_id,
        workflow.name,
        job.name,
        cause,
        (rule or job).timezone,
        now,
        slot,
        only=only,
        params=params or None,
        workflow_def=workflow,
        job_def=job,
        names=frozenset(job.tasks if only is None else only),
    )


class EngineState(WorkQueue):
    def __init__(
        self, settings: EngineSettings, handle: Callable[[Event], None], run_changed: Callable[[LiveRun], None]
    ) -> None:
        """Through `handle` and `run_changed`, a part reaches those that are built on it."""
        super().__init__()
        self.settings, self.handle, self._run_changed = settings, handle, run_changed
        self.next_run_id, self.serial = EngineCounters()
        self.stopping = False
        self.boot = ""
        self.tick_started = inf
        self.supervisors = Supervisors()
        self.jobs: dict[str, ScheduledJob] = {}
        self.job_ends: dict[str, float] = {}  # see `JobsEnd`
        self.runs: dict[int, LiveRun] = {}
        self.attempts: dict[str, LiveTask] = {}
        self.former_children: dict[int, Reopening] = {}  # of retried runs, until their tasks start again
        self.changes = Changes()
        self.instructions: list[Instruction] = []

    def open_run(self, workflow: Workflow, job: Job, cause: Cause, slot: float) -> LiveRun:
        return self.add_run(new_run(self.next_run_id, self.now, workflow, job, cause, slot))

    def add_run(self, run: LiveRun) -> LiveRun:
        """For a new run, which has the next id."""
        run.owner, run.detached = self.settings.owner, self.settings.is_scheduler
        self.next_run_id += 1
        self.runs[run.id] = run
        self.set_definition(run, run.workflow_def)
        self.set_run(run, "queued", NO_REASON)
        return run

    def set_definition(self, run: Run, workflow: Workflow) -> None:
        run.definition, self.changes.definitions[run.id] = self.settings.digest(workflow), workflow

    def set_run(self, run: LiveRun, state: RunState, reason: Reason) -> None:
        run.state, run.reason = state, reason
        if state not in RUN_UNFINISHED:
            run.ended, run.ending, run.active = self.now, None, False
            self.timers.cancel(run.timer)
            self.timers.cancel(run.expiry)
            stop_listening(run)
            del self.runs[run.id]
            for holder in run.secret_holders:
                holder.secret, self.changes.erased_secrets[holder] = None, holder in self.changes.records
                self.changes.records.setdefault(holder)
        self.touch(run)
        self._run_changed(run)

    def set_task(self, task: LiveTask, state: TaskState, reason: Reason) -> None:
        task.state, task.reason = state, reason
        self.touch(task)

    def touch(self, record: Run | TaskRun) -> None:
        records = self.changes.records
        records.pop(record, None)
        records[record] = None

    def drop(self, task: TaskRun) -> None:
        self.changes.records.pop(task, None)
        self.changes.dropped.append((task.run, task.name))

    def move_back(self, seconds: float) -> None:
        """For a clock that was set back: each delay, wait and timeout keeps the time that it had left."""
        self.timers.move_back(seconds, self.now)
        for run in self.runs.values():
            records: list[Run | TaskRun] = [run, *run.all_tasks()]
            for record in records:
                for field in ("started", "ended", "reopened", "deadline", "not_before"):
                    if (moment := getattr(record, field, None)) is not None:
                        setattr(record, field, moment - seconds)
                        self.touch(record)

    def take_step(self) -> Step:
        self.changes.at = max(self.changes.at, self.now)
        step = Step(self.changes, self.instructions, EngineCounters(self.next_run_id, self.serial))
        self.changes, self.instructions = Changes(), []
        return step
