"""Build the environment of a task or a probe, level by level, and fill in templates that read it."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

from runner.conditions import EvaluationError, Expression, Facts, as_text
from runner.model.definitions import Task, Variables, Workflow
from runner.model.launch import LaunchRefused
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.model.templates import render
from runner.timing import iso

OWN_CREDENTIALS = ("FLOWRUN_TOKEN", "FLOWRUN_DATABASE")
_ABOUT_A_TASK = (
    "WORKFLOW", "TASK", "RUN_ID", "ATTEMPT", "SLOT", "DATE", "PREVIOUS_SLOT", "LAST_SUCCESS", "ITEM", "RUN_DIR",
)  # fmt: skip
_OF_A_RUN = frozenset(f"FLOWRUN_{name}" for name in _ABOUT_A_TASK)
_NOT_INHERITED = (*OWN_CREDENTIALS, *_OF_A_RUN)


def withheld() -> dict[str, str | None]:
    """Our credentials, and what an outer flowrun said about its own task."""
    return {name: None for name in _NOT_INHERITED if name in os.environ}


class Scope(Mapping[str, str]):
    """An environment, kept as changes to this process's, and the facts that templates read beside it."""

    __slots__ = ("_facts", "_unavailable", "_unknown", "changes")

    def __init__(self, changes: dict[str, str | None], facts: Facts | None, unavailable: Collection[str] = ()) -> None:
        self.changes = changes  # None takes a variable out
        self._facts = facts
        self._unavailable = unavailable  # the kinds of facts that templates may not read
        self._unknown: Collection[str] = ()

    def __getitem__(self, name: str) -> str:
        value = self.changes[name] if name in self.changes else os.environ[name]
        if value is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name, value in {**os.environ, **self.changes}.items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def add_levels(
        self, workflow: Workflow, task: Task | None, given: Mapping[str, str], *, need_files: bool, need_values: bool
    ) -> None:
        """`given` are the parameters and the run's variables, which every level can read and none can change.

        A file or value that is neither needed nor available is skipped.
        """
        self.changes.update(given)
        if not need_values:
            self._unknown = _OF_A_RUN.union(workflow.params).difference(given)
        for files, values in levels(workflow, task):
            for name in files:
                from runner.execution.launch.env_files import read_env_file

                try:
                    self.changes.update(read_env_file(beside(workflow, name), self, need_values=need_values), **given)
                except LaunchRefused:
                    if need_files:
                        raise
            for name, value in values.items():
                try:
                    if name not in given:
                        self.changes[name] = self.text(value, f"env {name}") if "${{" in value else value
                except LaunchRefused:
                    if need_values:
                        raise
        self._unknown = ()

    def value(self, root: str, key: str | None) -> Any:
        """The one method of `Facts` that a template uses."""
        if root == "env" and key is not None:
            if key in self._unknown:
                raise LookupError(f"{key} has no value yet")
            return self.get(key, "")
        if self._facts is None:
            raise LookupError(f"{root} has no value before a run has been made")
        if root in self._unavailable:
            raise LookupError(f"{root} has no value here")
        return self._facts.value(root, key)

    def fill(self, value: Any, place: str) -> Any:
        try:
            return render(value, cast(Facts, self))
        except EvaluationError as error:
            raise LaunchRefused(f"cannot fill in {place}: {error.message}") from None

    def text(self, template: str, place: str) -> str:
        return as_text(self.fill(template, place)) if "${{" in template else template

    def part(self, expression: Expression, place: str) -> str:
        return self.text("${{ " + expression.text + " }}", place)


def levels(workflow: Workflow, task: Task | None) -> list[Variables]:
    own = [Variables(task.env_file, task.env)] if task and (task.env or task.env_file) else []
    return [*workflow.variables, *own]


def beside(workflow: Workflow, path: str) -> str:
    folder = workflow.file.rpartition("/")[0] or "/"
    return os.path.join(folder, os.path.expanduser(path)) if path else folder


def environment(
    workflow: Workflow, task: Task | None, facts: Facts | None = None, layout: Layout | None = None
) -> Scope:
    """What `env.NAME` reads in conditions and notify URLs. Never raises."""
    # A condition that reads `env` does not wait for the tasks behind outputs and states.
    scope = Scope(withheld(), facts, unavailable=("outputs", "states"))
    given = given_variables(workflow, task, facts, layout) if facts else {}
    scope.add_levels(workflow, task, given, need_files=False, need_values=False)
    return scope


def given_variables(
    workflow: Workflow, task: Task | None, facts: Facts | None, layout: Layout | None
) -> dict[str, str]:
    """The parameters and the run's variables, as far as the facts have them. Before a run, the defaults."""
    run: Run | None = getattr(facts, "run", None)
    if facts is None or run is None:
        defaults = {name: as_text(param.default) for name, param in workflow.params.items() if not param.required}
        return {**defaults, "FLOWRUN_WORKFLOW": workflow.name}
    record: TaskRun | None = getattr(facts, "task", None)
    return task_variables(layout, run, task, record, facts) if task and record else _run_variables(layout, run)


def task_variables(layout: Layout | None, run: Run, task: Task, record: TaskRun, facts: Facts) -> dict[str, str]:
    variables = {
        **_run_variables(layout, run),
        "FLOWRUN_TASK": task.name.partition("/")[0],
        "FLOWRUN_ATTEMPT": str(record.attempts or 1),
        "FLOWRUN_LAST_SUCCESS": as_text(facts.value("run", "last_success")),
    }
    if record.item is not None:
        variables["FLOWRUN_ITEM"] = as_text(json.loads(record.item))
    return variables


@lru_cache(maxsize=64)
def _run_variables(layout: Layout | None, run: Run) -> dict[str, str]:
    slot = iso(run.nominal_slot, run.timezone)
    return {
        **{name: as_text(value) for name, value in (run.params or {}).items()},
        "FLOWRUN_WORKFLOW": run.workflow,
        "FLOWRUN_RUN_ID": str(run.id),
        "FLOWRUN_SLOT": slot,
        "FLOWRUN_DATE": slot[:10],
        "FLOWRUN_PREVIOUS_SLOT": "" if run.previous_slot is None else iso(run.previous_slot, run.timezone),
        **({"FLOWRUN_RUN_DIR": layout.scratch(run.id)} if layout else {}),
    }
