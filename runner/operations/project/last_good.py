"""What a scheduler runs: the project's files as they are, or as they last were without errors."""

import os
from collections.abc import Iterator, Mapping
from copy import copy

from runner.loading.discovery import SETTINGS_FILE
from runner.model.codec import encode
from runner.model.definitions import Catalog, Settings, Workflow
from runner.model.errors import Problem
from runner.model.text import listed
from runner.operations.project import last_good_settings
from runner.operations.project.workspace import Workspace
from runner.store.reader import Reader
from runner.store.writer import Store


def in_force(workspace: Workspace, store: Reader | None) -> tuple[dict[str, Workflow], list[str]]:
    """The workflows by name, and which of them are last good versions."""
    catalog = workspace.catalog
    # Without its settings a workflow may be in the wrong zone, so then no file counts as good.
    all_broken = _has_broken_settings(catalog)
    workflows = {} if all_broken else dict(catalog.workflows)
    kept: list[str] = []
    if store is None or not catalog.broken:
        return workflows, kept
    present = {workflow.file for workflow in catalog.workflows.values()} if all_broken else set()
    by_name = {name: file for file, name in catalog.broken.items()}
    for file, digest in store.last_good().items():
        path = os.path.join(catalog.root, file)
        if _is_broken(path, catalog) or path in present:
            place: str | None = path
        elif not os.path.lexists(path):  # It may have been moved while broken.
            place = by_name.get(store.definition(digest).name)
        else:
            continue
        if place and (workflow := store.definition(digest)).name not in workflows:
            workflows[workflow.name] = workflow._replace(file=place)
            kept.append(workflow.name)
    workspace.secrets.keep(workflows[name] for name in kept)
    return workflows, kept


def settings_in_force(workspace: Workspace) -> Settings | None:
    """The settings if they are good, which are then remembered; else the last that were, if any."""
    if _has_broken_settings(workspace.catalog):
        return last_good_settings.recall(workspace.state_dir)
    if last_good_settings.is_blank(workspace.root):
        return last_good_settings.recall(workspace.state_dir) or workspace.catalog.settings
    last_good_settings.remember(workspace.root, workspace.state_dir, workspace.catalog.settings)
    return workspace.catalog.settings


def with_last_good(workspace: Workspace) -> Workspace:
    """The project as a scheduler sees it, for the answers that tell what will happen."""
    if not workspace.catalog.broken:
        return workspace
    with workspace.reading() as store:
        workflows, _ = in_force(workspace, store)
    scheduled = copy(workspace)
    scheduled.catalog = workspace.catalog._replace(workflows={**workspace.catalog.workflows, **workflows})
    return scheduled


def _has_broken_settings(catalog: Catalog) -> bool:
    return _is_broken(os.path.join(catalog.root, SETTINGS_FILE), catalog)


def _is_broken(path: str, catalog: Catalog) -> bool:
    """Itself, or a folder that it lies in."""
    return path in catalog.broken or (len(path) > len(catalog.root) and _is_broken(os.path.dirname(path), catalog))


class ProjectVersions:
    """Follows the project from one load to the next, so that each change and each problem is reported once."""

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace, self._store = workspace, store
        self.workflows: Mapping[str, Workflow] = {}
        self.scheduled: list[Workflow] = []
        # The last good ones. Pruning by the defaults could delete what broken ones would keep.
        self.settings: Settings | None = None
        self._is_first = True
        self._kept: set[str] = set()
        self._problems: set[tuple[str, str]] = set()

    def take(self) -> tuple[list[Problem], list[str]]:
        """Switch to the workspace's catalog. Returns the new problems, and messages about what changed."""
        workspace, before = self._workspace, self.workflows
        workflows, kept = in_force(workspace, self._store)
        # An unchanged workflow keeps its object, so that the engine does not reload it.
        workflows = {
            name: before[name] if _is_same(before.get(name), flow) else flow for name, flow in workflows.items()
        }
        start = len(workspace.root) + 1
        self._store.keep_last_good({flow.file[start:]: flow for flow in workflows.values()})
        # A file that is being written is not broken, and the scheduler warns of it only if that lasts.
        waiting = workspace.snapshot.waiting
        problems = [problem for problem in workspace.problems() if problem.file not in waiting]
        kept = [name for name in kept if name in self._kept or workflows[name].file not in waiting]
        new = [problem for problem in problems if (problem.file, problem.message) not in self._problems]
        news = [] if self._is_first else list(_differences(before, workflows))
        if newly_kept := [name for name in kept if name not in self._kept]:
            news.append(f"continuing with the last good version of {listed(newly_kept)}")
        if fixed := sorted(name for name in self._kept - set(kept) if workflows.get(name) is before.get(name)):
            news.append(f"fixed {listed(fixed)}")
        self.workflows, self._kept, self._is_first = workflows, set(kept), False
        self.settings = settings_in_force(workspace)
        self._problems = {(problem.file, problem.message) for problem in problems}
        self.scheduled = [workflow for workflow in workflows.values() if workspace.covers(workflow.file)]
        return new, news


def _differences(before: Mapping[str, Workflow], after: Mapping[str, Workflow]) -> Iterator[str]:
    for verb, names in (
        ("added", [name for name in after if name not in before]),
        ("reloaded", [name for name in after if name in before and before[name] is not after[name]]),
        ("removed", [name for name in before if name not in after]),
    ):
        if names:
            yield f"{verb} {listed(names)}"


def _is_same(old: Workflow | None, new: Workflow) -> bool:
    # One that comes from the cache or the store has lists where a fresh one may have tuples.
    return old is not None and (old == new or encode(old) == encode(new))
