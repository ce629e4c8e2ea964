"""Build a workflow's tasks from valid data, in dependency order."""

import os
from collections.abc import Mapping
from typing import Any

from runner.loading.document import Document
from runner.loading.graph import dependency_order
from runner.loading.source import quote
from runner.model.definitions import Retry, Task

_MODEL_KEYS = frozenset(Task._fields)
_LONGEST_CYCLE_SHOWN = 30


def build_tasks(written: Mapping[str, Any], defaults: Mapping[str, Any], document: Document) -> dict[str, Task]:
    inherited = _fields(defaults)
    tasks = {}
    for name, keys in written.items():
        own: dict[str, Any] = {"run": keys} if type(keys) is str else _fields(keys)
        if "needs" in own:
            own["needs"] = _known_needs(name, own["needs"], written, document)
        task = tasks[name] = Task(name, **(inherited | own))
        if type(task.run) is str and "${{" in task.run:
            message = "'${{ }}' does not work in a 'run' string, which goes to the shell untouched"
            document.error(("tasks", name, "run"), message, 'set the value under env: {NAME: ...} and use "$NAME"')
    order, cycles = dependency_order({name: task.needs for name, task in tasks.items()})
    for cycle in cycles:
        _report_cycle(cycle, written, document)
    return {name: tasks[name] for name in order}


def _fields(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a Task that these keys set."""
    fields = {key: value for key, value in keys.items() if key in _MODEL_KEYS}
    if "retry" in fields:
        retry = fields["retry"]
        fields["retry"] = Retry(**retry) if isinstance(retry, dict) else Retry(retry)
    if "cwd" in fields:
        fields["cwd"] = os.path.expanduser(fields["cwd"])
    return fields


def _known_needs(name: str, needs: list[str], tasks: Mapping[str, Any], document: Document) -> list[str]:
    known: dict[str, Any] = {}
    for index, need in enumerate(needs):
        if need in tasks:
            known[need] = True
        elif need not in (names := document.node(("tasks",)).value):  # else it is there, and reported as invalid
            if "," in need:
                hint = "to name several tasks, write a list: [one, other]"
            elif "/" in need:
                hint = "'needs' names tasks of the same workflow"
            else:
                hint = document.speller.suggest(need, names, "tasks")
            document.error(("tasks", name, "needs", index), f"{quote(name)} needs unknown task {quote(need)}", hint)
    return list(known)


def _report_cycle(cycle: list[str], written: Mapping[str, Any], document: Document) -> None:
    first, second = cycle[0], cycle[1 % len(cycle)]
    shown = [quote(name)[1:-1] for name in cycle[:_LONGEST_CYCLE_SHOWN]]
    rest = [f"({len(cycle) - len(shown):,} more)"] if len(cycle) > len(shown) else []
    message = f"tasks need each other in a cycle: {' -> '.join([*shown, *rest, shown[0]])}"
    hint = "each needs the next, so none can start; remove one of these needs"
    if len(cycle) == 1:
        message, hint = f"{quote(first)} needs itself: {shown[0]} -> {shown[0]}", "remove it from its own 'needs'"
    document.error(("tasks", first, "needs", written[first]["needs"].index(second)), message, hint)
