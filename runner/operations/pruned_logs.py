"""Say so when a run's logs were pruned, since that looks the same as tasks that printed nothing."""

from collections.abc import Iterator

from runner.model.records import Run
from runner.operations.describing import task_name
from runner.operations.runs import find_run
from runner.operations.workspace import Workspace
from runner.store.reader import Reader
from runner.store.removed_files import were_removed


def pruned_log_warnings(workspace: Workspace, target: str, task: str | None) -> list[str]:
    """For the run, or one of its tasks, and the runs that it called."""
    with workspace.reading() as store:
        run = find_run(workspace, store, target)
        assert store
        return list(_texts(store, run, task))


def _texts(store: Reader, run: Run, name: str | None) -> Iterator[str]:
    tasks = [task for task in store.tasks(run.id) if name in (None, task.name, task_name(task))]
    if (removed := were_removed(store, run, "logs")) and any(task.attempts and not task.child for task in tasks):
        which = "" if removed == "all" else " from before it was retried"
        yield f"the logs of run {run.id}{which} were pruned to stay within `retention.size`"
    for task in tasks:
        if task.child and (child := store.run(task.child)):
            yield from _texts(store, child, None)
        elif task.child:
            yield f"run {task.child}, which '{task.name}' called, was pruned with its logs"
