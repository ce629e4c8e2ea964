"""Show tasks with a queue in their true state: the engine and the store call one running once it is queued."""

from dataclasses import dataclass

from runner.execution.executor import CLUSTER
from runner.model.reasons import Reason
from runner.model.records import TaskRun, stored_fields
from runner.model.states import UNCLAIMED, Place
from runner.store.reader import Reader


@dataclass(slots=True, eq=False, kw_only=True)
class RemoteTask(TaskRun):
    place: Place


def with_places(store: Reader, tasks: list[TaskRun]) -> list[TaskRun]:
    """Each task that is in a queue or on a worker becomes a RemoteTask, which is `waiting` until a worker has it."""
    attempts = [task.attempt_id for task in tasks if task.supervisor == CLUSTER and task.state == "running"]
    if not (attempts and store.database.is_postgres):
        return tasks
    from runner.cluster.monitor import locate
    from runner.store.cluster import attempts as remote

    database = store.database
    workers, now = {worker.name: worker for worker in remote.workers(database)}, database.now()
    found = {standing.id: locate(standing, workers, now) for standing in remote.unfinished(database, attempts)}

    def placed(task: TaskRun) -> TaskRun:
        if (where := found.get(task.attempt_id)) is None:
            return task
        task = RemoteTask(*stored_fields(task), place=where.place)
        task.reason = Reason(where.reason, "remote")
        if awaits_worker(task):
            task.state, task.started = "waiting", None
        return task

    return list(map(placed, tasks))


def awaits_worker(task: TaskRun) -> bool:
    return isinstance(task, RemoteTask) and task.place in UNCLAIMED


def unclaimed(store: Reader | None) -> set[tuple[int, str]]:
    """The run and name of every task that waits for a worker."""
    if not (store and store.database.is_postgres):
        return set()
    from runner.store.cluster import attempts as remote

    return set(remote.unclaimed(store.database))
