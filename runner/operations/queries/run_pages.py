"""One run for the web page: found by its id alone, and cut down to what a page can hold."""

import json
from collections import Counter

from runner.model.errors import Command, NotFoundError, Text
from runner.model.records import Run
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import is_run_id
from runner.operations.views import GraphView, RunView
from runner.operations.views.build import node_views
from runner.operations.views.web_types import CappedRunView
from runner.store.reader import Reader

_KEPT_FIRST = {"failed": 0, "running": 1}


def stored_run(store: Reader | None, run_id: str) -> Run:
    """By its id alone: what a command would take for a name is not found."""
    if store and is_run_id(run_id) and (run := store.run(int(run_id))):
        return run
    raise NotFoundError(f"no run {run_id}", Text("it may have been pruned; ", Command("history"), " lists the runs"))


def existing(workspace: Workspace, run_id: str) -> str:
    with workspace.reading() as store:
        return str(stored_run(store, run_id).id)


def capped(run: RunView, items: int | None, output: int | None) -> CappedRunView:
    counts: dict[str, dict[str, int]] = {}
    cut = []
    for task in run["tasks"]:
        if every := task["items"]:
            counts[task["name"]] = dict(Counter(item["state"] for item in every))
            kept = sorted(range(len(every)), key=lambda index: _KEPT_FIRST.get(every[index]["state"], 2))[:items]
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
