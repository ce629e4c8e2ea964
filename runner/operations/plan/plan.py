"""The dry run."""

from collections.abc import Mapping

from runner.model.definitions import Workflow
from runner.operations.plan.mentions import lookalikes, mentioned_ids
from runner.operations.plan.request import PlanRequest, read_span, with_linked
from runner.operations.plan.simulate import PlanInput, SimulatedRuns, simulate, task_seconds
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.plan.warnings import warnings_about
from runner.operations.plan.what_if import WhatIf, external_checks, guesses
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.views import AssumptionView, PlannedJobView, PlanView
from runner.operations.views.build import job_view, node_views, run_view
from runner.timing import iso


@redacted
def plan(workspace: Workspace, request: PlanRequest, *, with_tasks: bool) -> PlanView:
    workspace = with_last_good(workspace)
    workspace.require_workflows()
    settings, chosen = workspace.settings, workspace.chosen()
    workflows = with_linked(chosen, workspace.catalog.workflows)
    what_if = WhatIf(request, list(workflows.values()))
    with workspace.reading() as store:
        past = StoredHistory(store, workspace.layout, workflows, workspace.catalog) if store else None
        span = read_span(request, chosen, settings.timezone)  # "now" must not be older than what has been read
        scene = PlanInput(workflows, chosen, settings.jobs, span, what_if)
        seconds = task_seconds(scene, past)
        if past and past.latest_moment() >= span.first + 1:
            past = None
        jobs: list[PlannedJobView] = [
            {
                **job_view(workflow, job, span.first, past.job_state(job.name) if past else None),
                "overlap": job.overlap,
                "max_parallel": workflow.max_parallel,
                "tasks": node_views(workflow, job.tasks, seconds[workflow.name]),
            }
            for workflow in chosen
            for job in workflow.jobs
        ]
        rehearsal = simulate(scene, seconds, past)
    warnings = warnings_about(rehearsal.runs, span.zone)
    return {
        "from": iso(span.first, span.zone),
        "to": iso(span.last, span.zone),
        "timezone": span.zone,
        "what_if": what_if.in_words(),
        "assumed": assumptions(scene),
        "jobs": jobs,
        "runs": [run_view(run, run.all_tasks() if with_tasks else (), (), run.workflow_def) for run in rehearsal.runs],
        "mentioned": _mentioned(rehearsal, workflows, warnings),
        "warnings": warnings,
    }


def assumptions(scene: PlanInput) -> list[AssumptionView]:
    terms = external_checks(scene.workflows.values())
    values = {term: scene.what_if.holds(term, name) for term, name in terms.items()}
    values |= dict.fromkeys(guesses(scene.workflows.values()), True)
    return [{"term": term, "value": value} for term, value in values.items()]


def _mentioned(rehearsal: SimulatedRuns, workflows: Mapping[str, Workflow], warnings: list[str]) -> dict[str, str]:
    reasons = {run.reason for run in rehearsal.runs}
    reasons.update(task.reason for run in rehearsal.runs for task in run.tasks.values())
    ids = mentioned_ids(
        [*reasons, *warnings], lookalikes(list({run.job for run in rehearsal.runs})), lookalikes(workflows)
    )
    runs = filter(None, map(rehearsal.every_run.get, sorted(ids)))
    return {str(run.id): iso(run.nominal_slot, run.timezone) for run in runs}
