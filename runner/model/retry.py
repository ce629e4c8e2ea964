"""What `retry` does to a finished run: each task that did not succeed runs again, with those that follow it."""

from collections.abc import Sequence

from runner.model.definitions import Workflow
from runner.model.records import EarlierAttempt, TaskRun
from runner.model.templates import outputs_read


def tasks_to_rerun(workflow: Workflow, names: Sequence[str], tasks: Sequence[TaskRun], start: str | None) -> set[str]:
    done = {task.name for task in tasks if task.state in ("success", "skipped")}
    # Cleanup that succeeded is run again only because it follows something that is.
    again = {name for name in names if name == start or name not in done}
    for name in names:
        if not again.isdisjoint(workflow.tasks[name].needs):
            again.add(name)
    return again


def secrets_to_remake(workflow: Workflow, names: Sequence[str], again: set[str]) -> set[str]:
    """Secret outputs were erased when the run ended. A task runs again to make one only if it will be read."""
    erased = {name for name in names if workflow.tasks[name].output == "secret"}
    remade: set[str] = set()
    for name in reversed(names) if erased else ():
        if name in again or name in remade:
            remade |= erased & outputs_read(workflow.name, workflow.tasks[name])
    return remade - again


def reset(workflow: Workflow, tasks: Sequence[TaskRun], again: set[str], start: str | None) -> list[EarlierAttempt]:
    """Make those tasks pending, and return the attempts that this turns into earlier ones."""
    remade = secrets_to_remake(workflow, [task.name for task in tasks if task.item is None], again)
    # A `foreach` or a child run whose inputs stay as they were keeps what succeeded in it.
    whole = {name for name in again if name == start or not again.isdisjoint(workflow.tasks[name].needs)}
    attempts = []
    for task in tasks:
        if task.name.partition("/")[0] in whole:
            task.child = None
            if task.item is not None and task.state == "success":
                task.state = "cancelled"
        if (task.name in again or task.name in remade) and (attempt := task.reset()):
            attempts.append(attempt)
    return attempts
