"""Run one workflow now, or be the scheduler."""

import gc
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from math import inf
from typing import NamedTuple

from runner.engine.messages import Cancellation, Shutdown, Workflows
from runner.execution.supervisor.processes import boot_id
from runner.model.definitions import Workflow
from runner.model.errors import FlowrunError
from runner.model.words import counted
from runner.operations.describing import job_view, run_view
from runner.operations.events import Notice, Observer, ProblemsFound, SchedulerStarted
from runner.operations.reporting import Reporter
from runner.operations.requests import request_run
from runner.operations.signals import stop_requests
from runner.operations.state_folder import prepare
from runner.operations.views import RunView
from runner.operations.workspace import Workspace
from runner.scheduler.assembly import open_loop
from runner.scheduler.loop import Loop
from runner.scheduler.presence import SchedulerLock, last_scheduler
from runner.store.renaming import is_stored, old_names, rename

DRAIN_SECONDS = 30.0
HEARTBEAT_SECONDS = 1.0


class RunResult(NamedTuple):
    run: RunView
    interrupted: bool


def run(
    workspace: Workspace,
    target: str,
    *,
    everything: bool = False,
    force: bool = False,
    jobs: int | None,
    observer: Observer,
    with_tasks: bool,
) -> RunResult:
    jobs = jobs or workspace.settings.jobs
    request = request_run(workspace, target, everything=everything)._replace(forced=force)
    if warnings := [problem for problem in workspace.catalog.problems if problem.file == request.workflow.file]:
        observer([ProblemsFound(warnings)])
    _prepare_state(workspace, observer)
    reporter = Reporter(observer, adopted_too=False)
    with open_loop(workspace.layout, jobs, reporter, leading=False) as loop, stop_requests(loop.executor.wake) as stops:
        if not ((scheduler := last_scheduler(workspace.layout)) and scheduler.alive):
            _carry_over_renames(loop, [request.workflow])
        loop.post(Workflows({**workspace.catalog.workflows, request.workflow.name: request.workflow}))
        loop.post(request)
        loop.turn()
        [own] = reporter.own.values()
        gc.freeze()  # the definitions and the run's tasks last to the end, so collections need not walk them
        while own.ended is None and len(stops) < 2:
            if stops and not own.ending:
                loop.post(Cancellation(own.id, f"interrupted by {signal.Signals(stops[0]).name}"))
            loop.turn()
        gc.unfreeze()
        view = run_view(own, own.tasks.values(), loop.store.earlier_attempts(own.id)) if with_tasks else run_view(own)
    return RunResult(view, bool(stops))


def up(workspace: Workspace, *, jobs: int | None, duration: float | None, observer: Observer) -> bool:
    settings, layout = workspace.settings, workspace.layout
    workspace.require_workflows()
    _prepare_state(workspace, observer)
    lock = SchedulerLock.take(layout, "up")
    if lock is None:
        other = last_scheduler(layout)
        raise FlowrunError(
            f"a scheduler is running already on this state{f' (pid {other.pid})' if other else ''}",
            "`flowrun status` shows what it is doing",
        )
    reporter = Reporter(observer, adopted_too=True)
    with (
        closing(lock),
        open_loop(layout, jobs or settings.jobs, reporter, leading=True) as loop,
        stop_requests(loop.executor.wake) as stops,
    ):
        _carry_over_renames(loop, workspace.chosen())
        workflows, now, states = workspace.chosen(), time.time(), loop.store.job_states()
        loop.peers.left_alone = workspace.catalog.workflows.keys() - {workflow.name for workflow in workflows}
        if problems := workspace.problems():
            observer([ProblemsFound(problems)])
        views = [job_view(workflow, job, now, states.get(job.name)) for workflow in workflows for job in workflow.jobs]
        observer([SchedulerStarted(workspace.root, layout.root, settings.timezone, views)])
        loop.post(Workflows(workspace.catalog.workflows, [workflow.name for workflow in workflows], boot_id()))
        _serve(loop, lock, stops, time.monotonic() + (inf if duration is None else duration))
        _drain(loop, lock, stops, observer)
    return signal.SIGINT in stops


def _prepare_state(workspace: Workspace, observer: Observer) -> None:
    if prepare(workspace.layout, workspace.root):
        observer([Notice(time.time(), f"creating new state in {workspace.state_dir}")])


def _carry_over_renames(loop: Loop, workflows: Sequence[Workflow]) -> None:
    for old, new in old_names(workflows):
        if is_stored(loop.store, old):
            with loop.store.database.writing():
                rename(loop.store, old, new)


def _serve(loop: Loop, lock: SchedulerLock, stops: list[int], deadline: float) -> None:
    next_beat = 0.0
    while not stops and (now := time.monotonic()) < deadline:
        if now >= next_beat:
            lock.beat()
            next_beat = now + HEARTBEAT_SECONDS
        loop.turn(deadline - now)


def _drain(loop: Loop, lock: SchedulerLock, stops: list[int], observer: Observer) -> None:
    running = loop.engine.ledger.attempts
    signals_before = min(len(stops), 1)
    loop.post(Shutdown())
    loop.turn()
    if running:
        waiting = f"waiting up to {DRAIN_SECONDS:.0f}s for {counted(len(running), 'task')}"
        observer([Notice(time.time(), f"stopping: {waiting}; Ctrl-C stops them now")])
    deadline = time.monotonic() + DRAIN_SECONDS
    while running and len(stops) == signals_before and time.monotonic() < deadline:
        lock.beat()
        loop.turn()
    if running:
        loop.post(Shutdown(interrupt=True))
    while running:
        loop.turn()
    left = len(loop.engine.ledger.runs)
    going_on = f"; {counted(left, 'unfinished run')} will go on at the next start" if left else ""
    observer([Notice(time.time(), f"stopped{going_on}")])
