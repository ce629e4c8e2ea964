"""A project and its state, as a command finds them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any

from runner.loading import find_project, load_project, load_settings
from runner.loading.discovery import absolute
from runner.loading.snapshot import Snapshot
from runner.model.definitions import Catalog, Job, Settings, Task, Workflow
from runner.model.errors import FlowrunError, InvalidProjectError, NotFoundError, Problem
from runner.model.state_paths import LEASE, Layout
from runner.model.text import nearest
from runner.operations.project import last_good_settings
from runner.operations.project.secrets import ProjectSecrets
from runner.operations.project.state_folder import check_owner, default_state
from runner.store.connect import open_reader
from runner.store.reader import Reader

SUFFIXES = (".yaml", ".yml")


class Workspace:
    _is_open: Callable[[str], bool] | None = None  # true of a file that must not be read now

    def __init__(
        self, path: str | None = None, state: str | None = None, made: Mapping[str, Mapping[str, Any]] = {}
    ) -> None:
        self.root = find_project(path)
        self._path, self._made = path, made
        self.given_state = state or os.environ.get("FLOWRUN_STATE")
        self.snapshot = Snapshot(self.root, self._is_open)
        self.secrets = ProjectSecrets(lambda: self.is_project() and self.catalog)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root)

    @cached_property
    def catalog(self) -> Catalog:
        return self.load()

    def load(self) -> Catalog:
        """The files as the snapshot has them."""
        return self._redacted(load_project(self.root, also=self._named_files, made=self._made, snapshot=self.snapshot))

    def _redacted(self, catalog: Catalog) -> Catalog:
        """A problem may quote a value that only the environment shows to be a secret."""
        self.secrets.follow(catalog)
        if not catalog.problems:
            return catalog
        return catalog._replace(problems=self.secrets.redactor().hide(catalog.problems))

    @cached_property
    def _named_files(self) -> list[str]:
        """Cached, since the file may be absent for a moment at a reload."""
        return [absolute(self._path)] if self._path and os.path.isfile(self._path) else []

    @cached_property
    def state_dir(self) -> str:
        if self.given_state:
            return os.path.abspath(os.path.expanduser(self.given_state))
        try:
            state, is_sure = self.settings.state, not last_good_settings.is_blank(self.root)
        except InvalidProjectError:  # A typo need not hide the history, and must not start a new one.
            state, is_sure = self.catalog.settings.state, False
        return state or (None if is_sure else last_good_settings.recall_state(self.root)) or default_state(self.root)

    @cached_property
    def layout(self) -> Layout:
        url = os.environ.get("FLOWRUN_DATABASE")
        if url:
            return Layout(self.state_dir, url, _lease(), self.root, self.secrets)
        return Layout(self.state_dir, secrets=self.secrets)

    @contextmanager
    def reading(self) -> Iterator[Reader | None]:
        """One consistent view of the store, or None if nothing has been stored."""
        check_owner(self.layout)
        reader = open_reader(self.layout)
        if reader is None:
            yield None
            return
        with closing(reader), reader.database.reading():
            yield reader

    def typed_zone(self) -> str:
        """For a time typed without an offset: the zone of the rules if they share one, else the project's."""
        zones = {job.timezone for workflow in self.chosen() for job in workflow.jobs if job.rule or job.trigger}
        return zones.pop() if len(zones) == 1 else self.catalog.settings.timezone

    def problems(self) -> list[Problem]:
        """Those of the files at or under the path that was given, and of the settings."""
        broken = self.catalog.broken
        return [p for p in self.catalog.problems if self.covers(p.file) or broken.get(p.file) == ""]

    def chosen(self) -> list[Workflow]:
        """The workflows at or under the path that was given."""
        return [workflow for workflow in self.catalog.workflows.values() if self.covers(workflow.file)]

    def is_project(self) -> bool:
        """False if the project defaulted to the current folder and that has no YAML file: it is then not searched."""
        if self._path or self.root != find_project(os.curdir) or os.path.basename(self.root) == "workflows":
            return True
        return any(name.endswith(SUFFIXES) and not name.startswith(".") for name in os.listdir(self.root))

    def require_settings(self) -> Settings:
        """Raises if they are broken, since workflows that were loaded without them may be in the wrong zone."""
        return self.settings

    def require_workflows(self) -> None:
        if self.chosen():
            return
        if any(problem.severity == "error" for problem in self.problems()):
            raise InvalidProjectError(self.problems())
        raise FlowrunError(f"no workflow files in {self._path or self.root}", "`flowrun init` writes a starter project")

    def workflow(self, target: str) -> Workflow:
        """By its name or its file."""
        catalog = self.catalog
        if found := catalog.workflows.get(target.removesuffix("/")):
            return found
        files = {file for file, name in catalog.broken.items() if name == target}
        if os.path.isfile(target):
            if self._path != target:
                catalog = self._redacted(load_project(self.root, also=[target], made=self._made))
            for workflow in catalog.workflows.values():
                if os.path.exists(workflow.file) and os.path.samefile(workflow.file, target):
                    return workflow
            files = {file for file in catalog.broken if os.path.exists(file) and os.path.samefile(file, target)}
        if files:
            raise InvalidProjectError([problem for problem in catalog.problems if problem.file in files])
        names = list(catalog.workflows)
        hint = nearest(target, names, "workflow") if names else "`flowrun init` writes a starter project"
        raise NotFoundError(f"no workflow '{target}' in {self.root}", hint)

    def locate(self, target: str) -> tuple[Workflow, Task | None]:
        """What a file, a workflow's name or `workflow/task` refers to."""
        name, _, task = target.partition("/")
        if not task or os.path.isfile(target) or (name not in self.catalog.workflows and target.endswith(SUFFIXES)):
            return self.workflow(target), None
        workflow = self.workflow(name)
        if task not in workflow.tasks:
            raise NotFoundError(f"'{name}' has no task '{task}'", nearest(task, list(workflow.tasks), "task"))
        return workflow, workflow.tasks[task]

    def jobs(self, target: str) -> tuple[Workflow, Sequence[Job]]:
        """All of a workflow's jobs, or the one that a task belongs to."""
        workflow, task = self.locate(target)
        return workflow, [workflow.job_of(task.name)] if task else workflow.jobs

    def name_of(self, target: str) -> str:
        """The name under which the runs of a file, a workflow or a task are kept."""
        workflow, task = self.locate(target)
        return workflow.job_of(task.name).name if task else workflow.name

    def covers(self, file: str) -> bool:
        return self._scope is None or (file + os.sep).startswith(self._scope)

    @cached_property
    def _scope(self) -> str | None:
        """Built from the root as typed, so that it still matches after a link above the project is changed."""
        if self._path is None or os.path.samefile(self._path, self.root):
            return None
        folder, name = os.path.split(os.path.abspath(self._path))
        inside = os.path.relpath(os.path.realpath(folder), os.path.realpath(self.root))
        return os.path.normpath(os.path.join(self.root, inside, name)) + os.sep


def _lease() -> float:
    text = os.environ.get("FLOWRUN_LEASE") or str(LEASE)
    with suppress(ValueError):
        if 1 <= (seconds := float(text.removesuffix("s"))) <= 3600:
            return seconds
    raise FlowrunError(f"$FLOWRUN_LEASE is {text!r}", f"give seconds from 1 to 3600; the default is {LEASE:.0f}")
