"""Run a workflow now, or leave it to the scheduler."""

import time
from contextlib import closing
from typing import NamedTuple

from runner.engine import LiveRun, detached_run
from runner.model.errors import FlowrunError
from runner.model.records import Changes, Run
from runner.operations.commands.control import writing
from runner.operations.commands.run_request import RunOptions, request_run
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import stored_view
from runner.operations.runtime.events import Notice, Observer, ProblemsFound
from runner.operations.runtime.foreground import apply_renames, foreground, prepare_state
from runner.operations.views import RunView
from runner.operations.views.build import run_view
from runner.scheduler.liveness.lookup import scheduler_alive
from runner.store.connect import open_database
from runner.store.reader import Reader


class RunResult(NamedTuple):
    run: RunView
    interrupted: bool


class RequestKey(NamedTuple):
    """Makes a request safe to send again."""

    key: str
    digest: str  # of what is asked for


class KeyReusedError(FlowrunError):
    """The same key came with another request."""


@redacted
def run(
    workspace: Workspace, target: str, options: RunOptions, *, jobs: int | None, observer: Observer, with_tasks: bool
) -> RunResult:
    request = request_run(workspace, target, options)
    if warnings := [problem for problem in workspace.catalog.problems if problem.file == request.workflow.file]:
        observer([ProblemsFound(warnings)])
    with foreground(workspace, jobs, observer, request.workflow) as owner:
        [own] = owner.begin(lambda: [request])
        owner.wait()
        view = live_view(owner.loop.store, owner.latest(own), with_tasks=with_tasks)
        if request.slot is not None and view["state"] == "success":
            from runner.operations.commands.blocked_runs import tell_of_blocked

            only = own.only if own.is_partial(request.job) else None
            tell_of_blocked(workspace, owner.loop.store, request.workflow, [(own.job, request.slot)], observer, only)
    return RunResult(view, owner.interrupted)


def live_view(store: Reader, run: Run, *, with_tasks: bool) -> RunView:
    if not with_tasks:
        return run_view(run)
    if isinstance(run, LiveRun):
        return run_view(run, run.all_tasks(), store.earlier_attempts(run.id), run.workflow_def)
    return stored_view(store, run)


@redacted
def detach(
    workspace: Workspace, target: str, options: RunOptions, *, observer: Observer, key: RequestKey | None = None
) -> RunView:
    """Queue a run with no owner, which the scheduler adopts."""
    if key:  # What was accepted once stays so, whatever has become of the file.
        with workspace.reading() as reader:
            if reader and (earlier := _made_for(reader, key)):
                return earlier
    workspace.require_settings()
    request = request_run(workspace, target, options)
    prepare_state(workspace, observer)
    with closing(Reader(open_database(workspace.layout))) as reader:
        apply_renames(workspace.layout, reader, request.workflow, with_last_good(workspace).catalog, observer)
    with writing(workspace) as store:
        if key and (earlier := _made_for(store, key)):
            return earlier
        counters = store.counters()
        queued = detached_run(request, counters.next_run, time.time(), store.digest(request.workflow))
        store.save(Changes({queued: None}, {queued.id: request.workflow}), queued.id + 1, counters.serial)
        if key:
            store.keep_request_key(queued.id, *key)
        view = stored_view(store, queued)
        is_served = scheduler_alive(workspace.layout, store)
    if not is_served:
        observer([Notice(time.time(), "no scheduler is running, so it waits for `up` or `tick`", warning=True)])
    return view


def _made_for(store: Reader, key: RequestKey) -> RunView | None:
    if (found := store.find_request_key(key.key)) is None:
        return None
    run_id, digest = found
    if digest != key.digest:
        raise KeyReusedError(f"this key has started run {run_id}, for another request", "use a new key for a new run")
    run = store.run(run_id)
    return stored_view(store, run) if run else None
