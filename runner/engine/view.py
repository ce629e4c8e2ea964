"""What an engine would make of the stored state, for those who only read it: workers, notifications and queries."""

from collections.abc import Iterable, Mapping
from copy import copy
from math import inf

from runner.conditions import parse_condition
from runner.conditions.facts import Clause
from runner.engine.jobs.triggers import ConditionDecision, NeedsDecision, decide_by_condition, decide_by_needs
from runner.engine.runs.task_graph import waits_outside
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.history import HistoryView
from runner.engine.state.live import NeedStatus
from runner.engine.state.messages import ForeignRun
from runner.engine.state.state import Environment
from runner.engine.waiting.external_needs import ExternalNeeds, covers, last_slot
from runner.model.definitions import Job, Workflow
from runner.model.history import History
from runner.model.job_state import JobState
from runner.model.records import Run, TaskRun

MAX_CLOCK_CHANGES = 1000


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

    def scheduling(self, job: Job, state: JobState | None, serial: int = 0) -> "EngineView":
        """A view in which to decide about one job, on a copy of its state. A job without one is first seen now."""
        view = copy(self)
        view.job_states = {job.name: copy(state) or JobState(job.name, self.now, self.now, [], first_serial=serial)}
        return view

    def facts(
        self, workflow: Workflow, job: Job, run: Run | None = None, task: TaskRun | None = None, clause: Clause = "when"
    ) -> ConditionFacts:
        return ConditionFacts(self, self.now, workflow, job, run, task, clause)

    def external_needs(self, run: Run, workflow: Workflow, task: str, names: Iterable[str]) -> dict[str, NeedStatus]:
        """Of the task's needs that are not in its run, those that it waits for."""
        needs = ExternalNeeds(self)
        return {name: needs.need(run, name, self.now) for name in names if waits_outside(run, workflow, task, name)}

    def slot_at(self, job: Job, moment: float) -> tuple[float | None, list[Run], Run | None]:
        """The job's last slot up to that moment, its partial runs, and its whole run if there is one."""
        slot = last_slot(job, self.job_state(job.name), moment)
        partial_runs, whole = self.runs_of_slot(job, moment, slot)
        return slot, partial_runs, whole if covers(whole, slot) else None

    def previous_slot(self, run: Run, workflow: Workflow, task: str) -> NeedStatus:
        return ExternalNeeds(self).previous(run, workflow, task)

    def condition_decision(self, facts: ConditionFacts) -> ConditionDecision:
        condition, state = parse_condition(facts.job.trigger or ""), self.job_states[facts.job.name]
        return decide_by_condition(condition, facts, condition.branches(facts), state, self._overlapping(facts.job))[0]

    def needs_decision(self, workflow: Workflow, job: Job) -> NeedsDecision:
        return decide_by_needs(self.facts(workflow, job), self._overlapping(job))

    def next_start(self, workflow: Workflow, job: Job) -> float | None:
        """When its condition starts the job, if nothing happens but that time passes."""
        condition, facts = parse_condition(job.trigger or ""), self.facts(workflow, job)
        for _ in range(MAX_CLOCK_CHANGES):
            branches = condition.branches(facts)
            decision, _ = decide_by_condition(condition, facts, branches, self.job_states[job.name], None)
            if decision.verdict == "start":
                return facts.now
            facts.now = min(decision.not_before, branches.answer.changes_at)
            if branches.answer.value is None or facts.now == inf:
                break
        return None

    def _overlapping(self, job: Job) -> ForeignRun | None:
        runs = (run for run in self.foreign.values() if run.workflow == job.workflow and run.cause != "child")
        return next((run for run in runs if not run.names.isdisjoint(job.tasks)), None)
