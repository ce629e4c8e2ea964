"""Refuse a retry that would continueout files that earlier tasks left in a scratch folder."""

from collections.abc import Iterator
from copy import copy

from runner.actions import action_of
from runner.conditions import as_text
from runner.engine import Reopening
from runner.model.errors import Argument, Command, FlowrunError, Text
from runner.model.records import Run, TaskRun
from runner.model.retry import reset, tasks_to_rerun
from runner.model.text import listed
from runner.store.reader import Reader
from runner.store.removed_files import were_removed
from runner.timing import iso

MAX_STARTS_TRIED = 20


class ScratchRemovedError(FlowrunError):
    pass


def require_scratch(store: Reader, retry: Reopening) -> None:
    """Raises ScratchRemovedError, also for a child run that the retry would continue."""
    if (loss := next(_losses(store, retry), None)) is None:
        return
    run, writers = loss
    whose = f"run {run.id}" + ("" if run is retry.run else f", which run {retry.run.id} called,")
    when = "when the run succeeded" if run.state == "success" else "to stay within `retention.size`"
    raise ScratchRemovedError(
        f"the scratch folder of {whose} was removed {when}, with any files that {listed(writers)} left in it",
        _hint(store, retry),
    )


def _losses(store: Reader, retry: Reopening) -> Iterator[tuple[Run, list[str]]]:
    """Each run whose folder is gone, with the tasks that may have written there and would not run again."""
    run, workflow = retry.run, retry.workflow
    tasks = _after_reset(retry)
    if were_removed(store, run, "scratch") == "all":
        kept = dict.fromkeys(_base_name(task) for task in tasks if task.state == "success" and task.attempts)
        if writers := [name for name in kept if action_of(workflow.tasks[name]).may_write_files]:
            yield run, writers
    resumed = {task.child for task in tasks}
    for child in retry.children:
        if child.run.id in resumed and child.run.state != "success":
            yield from _losses(store, child)


def _after_reset(retry: Reopening) -> list[TaskRun]:
    names = retry.run.task_names(retry.workflow)
    wanted = set(names)
    tasks = [copy(task) for task in retry.tasks if _base_name(task) in wanted]
    reset(retry.workflow, tasks, tasks_to_rerun(retry.workflow, names, tasks, retry.start), retry.start)
    return tasks


def _hint(store: Reader, retry: Reopening) -> str:
    run = retry.run
    for name in run.task_names(retry.workflow)[:MAX_STARTS_TRIED][::-1]:  # The latest repeats the least.
        if not any(_losses(store, retry._replace(start=name))):
            return Text(f"retry run {run.id} with ", Argument("from_task", name), ", which makes the files again")
    declared = retry.workflow.params
    params: dict[str, str | None] = {
        name: as_text(value)
        for name, value in (run.params or {}).items()
        if name in declared and value != declared[name].default
    }
    tasks = list(run.only or ()) if run.is_partial(retry.workflow.job(run.job)) else []
    slot = None if run.slot is None else iso(run.slot, run.timezone)
    arguments = Argument("slot", slot), Argument("params", params), Argument("tasks", tasks)
    return Text("start a new run with ", Command("run", run.job, [each for each in arguments if each.value]))


def _base_name(task: TaskRun) -> str:
    return task.name.partition("/")[0]
