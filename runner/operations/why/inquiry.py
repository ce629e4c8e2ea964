"""What one question is answered from: the store, and an engine that knows it all but schedules nothing."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from runner.engine.core import Engine
from runner.engine.messages import ForeignRun, ForeignWork, Workflows
from runner.execution.launch import environment
from runner.model.definitions import Job, Workflow
from runner.model.history import NoHistory
from runner.model.records import Run, TaskRun
from runner.model.states import RUN_UNFINISHED
from runner.operations.planning.past import Past
from runner.operations.runs import as_it_stands, tasks_of
from runner.operations.why.answers import Kind, Mark, Reason, reason
from runner.operations.workspace import Workspace
from runner.scheduler.presence import last_scheduler
from runner.store.reader import Reader
from runner.timing import find_zone, iso


class Inquiry:
    def __init__(self, workspace: Workspace, store: Reader | None, now: float) -> None:
        self.workspace, self.store, self.now = workspace, store, now
        scheduler = last_scheduler(workspace.layout)
        self.scheduler = scheduler if scheduler and scheduler.alive else None
        self.serial = store.counters().serial if store else 0
        stored = [as_it_stands(workspace, run) for run in store.unfinished()] if store else []
        self._unfinished = [(run, self._foreign(run)) for run in stored if run.state in RUN_UNFINISHED]
        self._tasks: dict[int, dict[str, TaskRun]] = {}
        history = Past(store, workspace.layout, workspace.catalog.workflows) if store else NoHistory()
        self.engine = Engine("", 1, history, environment)
        others = ForeignWork([foreign for _, foreign in self._unfinished])
        self.engine.step(now, [Workflows(workspace.catalog.workflows), others])
        self.memory = self.engine.memory

    def unfinished(self, job: Job) -> list[Run]:
        """Those with any of the job's tasks, oldest first."""
        ours = ((run, foreign.names) for run, foreign in self._unfinished if run.workflow == job.workflow)
        return [
            run for run, names in ours if (run.job == job.name and run.only is None) or not names.isdisjoint(job.tasks)
        ]

    def run(self, run_id: int | None) -> Run | None:
        found = self.memory.run(run_id) if run_id else None
        return found and as_it_stands(self.workspace, found)

    def definition(self, run: Run) -> Workflow:
        assert self.store
        return self.store.definition(run.definition)

    def tasks(self, run: Run) -> Mapping[str, TaskRun]:
        assert self.store
        if run.id not in self._tasks:
            self._tasks[run.id] = {task.name: task for task in tasks_of(self.store, run)}
        return self._tasks[run.id]

    def when(self, moment: float, zone: str) -> str:
        local, today = (datetime.fromtimestamp(each // 1, find_zone(zone)) for each in (moment, self.now))
        day = "today" if local.date() == today.date() else f"{local:%a} {local.date()}"
        return f"{day} {local.time().isoformat('seconds' if local.second else 'minutes')} {local.tzname()}"

    def dated(
        self,
        kind: Kind,
        state: Mark | None,
        text: str,
        moment: float,
        zone: str,
        note: str = "",
        parts: Iterable[Reason] = (),
    ) -> Reason:
        return reason(kind, state, f"{text} {self.when(moment, zone)}", note, parts, iso(moment, zone))

    def _foreign(self, run: Run) -> ForeignRun:
        return ForeignRun(run.id, run.workflow, frozenset(run.task_names(self.definition(run))), run.state, run.cause)
