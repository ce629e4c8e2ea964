"""Build the environment of a task or a probe, level by level, and fill in templates that read it."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, cast

from runner.execution.refusal import LaunchRefused
from runner.model.definitions import Task, Variables, Workflow
from runner.model.values import render
from runner.statements import EvaluationError, Expression, Facts, as_text

OWN_CREDENTIALS = ("FLOWRUN_TOKEN", "FLOWRUN_DATABASE")
_ABOUT_A_TASK = (
    "WORKFLOW", "TASK", "RUN_ID", "ATTEMPT", "SLOT", "DATE", "PREVIOUS_SLOT", "LAST_SUCCESS", "ITEM", "RUN_DIR",
)  # fmt: skip
_NOT_INHERITED = (*OWN_CREDENTIALS, *(f"FLOWRUN_{name}" for name in _ABOUT_A_TASK))


def withheld() -> dict[str, str | None]:
    """Our credentials, and what an outer flowrun said about its own task."""
    return {name: None for name in _NOT_INHERITED if name in os.environ}


class Scope(Mapping[str, str]):
    """An environment, kept as changes to this process's, and the facts that templates read beside it."""

    __slots__ = ("_facts", "changes")

    def __init__(self, changes: dict[str, str | None], facts: Facts | None) -> None:
        self.changes = changes  # None takes a variable out
        self._facts = facts

    def __getitem__(self, name: str) -> str:
        value = self.changes[name] if name in self.changes else os.environ[name]
        if value is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name, value in {**os.environ, **self.changes}.items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def add_levels(self, workflow: Workflow, task: Task | None, *, need_files: bool, need_values: bool) -> None:
        """What is not needed, and cannot be had, is left as the level below has it."""
        for files, values in levels(workflow, task):
            for name in files:
                from runner.execution.env_files import read_env_file

                try:
                    self.changes.update(read_env_file(beside(workflow, name), self))
                except LaunchRefused:
                    if need_files:
                        raise
            level = {}
            for name, value in values.items():
                try:
                    level[name] = self.text(value, f"env {name}") if "${{" in value else value
                except LaunchRefused:
                    if need_values:
                        raise
            self.changes.update(level)

    def fill(self, value: Any, place: str) -> Any:
        try:
            return render(value, cast(Facts, _TemplateFacts(self, self._facts)))
        except EvaluationError as error:
            raise LaunchRefused(f"cannot fill in {place}: {error.message}") from None

    def text(self, template: str, place: str) -> str:
        return as_text(self.fill(template, place)) if "${{" in template else template

    def part(self, expression: Expression, place: str) -> str:
        return self.text("${{ " + expression.text + " }}", place)


class _TemplateFacts:
    """A template asks for nothing but values."""

    def __init__(self, env: Mapping[str, str], facts: Facts | None) -> None:
        self._env, self._facts = env, facts

    def value(self, root: str, key: str | None) -> Any:
        if root == "env" and key is not None:
            return self._env.get(key, "")
        if self._facts is None:
            raise LookupError(f"{root} has no value before a run has been made")
        return self._facts.value(root, key)


def levels(workflow: Workflow, task: Task | None) -> list[Variables]:
    own = [Variables(task.env_file, task.env)] if task and (task.env or task.env_file) else []
    return [*workflow.variables, *own]


def beside(workflow: Workflow, path: str) -> str:
    folder = workflow.file.rpartition("/")[0] or "/"
    return os.path.join(folder, os.path.expanduser(path)) if path else folder


def environment(workflow: Workflow, task: Task | None) -> Scope:
    """What `env.NAME` reads in statements and notify URLs. Never raises."""
    scope = Scope(withheld(), None)
    scope.add_levels(workflow, task, need_files=False, need_values=False)
    return scope
