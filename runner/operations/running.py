"""Run a workflow now, or leave it to the scheduler."""

import time
from typing import NamedTuple

from runner.engine.core import Engine
from runner.engine.live import LiveRun
from runner.execution.launch import environment
from runner.model.history import NoHistory
from runner.operations.describing import run_view
from runner.operations.events import Notice, Observer, ProblemsFound
from runner.operations.orders import writing
from runner.operations.owning import foreground, prepare_state
from runner.operations.requests import RunOptions, request_run
from runner.operations.runs import stored_view
from runner.operations.views import RunView
from runner.operations.workspace import Workspace
from runner.scheduler.presence import last_scheduler
from runner.store.reader import Reader


class RunResult(NamedTuple):
    run: RunView
    interrupted: bool


def run(
    workspace: Workspace, target: str, options: RunOptions, *, jobs: int | None, observer: Observer, with_tasks: bool
) -> RunResult:
    request = request_run(workspace, target, options)
    if warnings := [problem for problem in workspace.catalog.problems if problem.file == request.workflow.file]:
        observer([ProblemsFound(warnings)])
    with foreground(workspace, jobs, observer, request.workflow) as owner:
        [own] = owner.begin(lambda: [request])
        owner.wait()
        view = live_view(owner.loop.store, own, with_tasks=with_tasks)
    return RunResult(view, owner.interrupted)


def live_view(store: Reader, run: LiveRun, *, with_tasks: bool) -> RunView:
    return run_view(run, run.all_tasks(), store.earlier_attempts(run.id)) if with_tasks else run_view(run)


def detach(workspace: Workspace, target: str, options: RunOptions, *, observer: Observer) -> RunView:
    """Queue a run with no owner, which the scheduler adopts."""
    workspace.require_settings()
    request = request_run(workspace, target, options)
    prepare_state(workspace, observer)
    with writing(workspace) as store:
        engine = Engine("", 0, NoHistory(), environment)
        ledger = engine.ledger
        ledger.now, (_, ledger.next_run_id, serial) = time.time(), store.counters()
        queued = engine.ownership.open(request)
        queued.owner, queued.detached, queued.reason = None, True, "waiting for the scheduler"
        store.save(ledger.changes, ledger.next_run_id, serial)
        view = stored_view(store, queued)
    if not ((scheduler := last_scheduler(workspace.layout)) and scheduler.alive):
        observer([Notice(time.time(), "no scheduler is running, so it waits for `up` or `tick`", warning=True)])
    return view
