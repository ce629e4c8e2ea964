"""A project that stays loaded and follows its edits, so that no request has to read the files."""

import os
import time
from collections.abc import Callable, Sequence
from copy import copy

from runner.model.definitions import Catalog, Task, Workflow
from runner.model.errors import InvalidProjectError, NotFoundError
from runner.model.text import nearest
from runner.operations.project.last_good import with_last_good
from runner.operations.project.workspace import Workspace
from runner.operations.queries.status import STALL_TIMEOUT, acting_scheduler
from runner.operations.views.web_types import RevisionView
from runner.scheduler.liveness.base import SchedulerInfo
from runner.scheduler.reload.reloader import Reloader


class NamedWorkspace(Workspace):
    """Knows workflows by name alone, so that nothing in a request is ever taken for a path."""

    _only: Sequence[Workflow] | None = None

    def workflow(self, target: str) -> Workflow:
        catalog, name = self.catalog, target.removesuffix("/")
        if found := catalog.workflows.get(name):
            return found
        if name and (problems := [each for each in catalog.problems if catalog.broken.get(each.file) == name]):
            raise InvalidProjectError(problems)
        raise NotFoundError(f"no workflow '{target}'", nearest(name, list(catalog.workflows), "workflow"))

    def workflow_or_blank(self, name: str) -> Workflow:
        """One without tasks represents a file that has never been valid."""
        try:
            return self.workflow(name)
        except InvalidProjectError as error:
            return Workflow(name, error.problems[0].file, {}, ())

    def locate(self, target: str) -> tuple[Workflow, Task | None]:
        name, _, task = target.partition("/")
        workflow = self.workflow(name)
        if task and task not in workflow.tasks:
            raise NotFoundError(f"'{name}' has no task '{task}'", nearest(task, list(workflow.tasks), "task"))
        return workflow, workflow.tasks.get(task)

    def chosen(self) -> list[Workflow]:
        return super().chosen() if self._only is None else list(self._only)

    def narrowed(self, workflows: Sequence[Workflow]) -> "NamedWorkspace":
        narrow = copy(self)
        narrow._only = workflows
        return narrow

    def relative(self, file: str) -> str:
        return file.removeprefix(self.root + os.sep)


class FollowedProject:
    def __init__(self, path: str | None, state: str, warn: Callable[[str], None]) -> None:
        self._loader = NamedWorkspace(path, state)
        self._take(self._loader.load())
        self._reloader = Reloader(self._loader.snapshot, self._loader.load, self._take, warn)

    def close(self) -> None:
        self._reloader.close()

    def _take(self, catalog: Catalog) -> None:
        """A request keeps the workspace that it began with."""
        written = copy(self._loader)
        written.catalog = catalog
        self.written = written
        self._version = os.urandom(4).hex()

    def in_force(self) -> NamedWorkspace:
        """With the last good version of each broken file."""
        workspace = with_last_good(self.written)
        assert isinstance(workspace, NamedWorkspace)
        return workspace

    def revision(self) -> RevisionView:
        version, workspace, now = self._version, self.written, time.time()
        with workspace.reading() as store:
            stored = store.counters().revision if store else 0
            running = is_running(acting_scheduler(workspace, store, now), now)
        return {"revision": f"{stored}.{version}.{running:d}", "files": version, "scheduler": running, "now": now}


def is_running(info: SchedulerInfo | None, now: float) -> bool:
    return info is not None and not (info.alive and now - info.heartbeat > STALL_TIMEOUT)
