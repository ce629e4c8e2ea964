"""For `status`: the jobs that files should start, where those files are being left to wait."""

from collections.abc import Iterator, Mapping
from math import inf

from runner.conditions import parse_condition
from runner.engine import ConditionFacts, EngineView
from runner.execution.launch.environment import environment
from runner.execution.launch.launcher import process_context
from runner.external_checks.files import FileProbes
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.records import job_key
from runner.operations.project.workspace import Workspace
from runner.store.reader import Reader


def oldest_waiting_file(workspace: Workspace, store: Reader, states: Mapping[str, JobState], now: float) -> float:
    """When the first file arrived that a scheduler would start a run for."""
    busy, oldest = {run.workflow for run in store.unfinished()}, inf
    for workflow, job, state in _triggered_jobs(workspace, states):
        if workflow.name not in busy:
            view = EngineView(store, environment, now, workspace.catalog.workflows).scheduling(job, state)
            cause = view.condition_decision(_look_at_files(view, workflow, job)).cause
            oldest = min(oldest, cause.oldest_file if cause else inf)
    return oldest


def unreadable_files(workspace: Workspace, store: Reader, states: Mapping[str, JobState], now: float) -> Iterator[str]:
    """The scheduler's stored errors are checked again, since they may be out of date."""
    view = EngineView(store, environment, now, workspace.catalog.workflows)
    for workflow, job, _ in _triggered_jobs(workspace, states):
        errors = {check: finding.error for check, (_, finding) in store.findings(job_key(job.name)).items()}
        findings = _look_at_files(view, workflow, job).findings if any(errors.values()) else {}
        for probe, finding in findings.items():
            if finding.error and errors.get(probe.text):
                yield f"'{job.name}' cannot look for its files: {errors[probe.text]}"


def _triggered_jobs(workspace: Workspace, states: Mapping[str, JobState]) -> Iterator[tuple[Workflow, Job, JobState]]:
    for workflow in workspace.chosen():
        for job in workflow.jobs if workflow.enabled else ():
            if job.trigger and (state := states.get(job.name)) and not state.paused:
                yield workflow, job, state


def _look_at_files(view: EngineView, workflow: Workflow, job: Job) -> ConditionFacts:
    facts = view.facts(workflow, job)
    for probe in parse_condition(job.trigger or "").branches(facts).answer.probes:
        if probe.is_about_files:
            facts.findings[probe] = FileProbes().look(probe, process_context(workflow, facts.definition).cwd)
    return facts
