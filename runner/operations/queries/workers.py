"""The workers of a PostgreSQL state, and the queues that have work but none of them."""

from collections import Counter

from runner.execution.executor import UNSERVED
from runner.model.text import counted
from runner.operations.views import WorkerView
from runner.store.cluster import attempts
from runner.store.reader import Reader
from runner.timing import iso


def worker_status(store: Reader) -> tuple[list[WorkerView], list[str]]:
    """The workers, and what is wrong."""
    database = store.database
    workers, now, load = attempts.workers(database), database.now(), attempts.load(database)
    running: Counter[str | None] = Counter()
    complaints = []
    for queue, name, count in load:
        running[name] += count
        if name is None and not any(worker.serves(queue, now) for worker in workers):
            complaints.append(f"{UNSERVED}'{queue}', which has {counted(count, 'task')} waiting")
    views: list[WorkerView] = []
    for worker in workers:
        is_heard, count = worker.is_heard(now), running[worker.name]
        if count and not is_heard:
            complaints.append(f"nothing is heard from the worker {worker.label}, which has {counted(count, 'task')}")
        is_failing = is_heard and not worker.draining and worker.error is not None
        if is_failing:
            complaints.append(f"the worker {worker.label} cannot fetch from its queues: {worker.error}")
        views.append(
            {
                "name": worker.label,
                "state": "failing"
                if is_failing
                else "silent"
                if not is_heard
                else "draining"
                if worker.draining
                else "serving",
                "queues": list(worker.queues),
                "jobs": worker.jobs,
                "running": count,
                "since": iso(worker.since, "UTC"),
                "heartbeat": iso(worker.heartbeat, "UTC"),
            }
        )
    return views, complaints
