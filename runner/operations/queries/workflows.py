"""One workflow: its definition, its file, its problems and its grid of tasks by runs."""

from collections.abc import Iterable
from itertools import islice

from runner.loading.discovery import read_file
from runner.loading.yaml_tree.private_text import private_spans
from runner.loading.yaml_tree.source import split_lines
from runner.model.definitions import Param, Workflow
from runner.model.errors import NotFoundError, Problem
from runner.model.states import TASK_UNFINISHED
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.project.last_good import in_force
from runner.operations.project.redaction import redacted
from runner.operations.queries.jobs import brief_run, listed_job
from runner.operations.queries.live_project import NamedWorkspace
from runner.operations.queries.remote_tasks import unclaimed
from runner.operations.queries.runs import as_it_stands
from runner.operations.views.build import node_views
from runner.operations.views.web_types import (
    CellView,
    GridView,
    ParamView,
    ProblemsView,
    ProblemView,
    SourceView,
    WorkflowView,
)
from runner.secrets.redactor import merged, replace
from runner.store import reports

MAX_PROBLEMS = 500
MAX_CHARACTERS = 2**20


@redacted
def problems(written: NamedWorkspace) -> ProblemsView:
    with written.reading() as store:
        _, kept = in_force(written, store)
    return {"problems": _problem_views(written, written.problems()), "last_good": kept}


def _problem_views(workspace: NamedWorkspace, found: Iterable[Problem]) -> list[ProblemView]:
    names = {**workspace.catalog.broken, **{each.file: name for name, each in workspace.catalog.workflows.items()}}
    return [
        {
            "severity": problem.severity,
            "file": workspace.relative(problem.file),
            "line": problem.line,
            "column": problem.column,
            "message": problem.message,
            "hint": problem.hint,
            "workflow": names.get(problem.file) or None,
        }
        for problem in sorted(found, key=lambda problem: problem.severity != "error")[:MAX_PROBLEMS]
    ]


@redacted
def workflow_view(workspace: NamedWorkspace, name: str) -> WorkflowView:
    workflow, catalog = workspace.workflow_or_blank(name), workspace.catalog
    with workspace.reading() as store:
        jobs = [listed_job(workspace, store, workflow, job) for job in workflow.jobs]
        usual = StoredHistory(store, workspace.layout, {name: workflow}).usual_seconds(workflow) if store else {}
    return {
        "name": workflow.name,
        "description": workflow.description,
        "file": workspace.relative(workflow.file),
        "tags": list(workflow.tags),
        "enabled": workflow.enabled,
        "timezone": workflow.timezone,
        "last_good": workflow.file in catalog.broken and bool(workflow.tasks),
        "problems": _problem_views(workspace, (each for each in catalog.problems if each.file == workflow.file)),
        "needs_all": workflow.has_unrelated_jobs(),
        "scheduled": [job.name for job in workflow.jobs if job.rule],
        "jobs": jobs,
        "tasks": node_views(workflow, workflow.tasks, usual),
        "params": [_param_view(*each) for each in workflow.params.items()],
    }


def _param_view(name: str, param: Param) -> ParamView:
    return {
        "name": name,
        "type": param.type,
        "default": param.default,
        "required": param.required,
        "enum": list(param.enum),
        "pattern": param.pattern,
        "minimum": param.minimum,
        "maximum": param.maximum,
        "description": param.description,
    }


def source(workspace: NamedWorkspace, name: str) -> SourceView:
    """Its file, without notify URLs, credentials, `env` values and secrets."""
    file = workspace.workflow_or_blank(name).file
    try:
        whole = "\n".join(split_lines(read_file(file)))
    except OSError as error:
        raise NotFoundError(f"cannot read {workspace.relative(file)}: {error.strerror}") from None
    # A little more than is shown, so that the cut falls inside no secret.
    text = whole[: 2 * MAX_CHARACTERS]
    spans = [*private_spans(text), *workspace.secrets.redactor().find_shown(text, kind="written")]
    shown = replace(text, merged(spans))
    truncated = len(shown) > MAX_CHARACTERS or len(text) < len(whole)
    return {"file": workspace.relative(file), "text": shown[:MAX_CHARACTERS], "truncated": truncated}


@redacted
def grid(workspace: NamedWorkspace, workflow: Workflow, limit: int, before: int | None, tasks: slice) -> GridView:
    names = list(islice(workflow.tasks, tasks.start, tasks.stop))
    with workspace.reading() as store:
        found = store.runs(workflow.name, limit + 1, before=before) if store else []
        runs = [as_it_stands(workspace, run, store) for run in reversed(found[:limit])]
        rows: dict[str, list[CellView | None]] = {name: [None] * len(runs) for name in names}
        queued = unclaimed(store)
        for column, run in enumerate(runs):
            for name, state, seconds in reports.task_cells(store, run.id, names) if store else ():
                state = "waiting" if (run.id, name) in queued else state
                rows[name][column] = {
                    "state": "cancelled" if run.state == "cancelled" and state in TASK_UNFINISHED else state,
                    "seconds": seconds and round(max(seconds, 0), 3),
                }
    return {
        "runs": list(map(brief_run, runs)),
        "rows": [{"task": name, "cells": cells} for name, cells in rows.items()],
        "task_total": len(workflow.tasks),
        "older": len(found) > limit,
    }
