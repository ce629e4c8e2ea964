"""`worker`: run the attempts of some queues until told to stop."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from runner.actions.exit_status import Exit, read_exit
from runner.execution.local import LocalExecutor
from runner.execution.supervisor_client import forget_supervisors, kill_survivors
from runner.model.definitions import MAX_QUEUE_BYTES, Catalog, Task
from runner.model.errors import FlowrunError
from runner.model.reasons import Reason
from runner.model.states import TaskState
from runner.model.text import counted
from runner.operations.project.redaction import redacted
from runner.operations.project.state_folder import prepare
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer, TaskChanged
from runner.operations.runtime.foreground import warner
from runner.operations.runtime.signals import stop_requests
from runner.scheduler.liveness.postgres import claim_folder
from runner.scheduler.reload.reloader import Reloader
from runner.store.backends.lock_waits import reporting_waits
from runner.store.connect import open_postgres

if TYPE_CHECKING:
    from runner.cluster.worker import AttemptProgress, Worker

DELIVERY_TIMEOUT = 5.0  # after the second signal
_STOPPED = Exit("cancelled", Reason("it was told to stop", "cancelled"))


@redacted
def work(workspace: Workspace, queues: Sequence[str], jobs: int | None, *, observer: Observer) -> bool:
    """With no queues it serves them all. True if Ctrl-C ended it."""
    layout, queues = workspace.layout, list(dict.fromkeys(queues))
    _check(workspace, queues)
    jobs = jobs or workspace.settings.jobs

    def say(text: str, warning: bool = False) -> None:
        observer([Notice(time.time(), text, warning)])

    with closing(open_postgres(layout)) as database:
        from runner.store.cluster.attempts import prepare_queues

        prepare_queues(database)  # before what imports Procrastinate, as it explains a missing extra
        from runner.cluster.worker import Worker

        prepare(layout, workspace.root)
        claim_folder(layout, database)
        workflows = dict(workspace.catalog.workflows)

        def edited(catalog: Catalog) -> None:
            workflows.update(catalog.workflows)
            workspace.secrets.keep(workflows.values())  # Those of a file that is gone are still to be masked.

        # Separate from the supervisors of runs' owners, whose journals may be waiting to be adopted.
        os.makedirs(folder := f"{layout.supervisors}-of-workers", 0o700, exist_ok=True)
        kill_survivors(folder)
        forget_supervisors(folder, ())
        with (
            closing(LocalExecutor(folder, outlive_owner=False, follow=False)) as executor,
            stop_requests(executor.wake) as stops,
            reporting_waits(say),
            closing(Reloader(workspace.snapshot, workspace.load, edited, warner(observer))),
            closing(Worker(layout, database, executor, queues, jobs, _progress_reporter(observer), say)) as worker,
        ):
            dead, next_check = set[str](), 0.0
            while not stops:
                worker.turn()
                if time.monotonic() >= next_check:  # Another worker here may have died with its supervisor.
                    next_check = time.monotonic() + layout.lease
                    dead |= kill_survivors(folder, but=dead)
            _drain(worker, stops, say)
    return signal.SIGINT in stops


def _check(workspace: Workspace, queues: Sequence[str]) -> None:
    if not workspace.layout.database_url:
        raise FlowrunError(
            "a worker needs PostgreSQL, and $FLOWRUN_DATABASE is not set",
            "set it to the URL that the scheduler uses; without it, tasks with a queue run locally",
        )
    for queue in queues:
        if not 0 < len(queue.encode(errors="replace")) <= MAX_QUEUE_BYTES:
            raise FlowrunError(f"{queue!r} cannot be a queue", f"a name has 1 to {MAX_QUEUE_BYTES} bytes")
    if not workspace.is_project():
        workspace.require_workflows()


def _drain(worker: "Worker", stops: list[int], say: Callable[[str, bool], None]) -> None:
    worker.drain()
    worker.turn()
    if worker.running:
        say(f"stopping: waiting for {counted(worker.running, 'task')}; a second signal stops them now", False)
    while (worker.running or worker.undelivered) and len(stops) < 2:
        worker.turn()
    worker.interrupt()
    while worker.running:
        worker.turn()
    deadline = time.monotonic() + DELIVERY_TIMEOUT
    while worker.undelivered and time.monotonic() < deadline:
        worker.turn()
    if left := worker.undelivered:
        say(f"stopped; the outcome of {counted(left, 'task')} could not be delivered, and will count as lost", True)
    else:
        say("stopped", False)


def _progress_reporter(observer: Observer) -> Callable[["AttemptProgress"], None]:
    def tell(progress: "AttemptProgress") -> None:
        job, run, task, attempt, seconds, end, definition = progress
        state: TaskState = "running"
        reason = Reason("started", "started")
        if end:  # This is the attempt's result. The run's owner decides what follows from it.
            state, reason, _ = read_exit(definition or Task(task), end, _STOPPED if end.stopped else None)
        fields = str(run), job, task, state, str(reason), attempt, seconds
        observer([TaskChanged(time.time(), *fields, False, None, None, 0, 0, remark=reason.remark)])

    return tell
