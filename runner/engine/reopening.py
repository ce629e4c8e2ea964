"""What `retry` does to a finished run: all that did not succeed, and all that follows it, is to be done again."""

from collections.abc import Sequence

from runner.model.definitions import Workflow
from runner.model.records import EarlierAttempt, TaskRun


def tasks_to_rerun(workflow: Workflow, names: Sequence[str], tasks: Sequence[TaskRun], start: str | None) -> set[str]:
    records = {task.name: task for task in tasks}
    # Cleanup that succeeded is run again only because it follows something that is.
    again = {name for name in names if name == start or name not in records or _fell_short(records[name])}
    while True:
        for name in names:
            if not again.isdisjoint(workflow.tasks[name].needs):
                again.add(name)
        # A secret output was erased when the run ended, so whatever comes after it needs it made afresh.
        erased = {name for name in _upstream(workflow, again) if workflow.tasks[name].output == "secret"}
        if not (erased := erased.intersection(names) - again):
            return again
        again |= erased


def reset(workflow: Workflow, tasks: Sequence[TaskRun], again: set[str], start: str | None) -> list[EarlierAttempt]:
    """Make those tasks pending, and return the attempts that this turns into earlier ones."""
    # A `foreach` whose inputs stay as they were keeps the items that succeeded.
    whole = {name for name in again if name == start or not again.isdisjoint(workflow.tasks[name].needs)}
    attempts = []
    for task in tasks:
        if task.name in again and (attempt := task.reset()):
            attempts.append(attempt)
        elif task.item is not None and task.state == "success" and task.name.partition("/")[0] in whole:
            task.state = "cancelled"
    return attempts


def _fell_short(task: TaskRun) -> bool:
    return task.state not in ("success", "skipped")


def _upstream(workflow: Workflow, names: set[str]) -> set[str]:
    found: set[str] = set()
    for name in reversed(list(workflow.tasks)):
        if name in names or name in found:
            found.update(need for need in workflow.tasks[name].needs if need in workflow.tasks)
    return found
