"""What an edit changes: the plan of the project as it is, against its plan at a git ref."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from runner.engine import LiveRun
from runner.loading import load_project
from runner.model.definitions import Catalog, Job, Workflow
from runner.model.errors import FlowrunError
from runner.model.renames import Renames
from runner.model.text import listed
from runner.operations.plan.git import copy_project, find_commit
from runner.operations.plan.plan import assumptions
from runner.operations.plan.request import PlanRequest, Span, read_span, with_linked
from runner.operations.plan.simulate import PlanInput, simulate, task_seconds
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.plan.warnings import warnings_about
from runner.operations.plan.what_if import WhatIf
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.views import JobChangeView, MoveView, PlanDiffView
from runner.operations.views.build import rule_in_words
from runner.timing import iso

JOB_KEYS = ("overlap", "catchup", "grace", "wait")
WORKFLOW_KEYS = ("timeout", "max_parallel", "variables", "secrets", "params", "pools", "notify")
SPELLINGS = {"if_": "if", "variables": "env"}
UNIMPORTANT_KEYS = ("name", "description", "renamed_from")


class Side(NamedTuple):
    """A job in one of the two plans."""

    workflow: Workflow
    job: Job
    runs: Sequence[LiveRun]


@redacted
def plan_diff(workspace: Workspace, request: PlanRequest, ref: str) -> PlanDiffView:
    settings, catalog, chosen = workspace.settings, workspace.catalog, workspace.chosen()
    commit = find_commit(workspace.root, ref)
    old = _catalog_at(workspace, ref, commit)
    names = {name for workflow in chosen for name in (workflow.name, *workflow.renamed_from)}
    old_chosen = [flow for flow in old.workflows.values() if flow.name in names or _is_chosen(workspace, old, flow)]
    if not (chosen or old_chosen):
        workspace.require_workflows()
    broken = {catalog.broken[problem.file] for problem in workspace.problems() if problem.file in catalog.broken}
    broken |= names.intersection(old.broken.values())
    chosen, old_chosen = ([flow for flow in side if flow.name not in broken] for side in (chosen, old_chosen))

    now, then = with_linked(chosen, catalog.workflows), with_linked(old_chosen, old.workflows)
    span = read_span(request, [*chosen, *old_chosen], settings.timezone)
    what_if = WhatIf(request, [*now.values(), *then.values()])
    inputs = PlanInput(now, chosen, settings.jobs, span, what_if)
    renames = Renames(Renames({}, old_chosen).former_names, chosen, catalog)
    with workspace.reading() as store:
        past = StoredHistory(store, workspace.layout, now, catalog) if store else None
        old_inputs = PlanInput(then, old_chosen, old.settings.jobs, span, what_if)
        seconds, old_seconds = task_seconds(inputs, past), task_seconds(old_inputs, past)
    # Neither starts from the stored state, which only one of them could have made.
    after = _sides(chosen, simulate(inputs, seconds, None).runs)
    before = _sides(old_chosen, simulate(old_inputs, old_seconds, None).runs)
    before = {renames.present_name(name): side for name, side in before.items()}

    compared = [_compare(name, before.get(name), after.get(name), span) for name in sorted(before | after)]
    changes = list(filter(None, compared))
    changed_runs = [run for change in changes if (side := after.get(change["job"])) for run in side.runs]
    return {
        "ref": ref,
        "commit": commit,
        "from": iso(span.first, span.zone),
        "to": iso(span.last, span.zone),
        "timezone": span.zone,
        "what_if": what_if.in_words(),
        "assumed": assumptions(inputs),
        "jobs": changes,
        "unchanged": len(compared) - len(changes),
        "not_compared": sorted(filter(None, broken)),
        "warnings": warnings_about(changed_runs, span.zone),
    }


def _catalog_at(workspace: Workspace, ref: str, commit: str) -> Catalog:
    with tempfile.TemporaryDirectory(prefix="flowrun-diff-") as folder:
        root = copy_project(workspace.root, commit, folder)
        catalog = load_project(root) if os.path.isdir(root) else Catalog(root, workspace.settings, {})
    for problem in catalog.problems:
        if problem.severity == "error" and not catalog.broken[problem.file]:
            file = os.path.relpath(problem.file, root)
            raise FlowrunError(
                f"--diff: at '{ref}', {file} has an error: {problem.message}", "compare with another ref"
            )
    return catalog


def _is_chosen(workspace: Workspace, old: Catalog, workflow: Workflow) -> bool:
    return workspace.covers(os.path.join(workspace.root, os.path.relpath(workflow.file, old.root)))


def _sides(workflows: Sequence[Workflow], runs: Sequence[LiveRun]) -> dict[str, Side]:
    by_job = defaultdict(list)
    for run in runs:
        if run.parent_run is None:  # A child has no slot of its own.
            by_job[run.job].append(run)
    return {job.name: Side(workflow, job, by_job[job.name]) for workflow in workflows for job in workflow.jobs}


def _compare(name: str, before: Side | None, after: Side | None, span: Span) -> JobChangeView | None:
    """None if nothing differs."""
    old, new = (
        {r.nominal_slot: r.state for r in s.runs if r.nominal_slot <= span.last} if s else {} for s in (before, after)
    )
    firsts = [iso(side.runs[0].nominal_slot, span.zone) if side and side.runs else None for side in (before, after)]
    removed = [iso(slot, span.zone) for slot in old if slot not in new]
    added = [iso(slot, span.zone) for slot in new if slot not in old]
    moved = _moves(removed, added)
    paired = {slot for move in moved for slot in move.values()}
    view: JobChangeView = {
        "job": name,
        "change": "changed" if before and after else "added" if after else "removed",
        "renamed_from": before.job.name if before and after and before.job.name != name else None,
        "rule_before": before and _rule(before),
        "rule_after": after and _rule(after),
        "edits": list(_edits(before, after)) if before and after else [],
        "added": [slot for slot in added if slot not in paired],
        "removed": [slot for slot in removed if slot not in paired],
        "moved": moved,
        "outcomes": [
            {"slot": iso(slot, span.zone), "before": old[slot], "after": state}
            for slot, state in new.items()
            if old.get(slot, state) != state
        ],
        "first_before": firsts[0],
        "first_after": firsts[1],
    }
    differs = old != new or firsts[0] != firsts[1] or view["rule_before"] != view["rule_after"]
    return view if differs or view["renamed_from"] or view["edits"] else None


def _moves(removed: Sequence[str], added: Sequence[str]) -> list[MoveView]:
    """Firings have moved where as many came as went: in the whole plan, or else in a day."""
    days: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, slots in enumerate((removed, added)):
        for slot in slots:
            days["" if len(removed) == len(added) else slot[:10]][side].append(slot)
    pairs = (pair for gone, come in days.values() if len(gone) == len(come) for pair in zip(gone, come, strict=True))
    return [{"before": before, "after": after} for before, after in pairs]


def _rule(side: Side) -> str:
    job = side.job
    if not side.workflow.enabled:
        return "disabled"
    words = rule_in_words(side.workflow, job, job.schedule)
    return f"{words} ({job.timezone})" if (job.rule or job.trigger) and job.timezone not in words else words


def _edits(before: Side, after: Side) -> Iterator[str]:
    keys = _differing(before.job, after.job, JOB_KEYS) + _differing(before.workflow, after.workflow, WORKFLOW_KEYS)
    if keys:
        yield f"changed {', '.join(keys)}"
    old, new = set(before.job.tasks), set(after.job.tasks)
    for verb, names in (("added", sorted(new - old)), ("removed", sorted(old - new))):
        if names:
            yield f"{verb} {'task' if len(names) == 1 else 'tasks'} {listed(names, 8)}"
    by_keys = defaultdict(list)
    for name in filter(old.__contains__, after.job.tasks):
        task = after.workflow.tasks[name]
        important = [key for key in task._fields if key not in UNIMPORTANT_KEYS]
        if keys := _differing(before.workflow.tasks[name], task, important):
            by_keys[", ".join(keys)].append(name)
    yield from (f"changed {keys} of {listed(names, 8)}" for keys, names in by_keys.items())


def _differing(before: object, after: object, keys: Sequence[str]) -> list[str]:
    """Only their names: a value may be a secret, and this is meant to be pasted."""
    return [SPELLINGS.get(key, key) for key in keys if _plain(getattr(before, key)) != _plain(getattr(after, key))]


def _plain(value: Any) -> Any:
    """The cache gives lists for tuples."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
