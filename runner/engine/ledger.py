"""The state that the engine's parts share, and the only place where a run or task changes state."""

from collections import deque
from collections.abc import Callable, Sequence

from runner.engine.live import LiveRun, LiveTask
from runner.engine.messages import Instruction, Step
from runner.engine.timers import Timers
from runner.model.definitions import Job, Workflow
from runner.model.records import Changes, Run, TaskRun
from runner.model.states import RUN_UNFINISHED, Cause, RunState, TaskState
from runner.timing import iso


class Ledger:
    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.now = 0.0
        self.next_run_id = 1
        self.stopping = False
        self.runs: dict[int, LiveRun] = {}
        self.attempts: dict[str, LiveTask] = {}
        self.timers = Timers()
        # Consequences are queued rather than called, or a long chain would overflow the stack.
        self.agenda: deque[Callable[[], None]] = deque()
        self.run_watchers: list[Callable[[LiveRun], None]] = []
        self.changes = Changes()
        self.instructions: list[Instruction] = []

    def open_run(
        self, workflow: Workflow, job: Job, cause: Cause, slot: float | None = None, only: Sequence[str] | None = None
    ) -> LiveRun:
        schedule = job.schedule
        run = LiveRun(
            self.next_run_id,
            workflow.name,
            job.name,
            cause,
            schedule.member_at(slot).timezone if schedule and slot is not None else job.timezone,
            self.now,
            slot,
            owner=self.owner,
            only=only,
            flow=workflow,
            policy=job,
            names=frozenset(job.tasks if only is None else only),
        )
        self.next_run_id += 1
        self.runs[run.id] = run
        self.changes.definitions[run.id] = workflow
        self.touch(run)
        return run

    def set_run(self, run: LiveRun, state: RunState, reason: str) -> None:
        run.state, run.reason = state, reason
        if state not in RUN_UNFINISHED:
            run.ended, run.ending, run.active = self.now, None, False
            self.timers.cancel(run.timer)
            del self.runs[run.id]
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

    def time_in_words(self, moment: float, run: Run) -> str:
        return iso(round(moment), run.timezone)

    def settle(self) -> None:
        agenda = self.agenda
        while agenda:
            agenda.popleft()()

    def take_step(self) -> Step:
        step = Step(self.changes, self.instructions)
        self.changes, self.instructions = Changes(), []
        return step
