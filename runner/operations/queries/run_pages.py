"""Runs a page at a time, and one run cut down to what a page can hold."""

import json
from collections import Counter
from typing import NamedTuple

from runner.model.errors import NotFoundError
from runner.model.records import Run
from runner.model.states import RunState
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import as_it_stands, present_view
from runner.operations.views import GraphView, RunView
from runner.operations.views.build import node_views
from runner.operations.views.web_types import CappedRunView
from runner.store import reports
from runner.store.reader import Reader

_MOST_TELLING = {"failed": 0, "running": 1}


class RunPage(NamedTuple):
    runs: list[RunView]
    has_more: bool


@redacted
def runs(
    workspace: Workspace, name: str, state: RunState | None, before: int | None, limit: int, *, with_tasks: bool
) -> RunPage:
    with workspace.reading() as store:
        found = reports.runs_before(store, name.removesuffix("/"), state, before, limit + 1) if store else []
        views = [
            present_view(workspace, store, as_it_stands(workspace, run, store), with_tasks=with_tasks)
            for run in found[:limit]
            if store
        ]
    if name and not (found or before):
        known = workspace.name_of(name)  # It may be a task, or a name that is simply wrong.
        if known != name:
            return runs(workspace, known, state, before, limit, with_tasks=with_tasks)
    return RunPage(views, len(found) > limit)


def stored_run(store: Reader | None, run_id: str) -> Run:
    """By its id alone: what a command would take for a name is not found."""
    if store and run_id.isascii() and run_id.isdigit() and len(run_id) < 20 and (run := store.run(int(run_id))):
        return run
    raise NotFoundError(f"no run {run_id}", "it may have been pruned; /api/runs lists the runs")


def existing(workspace: Workspace, run_id: str) -> str:
    with workspace.reading() as store:
        return str(stored_run(store, run_id).id)


def capped(run: RunView, items: int | None, output: int | None) -> CappedRunView:
    counts: dict[str, dict[str, int]] = {}
    cut = []
    for task in run["tasks"]:
        if every := task["items"]:
            counts[task["name"]] = dict(Counter(item["state"] for item in every))
            kept = sorted(range(len(every)), key=lambda index: _MOST_TELLING.get(every[index]["state"], 2))[:items]
            task["items"] = [every[index] for index in sorted(kept)]
        for each in (task, *task["items"]) if output is not None else ():
            if each["output"] is not None and len(text := json.dumps(each["output"], ensure_ascii=False)) > (
                output or 0
            ):
                each["output"] = text[:output]
                cut.append(each["name"])
    return {**run, "item_counts": counts, "cut_outputs": cut}


@redacted
def run_graph(workspace: Workspace, run_id: str) -> GraphView:
    with workspace.reading() as store:
        run = stored_run(store, run_id)
        assert store
        workflow = store.definition(run.definition)
        # A renamed job is not known to the definition that its run began with.
        names = [task.name for task in store.tasks(run.id) if task.item is None] or run.task_names(workflow)
    return {"workflow": run.workflow, "tasks": node_views(workflow, names, {})}
