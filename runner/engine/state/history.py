"""The past as the engine sees it: the store's history, under all that has not been committed yet."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Mapping

from runner.engine.state.live import LiveRun, LiveTask, Phase
from runner.engine.state.messages import Committed, ForeignRun, ForeignWork
from runner.engine.state.state import EngineState, Environment
from runner.model.definitions import Job, Workflow
from runner.model.history import History
from runner.model.job_state import MOMENT, JobState
from runner.model.outcomes import outcome, run_outcome
from runner.model.records import Run, Summary, TaskRun, job_key, task_key
from runner.model.states import RUN_UNFINISHED, Outcome
from runner.model.templates import refuse_secrets

COUNTS_AS_RUNNING = frozenset({Phase.QUEUED, Phase.DELAYED, Phase.RECHECKING, Phase.RUNNING})


class HistoryView:
    """What conditions and needs read."""

    def __init__(self, stored: History, environment: Environment, *, is_simulated: bool = False) -> None:
        self.stored, self.environment, self.is_simulated = stored, environment, is_simulated
        self.workflows: Mapping[str, Workflow] = {}
        self.job_states: dict[str, JobState] = {}  # of the jobs that this engine schedules
        self.foreign: dict[int, ForeignRun] = {}
        self.recent: dict[int, LiveRun] = {}  # unfinished, or not committed yet
        self.live: defaultdict[str, dict[int, LiveRun]] = defaultdict(dict)  # by workflow
        self._by_slot: defaultdict[str, list[LiveRun]] = defaultdict(list)  # the recent ones, by job
        self._summaries: dict[str, Summary] = {}

    def job_state(self, name: str) -> JobState | None:
        return self.job_states.get(name) or self.stored.job_state(name)

    def summary(self, key: str) -> Summary:
        found = self._summaries.get(key)
        if found is None:
            found = self._summaries[key] = self.stored.summary(key) or Summary(key)
        return found

    def run(self, run_id: int) -> Run | None:
        return self.recent.get(run_id) or self.stored.run(run_id)

    def run_at(self, job: str, slot: float) -> Run | None:
        recent = self._by_slot.get(job, ())
        index = bisect_right(recent, slot, key=_slot)
        stored = self.stored.run_at(job, slot)
        if index and (stored is None or _sort_key(recent[index - 1]) >= _sort_key(stored)):
            return recent[index - 1]
        return stored

    def runs_of_slot(self, job: Job, moment: float, slot: float | None) -> tuple[list[Run], Run | None]:
        """The newest whole run up to `moment`, and the partial ones since then, newest first, back to `slot`."""
        partial_runs: list[Run] = []
        run = self.run_at(job.name, moment)
        while run and run.slot is not None and run.is_partial(job):
            if slot is not None and run.slot < slot:
                return partial_runs, run
            partial_runs.append(run)
            earlier = (run.sources or {}).get(job_key(job.name))
            run = (self.run(earlier) if earlier else None) or self.run_at(job.name, run.slot - MOMENT)
        return partial_runs, run

    def task(self, run_id: int, name: str) -> TaskRun | None:
        run = self.recent.get(run_id)
        return run.tasks.get(name) if run else self.stored.task(run_id, name)

    def is_running(self, key: str) -> bool:
        """A task counts from when it is cleared to start, so that two which exclude each other cannot both be."""
        summary = self.summary(key)
        if summary.started_run in self.foreign and summary.started_serial > summary.ended_serial:
            return True
        workflow, _, name = key.partition("/")
        runs = self.live[workflow].values()
        if key.endswith("/"):
            return any(run.state == "running" and key[:-1] in run.jobs for run in runs)
        return any(task.phase in COUNTS_AS_RUNNING for run in runs if (task := run.tasks.get(name)))

    def last_success(self, run: Run, task: str) -> float | None:
        """The latest slot before this run's in which the task succeeded."""
        slot = run.nominal_slot if run.slot or run.as_of else run.created
        latest = self.summary(task_key(run.workflow, task)).success_slot
        if latest is None or latest < slot:
            return latest
        workflow = self.workflows.get(run.workflow)
        job = workflow.job_of(task).name if workflow and task in workflow.tasks else run.job
        recent = (each for each in reversed(self._by_slot[job]) if _slot(each) < slot and task in each.tasks)
        found = next((each.slot for each in recent if each.tasks[task].state == "success"), None)
        stored = self.stored.last_success(job, task, slot)
        return max((each for each in (found, stored) if each is not None), default=None)


class HistoryCache(HistoryView):
    def __init__(self, state: EngineState, stored: History) -> None:
        super().__init__(stored, state.settings.environment, is_simulated=state.settings.is_simulated)
        self.state = state
        self._secret_names: tuple[Mapping[str, Workflow], dict[str, str]] | None = None
        self._ended: list[LiveRun] = []

    def refuse_secrets(self, value: object, what: str, workflow: Workflow) -> None:
        """Any workflow's secret counts, since they all share one environment."""
        if self._secret_names is None or self._secret_names[0] is not self.workflows:
            self._secret_names = (
                self.workflows,
                {name: each.file for each in self.workflows.values() for name in each.secret_names()},
            )
        if names := self._secret_names[1]:
            refuse_secrets(value, what, names, self.environment(workflow, None, None))

    def see(self, event: ForeignWork) -> None:
        before, self.foreign = self.foreign, {run.id: run for run in event.runs}
        for summary in event.summaries:
            self._summaries[summary.key] = summary
            self.state.announce(summary.key)
        for run_id in before.keys() - self.foreign.keys():  # It may have lost its owner, which changes no summary.
            gone = before[run_id]
            for key in [key for key in self.state.listeners if key.startswith(gone.workflow + "/")]:
                self.state.announce(key)

    def run_changed(self, run: LiveRun) -> None:
        if run.id not in self.recent:
            self.recent[run.id] = self.live[run.workflow][run.id] = run
            if run.slot is not None:
                insort(self._by_slot[run.job], run, key=_sort_key)
        if run.state not in RUN_UNFINISHED:
            del self.live[run.workflow][run.id]
            self._ended.append(run)
            if result := run_outcome(run):
                for job in run.jobs:
                    self._note_end(job_key(job), run, result, self.state.now)
                for name in () if run.tasks else run.names:  # It ended before they were made, and they with it.
                    self._note_end(task_key(run.workflow, name), run, result, self.state.now)
        self.state.announce(job_key(run.job))

    def run_started(self, run: LiveRun) -> None:
        for job in run.jobs:
            self._note_start(job_key(job), run)

    def task_started(self, task: LiveTask) -> None:
        self._note_start(task.key, task.live_run)

    def task_ended(self, task: LiveTask) -> None:
        result, run = outcome(task.state, task.definition), task.live_run
        assert result and task.ended is not None
        summary = self._note_end(task.key, run, result, task.ended)
        if task.state == "success" and (slot := run.slot or run.as_of) is not None:
            summary.success_slot = max(slot, summary.success_slot or slot)

    def forget_ended(self, _: Committed) -> None:
        for run in self._ended:
            del self.recent[run.id]
            if run.slot is not None:
                self._by_slot[run.job].remove(run)
        self._ended.clear()

    def forget_the_future(self) -> None:
        """A summary is stored whole, so one kept from before the clock was set back would bring its times back."""
        for summary in self._summaries.values():
            for field in ("started", "ended", "succeeded", "failed"):
                if (getattr(summary, field) or 0) > self.state.now:
                    setattr(summary, field, self.state.now)

    def _note_start(self, key: str, run: LiveRun) -> None:
        summary = self.change(key)
        summary.started, summary.started_serial, summary.started_run = self.state.now, summary.serial, run.id

    def _note_end(self, key: str, run: LiveRun, result: Outcome, at: float) -> Summary:
        summary = self.change(key)
        summary.ended, summary.ended_serial, summary.ended_run = at, summary.serial, run.id
        summary.outcome, summary.slot = result, run.slot
        if result == "success":
            summary.succeeded, summary.succeeded_serial = at, summary.serial
        elif result == "failure":
            summary.failed, summary.failed_serial = at, summary.serial
        return summary

    def change(self, key: str) -> Summary:
        """The summary, to be changed in this step."""
        summary = self.state.changes.summaries[key] = self.summary(key)
        summary.serial = self.state.serial = self.state.serial + 1
        self.state.announce(key)
        return summary


def _slot(run: Run) -> float:
    return run.slot or 0.0


def _sort_key(run: Run) -> tuple[float, int]:
    return run.slot or 0.0, run.id
