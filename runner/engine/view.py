"""What an engine would make of the stored state, for those who only read it: workers, notifications and queries."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from runner.conditions import Clause
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.history import HistoryView
from runner.engine.state.live import NeedStatus
from runner.engine.state.messages import ForeignRun
from runner.engine.state.state import Environment
from runner.engine.waiting.external_needs import ExternalNeeds
from runner.model.definitions import Job, Workflow
from runner.model.history import History
from runner.model.job_state import JobState
from runner.model.records import Run, TaskRun


class EngineView(HistoryView):
    def __init__(
        self,
        stored: History,
        environment: Environment,
        now: float,
        workflows: Mapping[str, Workflow],
        unfinished: Iterable[ForeignRun] = (),
    ) -> None:
        super().__init__(stored, environment)
        self.now, self.workflows, self.foreign = now, workflows, {run.id: run for run in unfinished}

    def assuming(self, job_state: JobState) -> "EngineView":
        view = copy(self)
        view.job_states = {job_state.name: job_state}
        return view

    def facts(
        self, workflow: Workflow, job: Job, run: Run | None = None, task: TaskRun | None = None, clause: Clause = "when"
    ) -> ConditionFacts:
        return ConditionFacts(self, self.now, workflow, job, run, task, clause)

    def external_need(self, run: Run, name: str) -> NeedStatus:
        return ExternalNeeds(self).need(run, name, self.now)

    def previous_slot(self, run: Run, workflow: Workflow, task: str) -> NeedStatus:
        return ExternalNeeds(self).previous(run, workflow, task)

    def first_overlapping_run(self, workflow: str, tasks: Sequence[str]) -> ForeignRun | None:
        runs = (run for run in self.foreign.values() if run.workflow == workflow and run.cause != "child")
        return next((run for run in runs if not run.names.isdisjoint(tasks)), None)
