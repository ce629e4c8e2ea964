"""The facts that a condition is judged by, as seen from the job, run or task that carries it."""

import json
from collections.abc import Mapping
from datetime import date, datetime
from functools import cached_property, lru_cache
from math import inf
from typing import Any

from runner.conditions.facts import Activity, Clause, FileMatch, Probe, ProbeResult
from runner.conditions.values import IncompleteOutput
from runner.engine.state.handled_files import HandledFiles
from runner.engine.state.history import HistoryView
from runner.model.definitions import Job, Workflow
from runner.model.outputs import output_value, secret_value
from runner.model.params import resolve_params
from runner.model.records import Run, TaskRun, job_key, task_key
from runner.timing import find_zone


def keys_of(name: str, home: str, workflows: Mapping[str, Workflow]) -> list[str]:
    """The summaries behind `task`, `workflow/task` or `workflow/`."""
    if not name.endswith("/"):
        return [name if "/" in name else task_key(home, name)]
    workflow = workflows.get(name[:-1])
    return [job_key(job.name) for job in workflow.jobs] if workflow else [name]


class ConditionFacts:
    def __init__(
        self,
        history: HistoryView,
        now: float,
        workflow: Workflow,
        job: Job,
        run: Run | None = None,
        task: TaskRun | None = None,
        clause: Clause = "when",
    ) -> None:
        self.history, self.workflow, self.job, self.run, self.task = history, workflow, job, run, task
        self.name = task.name.partition("/")[0] if task else ""  # An instance of a `foreach` goes by its task.
        self.definition = workflow.tasks.get(self.name or ("" if run else job.head))
        self.key = task_key(workflow.name, self.name) if task else job_key(job.name)
        self.clause = clause
        # The condition starts the job. A manual run may wait on it too.
        self.is_trigger = clause == "when" and bool(job.trigger) and self.name in ("", job.head)
        self.guessed = False  # a simulation was asked for an output, which only a real run has
        self.timezone = (self.definition and self.definition.timezone) or (run or job).timezone
        self.calendars = workflow.calendars
        self.now = now
        self.findings: dict[Probe, ProbeResult] = {}
        self.consulted: set[str] = set()  # the keys of the summaries that were asked about

    @property
    def first_seen(self) -> float:
        state = self.history.job_state(self.job.name)
        return state.first_seen if state else 0.0

    @cached_property
    def files(self) -> HandledFiles:
        key = job_key(self.job.name) if self.is_trigger else self.key
        run = self.run.id if self.run else None
        return HandledFiles(self.history, key, self.clause, run, self._handled_until, is_trigger=self.is_trigger)

    def remembers(self, probe: Probe) -> bool:
        """Whether it matters which of the probe's files have been handled."""
        return probe.needs_change or (self.is_trigger and probe.is_about_files)

    def new_files(self, probe: Probe, finding: ProbeResult) -> list[FileMatch]:
        self.consulted.add(self.files.key)
        return self.files.unhandled(probe, finding)

    def _handled_until(self, probe: Probe) -> float:
        """Of a check with no files on record yet: those that arrived before then are not new."""
        if self.clause == "stop_when":
            return self.own().started or -inf
        stored = self.history.summary(self.files.key).handled_until or -inf
        return max(stored, self.first_seen) if probe.needs_change else stored

    def own(self) -> Activity:
        self.consulted.add(self.key)
        summary = self.history.summary(self.key)
        starts = [summary.started]
        if self.run is None and (state := self.history.job_state(self.job.name)):
            starts.append(state.triggered)  # Its run may have been skipped, and must not be made again and again.
        return Activity(
            _latest(starts), summary.ended, summary.succeeded, summary.failed, self.history.is_running(self.key)
        )

    def baseline(self) -> int:
        """The serial after which an outcome is new."""
        self.consulted.add(self.key)
        serials = [self.history.summary(self.key).started_serial]
        if state := self.history.job_state(self.job.name):
            serials.append(state.first_serial if self.run else state.triggered_serial or state.first_serial)
        return max(serials)

    def activity(self, name: str) -> Activity:
        keys = keys_of(name, self.workflow.name, self.history.workflows)
        self.consulted.update(keys)
        summaries, baseline = [self.history.summary(key) for key in keys], self.baseline()
        successes = [summary.succeeded for summary in summaries]
        return Activity(
            started=_latest([summary.started for summary in summaries]),
            ended=_latest([summary.ended for summary in summaries]),
            succeeded=None if None in successes else min(each or 0.0 for each in successes),
            failed=_latest([summary.failed for summary in summaries]),
            running=any(map(self.history.is_running, keys)),
            newly_succeeded=all(summary.succeeded_serial > baseline for summary in summaries),
            newly_failed=any(summary.failed_serial > baseline for summary in summaries),
            newly_done=all(summary.ended_serial > baseline for summary in summaries),
        )

    def finding(self, probe: Probe) -> ProbeResult | None:
        return self.findings.get(probe)

    def value(self, root: str, key: str | None) -> Any:
        if root == "env" and key is not None:
            return self.history.environment(self.workflow, self.definition, self).get(key, "")
        if root == "states" and key is not None:
            found = self._upstream(key)
            return found.state if found else None
        if root == "params" and key is not None:
            params = resolve_params(self.workflow, {}) if self.run is None else self.run.params or {}
            is_date = self.workflow.params[key].type == "date" and params.get(key) is not None
            return date.fromisoformat(params[key]) if is_date else params.get(key)
        if root == "outputs" and key is not None:
            return self._output(key)
        if root == "item" and self.task and self.task.item is not None:
            return json.loads(self.task.item)
        if root == "run" and self.run is not None:
            return self._about_run(self.run, key)
        raise LookupError(f"{root} has no value before a run has been made")

    def _output(self, name: str) -> Any:
        found = self._upstream(name)
        if found and found.secret:
            return _secret_value(found.secret)
        if found and found.output:
            value = _output_value(name, found.output)
            if isinstance(value, IncompleteOutput) and value.parts is None:
                raise LookupError(value.problem)
            return value
        if self.history.is_simulated:
            self.guessed = True
            raise LookupError("only a real run has outputs")
        if found is None:
            raise LookupError(f"'{name}' has not run, so it has no output")
        return None

    def _upstream(self, name: str) -> TaskRun | None:
        """That task in this run, else in the run that met our need of it, else where it last ended."""
        history, key = self.history, name if "/" in name else task_key(self.workflow.name, name)
        workflow, _, task = key.partition("/")
        self.consulted.add(key)
        if self.run and workflow == self.workflow.name and (found := history.task(self.run.id, task)):
            return found
        sources = (self.run.sources if self.run else None) or {}
        run_id = sources.get(key) or history.summary(key).ended_run
        return history.task(run_id, task) if run_id else None

    def _about_run(self, run: Run, key: str | None) -> Any:
        def moment(instant: float | None) -> datetime | None:
            return None if instant is None else datetime.fromtimestamp(instant, find_zone(run.timezone))

        match key:
            case "id":
                return str(run.id)
            case "slot":
                return moment(run.nominal_slot)
            case "date":
                return datetime.fromtimestamp(run.nominal_slot, find_zone(run.timezone)).date()
            case "previous_slot":
                return moment(run.previous_slot)
            case "attempt":
                return max(self.task.attempts, 1) if self.task else 1
            case "last_success" if self.task:
                return moment(self.history.last_success(run, self.name))
        raise LookupError(f"run.{key} has a value only in a task")


# Each instance of a `foreach` may read the same large output.
_output_value = lru_cache(maxsize=16)(output_value)
_secret_value = lru_cache(maxsize=16)(secret_value)


def _latest(moments: list[float | None]) -> float | None:
    return max((moment for moment in moments if moment is not None), default=None)
