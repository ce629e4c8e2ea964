"""The dry run."""

from collections.abc import Callable
from datetime import date, datetime

from runner.engine import LiveRun
from runner.model.reasons import Reason
from runner.operations.plan.request import PlanRequest, read_span, with_linked
from runner.operations.plan.simulate import PlanInput, SimulatedRuns, simulate, task_seconds
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.plan.warnings import warnings_about
from runner.operations.plan.what_if import WhatIf, external_checks, guesses
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.views import AssumptionView, PlannedJobView, PlanView, RunView
from runner.operations.views.build import job_view, node_views, run_view
from runner.timing import find_zone, iso

# Takes a run's slot, and the day that need not be stated.
RunNamer = Callable[[datetime, date | None], str]


@redacted
def plan(workspace: Workspace, request: PlanRequest, *, with_tasks: bool, name_run: RunNamer | None = None) -> PlanView:
    """`name_run` is for a front that shows no run numbers: it names the runs that reasons and warnings mention."""
    workspace = with_last_good(workspace)
    workspace.require_workflows()
    settings, chosen = workspace.settings, workspace.chosen()
    workflows = with_linked(chosen, workspace.catalog.workflows)
    what_if = WhatIf(request, list(workflows.values()))
    with workspace.reading() as store:
        past = StoredHistory(store, workspace.layout, workflows, workspace.catalog) if store else None
        span = read_span(request, chosen, settings.timezone)  # "now" must not be older than what has been read
        inputs = PlanInput(workflows, chosen, settings.jobs, span, what_if)
        seconds = task_seconds(inputs, past)
        if past and past.latest_moment() >= span.first + 1:
            past = None
        jobs: list[PlannedJobView] = [
            {
                **job_view(workflow, job, span.first, past.job_state(job.name) if past else None, past),
                "overlap": job.overlap,
                "max_parallel": workflow.max_parallel,
                "tasks": node_views(workflow, job.tasks, seconds[workflow.name]),
            }
            for workflow in chosen
            for job in workflow.jobs
        ]
        simulated = simulate(inputs, seconds, past)
    zone = find_zone(span.zone)

    def spell(reason: Reason, today: date | None = None) -> str:
        def name(run_id: int) -> str | None:
            run = simulated.every_run.get(run_id)
            return name_run(datetime.fromtimestamp(run.nominal_slot, zone), today) if name_run and run else None

        return reason.with_run_names(name)

    def view(run: LiveRun) -> RunView:
        shown = run_view(run, run.all_tasks() if with_tasks else (), (), run.workflow_def)
        if run.reason.mentions:
            shown["reason"] = spell(run.reason, datetime.fromtimestamp(run.due, zone).date())
        return shown

    return {
        "from": iso(span.first, span.zone),
        "to": iso(span.last, span.zone),
        "timezone": span.zone,
        "what_if": what_if.in_words(),
        "assumed": assumptions(inputs),
        "jobs": jobs,
        "runs": list(map(view, simulated.runs)),
        "mentioned": _mentioned(simulated),
        "warnings": warnings_about(simulated.runs, span.zone, spell),
    }


def assumptions(inputs: PlanInput) -> list[AssumptionView]:
    checks = external_checks(inputs.workflows.values())
    values = {text: inputs.what_if.holds(text, name) for text, name in checks.items()}
    values |= dict.fromkeys(guesses(inputs.workflows.values()), True)
    return [{"term": text, "value": value} for text, value in values.items()]


def _mentioned(simulated: SimulatedRuns) -> dict[str, str]:
    reasons = [run.reason for run in simulated.runs]
    reasons += (task.reason for run in simulated.runs for task in run.tasks.values() if task.reason.values)
    ids = {run_id for reason in reasons for _, _, run_id, _ in reason.mentions}
    runs = filter(None, map(simulated.every_run.get, sorted(ids)))
    return {str(run.id): iso(run.nominal_slot, run.timezone) for run in runs}
