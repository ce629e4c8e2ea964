"""The state that the engine's parts share, and the only place where a run or task changes state."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from runner.conditions import Facts
from runner.engine.state.listeners import Listener
from runner.engine.state.live import LiveRun, LiveTask, stop_listening
from runner.engine.state.messages import Instruction, Step
from runner.engine.state.timers import Timers
from runner.model.definitions import Job, Task, Workflow
from runner.model.params import resolve_params
from runner.model.records import Changes, Run, TaskRun
from runner.model.states import RUN_UNFINISHED, Cause, RunState, TaskState
from runner.timing import iso

Environment = Callable[[Workflow, Task | None, Facts | None], Mapping[str, str]]


class EngineState:
    def __init__(self, owner: str, environment: Environment) -> None:
        self.owner, self.environment = owner, environment
        self.serial = 0
        self.now = 0.0
        self.next_run_id = 1
        self.stopping = False
        self.leading = False  # its runs are the scheduler's
        self.rehearsal = False  # a plan, in which approvals are given and outputs are unknown
        self.runs: dict[int, LiveRun] = {}
        self.attempts: dict[str, LiveTask] = {}
        self.timers = Timers()
        # Consequences are queued rather than called, or a long chain would overflow the stack.
        self.pending: deque[Callable[[], None]] = deque()
        # These wait until all else that is due has happened, so that a condition never sees half of an instant.
        self.deferred: deque[Callable[[], None]] = deque()
        self.listeners: dict[str, dict[Listener, None]] = {}
        self.run_watchers: list[Callable[[LiveRun], None]] = []
        self.changes = Changes()
        self.instructions: list[Instruction] = []

    def open_run(
        self,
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
        run = LiveRun(
            self.next_run_id,
            workflow.name,
            job.name,
            cause,
            (rule or job).timezone,
            self.now,
            slot,
            owner=self.owner,
            only=only,
            params=params or None,
            detached=self.leading,
            workflow_def=workflow,
            job_def=job,
            names=frozenset(job.tasks if only is None else only),
        )
        self.next_run_id += 1
        self.runs[run.id] = run
        self.changes.definitions[run.id] = workflow
        self.set_run(run, "queued", "")
        return run

    def set_run(self, run: LiveRun, state: RunState, reason: str) -> None:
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
        for watcher in self.run_watchers:
            watcher(run)

    def set_task(self, task: LiveTask, state: TaskState, reason: str) -> None:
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

    def time_in_words(self, moment: float, run: Run) -> str:
        return iso(round(moment), run.timezone)

    def announce(self, key: str) -> None:
        for listener in self.listeners.get(key, ()):
            listener.poke()

    def settle(self) -> None:
        """Do all that is due, and all that follows from it."""
        pending, looks = self.pending, self.deferred
        while action := pending.popleft() if pending else self.timers.take_due(self.now) or (looks and looks.popleft()):
            action()

    def take_step(self) -> Step:
        self.changes.at = max(self.changes.at, self.now)
        step = Step(self.changes, self.instructions)
        self.changes, self.instructions = Changes(), []
        return step
