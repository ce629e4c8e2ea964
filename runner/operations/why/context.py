"""What one question is answered from: the store, and the engine's view of it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from datetime import datetime
from functools import cached_property

from runner.engine import EngineView, ForeignRun
from runner.execution.launch.environment import environment
from runner.model.definitions import Job, Workflow
from runner.model.history import NoHistory
from runner.model.records import Run, TaskRun
from runner.model.states import RUN_UNFINISHED
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import as_it_stands, tasks_of, unattended_tasks
from runner.operations.queries.status import acting_scheduler, pools_in_use
from runner.operations.views import PoolView
from runner.operations.views.build import task_name
from runner.operations.why.types import Kind, Mark, WhyReason, reason
from runner.store.reader import Reader
from runner.timing import find_zone, iso


class WhyContext:
    def __init__(self, workspace: Workspace, store: Reader | None, now: float) -> None:
        self.workspace, self.store, self.now = workspace, store, now
        self.scheduler = acting_scheduler(workspace, store, now)
        self.serial = store.counters().serial if store else 0
        stored = [as_it_stands(workspace, run, store) for run in store.unfinished()] if store else []
        self._unfinished = [(run, self._foreign(run)) for run in stored if run.state in RUN_UNFINISHED]
        self._tasks: dict[int, dict[str, TaskRun]] = {}
        self._items: dict[tuple[int, str], list[TaskRun]] = {}
        catalog = workspace.catalog
        history = StoredHistory(store, workspace.layout, catalog.workflows, catalog) if store else NoHistory()
        self.view = EngineView(history, environment, now, catalog.workflows, (run for _, run in self._unfinished))

    def unfinished(self, job: Job) -> list[Run]:
        """Those with any of the job's tasks, oldest first."""
        ours = ((run, foreign.names) for run, foreign in self._unfinished if run.workflow == job.workflow)
        return [
            run for run, names in ours if (run.job == job.name and run.only is None) or not names.isdisjoint(job.tasks)
        ]

    def run(self, run_id: int | None) -> Run | None:
        found = self.view.run(run_id) if run_id else None
        return found and as_it_stands(self.workspace, found, self.store)

    def definition(self, run: Run) -> Workflow:
        assert self.store
        return self.store.definition(run.definition)

    def tasks(self, run: Run) -> Mapping[str, TaskRun]:
        assert self.store
        if run.id not in self._tasks:
            records = unattended_tasks(self.workspace, self.store, copy(run)) or tasks_of(self.store, run)
            self._tasks[run.id] = {task.name: task for task in records if task.item is None}
            for task in records:
                if task.item is not None:
                    self._items.setdefault((run.id, task_name(task)), []).append(task)
        return self._tasks[run.id]

    def items(self, run: Run, task: TaskRun) -> Sequence[TaskRun]:
        """The instances of a `foreach` that `tasks` gave."""
        return self._items.get((run.id, task.name), ())

    @cached_property
    def pools(self) -> Mapping[str, PoolView]:
        return {pool["name"]: pool for pool in pools_in_use(self.store)} if self.store else {}

    def is_paused(self, job: Job) -> bool:
        state = self.view.job_state(job.name)
        return bool(state and state.paused)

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
        parts: Iterable[WhyReason] = (),
    ) -> WhyReason:
        return reason(kind, state, f"{text} {self.when(moment, zone)}", note, parts, iso(moment, zone))

    def _foreign(self, run: Run) -> ForeignRun:
        names = frozenset(run.task_names(self.definition(run)))
        return ForeignRun(run.id, run.workflow, names, run.state, run.cause, run.is_rerun)
