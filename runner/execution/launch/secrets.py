"""Look up the values of a project's declared secrets and credentials, in the environment and in env files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from runner.actions import JOIN, action_of
from runner.conditions import parse_template
from runner.execution.launch.environment import OWN_CREDENTIALS, Scope, beside, environment, levels
from runner.model.definitions import FileSecrets, Task, Variables, Workflow
from runner.model.launch import LaunchRefused
from runner.model.notify_urls import split_urls
from runner.secrets.names import MIN_LENGTH


class SecretValues:
    """As they were when it was made."""

    def __init__(self, root: str, workflows: Iterable[Workflow], files: Mapping[str, FileSecrets]) -> None:
        self.labels = dict.fromkeys(_own_credentials(), "flowrun's own token or database password")  # by value
        self.names: dict[str, str] = {}  # each variable with the first file that declares it
        self._root = root
        self._env_files: dict[str, int | None] = {}  # with the time of their last change
        self._seen: set[str] = set()
        for file, found in files.items():
            self.names = dict.fromkeys(found.names, file) | self.names
        for workflow in workflows:
            for task in _holders(workflow):
                self._add(workflow, task)
        for file, found in files.items():  # A file with an error has no definition, and what it declares still counts.
            if found.names:
                variables = [Variables(found.env_files)] if found.env_files else []
                self._add(Workflow("", file, {}, (), variables=variables, secrets=found.names), None)
        for name, file in self.names.items():  # A task that sets another value can still find ours.
            self._label([os.environ.get(name, "")], f"the secret {name}", file)

    def is_outdated(self) -> bool:
        return any(_changed_at(path) != stamp for path, stamp in self._env_files.items())

    def _add(self, workflow: Workflow, task: Task | None) -> None:
        names, holder = (*workflow.secrets, *(task.secrets if task else ())), task or workflow
        action = action_of(task) if task else JOIN
        written = [task.get(key) for key in action.keys] if task and action.credentials else None
        # Thousands of workflows may have no more than what they inherit from the project.
        key = repr((beside(workflow, ""), levels(workflow, task), names, holder.notify, written))
        if key in self._seen:
            return
        self._seen.add(key)
        for path in (beside(workflow, name) for level in levels(workflow, task) for name in level.files):
            if path not in self._env_files:
                self._env_files[path] = _changed_at(path)
        scope = environment(workflow, task)
        for name in names:
            self._label([scope.get(name, "")], f"the secret {name}", self.names.setdefault(name, workflow.file))
        for template in holder.notify.to if holder.notify else ():
            self._label(_in_address(_known_start(template, scope)), "a notify URL", workflow.file)
        if task and action.credentials:
            for what, values in action.credentials(task, scope):
                self._label(values, what, workflow.file)

    def _label(self, values: Iterable[str], what: str, file: str) -> None:
        for value in filter(None, values):
            self.labels.setdefault(value, f"{what} of {file.removeprefix(self._root + os.sep)}")


def _own_credentials() -> Iterator[str]:
    """No task inherits them, but one can come upon them, as in our process's environment."""
    for name in OWN_CREDENTIALS:
        if value := os.environ.get(name):
            yield value
            if "://" in value:
                from runner.secrets.credentials import in_database_url

                yield from in_database_url(value)


def _holders(workflow: Workflow) -> Iterator[Task | None]:
    if workflow.secrets or workflow.notify:
        yield None
    for task in workflow.tasks.values():
        if task.secrets or task.notify or action_of(task).credentials or (workflow.secrets and task.env_file):
            yield task


def _in_address(address: str) -> Iterator[str]:
    from runner.secrets.credentials import in_url

    for url in split_urls(address):
        if len(url.partition("://")[2]) >= MIN_LENGTH:
            yield from (url, *in_url(url))


def _known_start(template: str, scope: Scope) -> str:
    """Up to the first value that only a run has."""
    text = ""
    with suppress(LaunchRefused):
        for part in parse_template(template).parts:
            text += part if isinstance(part, str) else scope.part(part, "notify")
    return text


def _changed_at(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except (OSError, ValueError):
        return None
