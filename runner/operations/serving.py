"""Be the scheduler: until told to stop (`up`), or until what is due has been done (`tick`)."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from math import inf
from typing import NamedTuple

from runner.engine.live import LiveRun
from runner.engine.messages import Shutdown, Workflows
from runner.execution.supervisor.processes import boot_id
from runner.model.cursors import MOMENT
from runner.model.errors import FlowrunError
from runner.model.words import counted
from runner.operations.describing import job_view
from runner.operations.events import Notice, Observer, ProblemsFound, SchedulerStarted
from runner.operations.moments import read_time
from runner.operations.owning import NOTICES_AWAITED_FOR, carry_over_renames, prepare_state, warner
from runner.operations.reporting import Reporter
from runner.operations.running import live_view
from runner.operations.signals import stop_requests
from runner.operations.views import RunView
from runner.operations.workspace import Workspace
from runner.scheduler.assembly import open_loop
from runner.scheduler.clock import Clock
from runner.scheduler.loop import Loop
from runner.scheduler.presence import SchedulerLock, last_scheduler

DRAIN_SECONDS = 30.0
NOTICES_AWAITED_AT_STOP = 5.0
# A tick that lasts longer is keeping the next ones out, so it does their work. It waits this long for a retry.
TICK_INTERVAL = 60.0


class TickResult(NamedTuple):
    runs: list[RunView]  # those that it made or went on with
    busy: bool = False  # another scheduler was at work
    interrupted: bool = False


class Scheduler:
    def __init__(self, workspace: Workspace, loop: Loop, lock: SchedulerLock, stops: list[int], observer: Observer):
        self.workspace, self.loop, self.stops, self._lock, self._observer = workspace, loop, stops, lock, observer

    def workflows(self) -> Workflows:
        catalog, chosen = self.workspace.catalog, self.workspace.chosen()
        carry_over_renames(self.loop.store, chosen)
        self.loop.peers.left_alone = catalog.workflows.keys() - {workflow.name for workflow in chosen}
        if problems := self.workspace.problems():
            self._observer([ProblemsFound(problems)])
        return Workflows(catalog.workflows, [workflow.name for workflow in chosen], boot_id())

    def turn(self, at_most: float = inf) -> None:
        self._lock.beat()
        self.loop.turn(at_most)

    def drain(self) -> None:
        loop, running = self.loop, self.loop.engine.ledger.attempts
        signals_before = min(len(self.stops), 1)
        loop.post(Shutdown())
        loop.turn()
        if running:
            tasks = counted(len(running), "task")
            self.say(f"stopping: waiting up to {DRAIN_SECONDS:.0f}s for {tasks}; Ctrl-C stops them now")
        deadline = time.monotonic() + DRAIN_SECONDS
        while running and len(self.stops) == signals_before and time.monotonic() < deadline:
            self.turn()
        if running:
            loop.post(Shutdown(interrupt=True))
        while running:
            self.turn()
        signals = len(self.stops)
        loop.notifier.flush(NOTICES_AWAITED_AT_STOP, lambda: len(self.stops) > signals)
        left = len(loop.engine.ledger.runs)
        self.say("stopped" + (f"; {counted(left, 'unfinished run')} will go on at the next start" if left else ""))

    def say(self, text: str) -> None:
        self._observer([Notice(self.loop.clock.now(), text)])


@contextmanager
def _lead(
    workspace: Workspace, command: str, jobs: int | None, clock: Clock, observer: Observer
) -> Iterator[Scheduler | None]:
    """None if another scheduler is at work."""
    jobs = jobs or workspace.settings.jobs
    workspace.require_workflows()
    prepare_state(workspace, observer)
    lock = SchedulerLock.take(workspace.layout, command)
    if lock is None:
        yield None
        return
    reporter = Reporter(observer, adopted_too=True)
    with (
        closing(lock),
        open_loop(workspace.layout, jobs, clock, reporter, warner(observer), leading=True) as loop,
        stop_requests(loop.executor.wake) as stops,
    ):
        loop.notifier.send_pending()
        yield Scheduler(workspace, loop, lock, stops, observer)


def up(
    workspace: Workspace,
    *,
    jobs: int | None,
    duration: float | None,
    observer: Observer,
    stop: Callable[[], bool] = lambda: False,
) -> bool:
    """True if Ctrl-C ended it."""
    zone = workspace.settings.timezone
    with _lead(workspace, "up", jobs, Clock(), observer) as scheduler:
        if scheduler is None:
            other = last_scheduler(workspace.layout)
            raise FlowrunError(
                f"a scheduler is running already on this state{f' (pid {other.pid})' if other else ''}",
                "`flowrun status` shows what it is doing",
            )
        scheduler.loop.post(scheduler.workflows())
        now, states = time.time(), scheduler.loop.store.job_states()
        views = [job_view(flow, job, now, states.get(job.name)) for flow in workspace.chosen() for job in flow.jobs]
        observer([SchedulerStarted(workspace.root, workspace.state_dir, zone, views)])
        deadline = time.monotonic() + (inf if duration is None else duration)
        while not (scheduler.stops or stop()) and (left := deadline - time.monotonic()) > 0:
            scheduler.turn(left)
        scheduler.drain()
    return signal.SIGINT in scheduler.stops


def tick(
    workspace: Workspace, *, now: str | None, limit: int | None, jobs: int | None, observer: Observer, with_tasks: bool
) -> TickResult:
    if now is not None and not workspace.has_own_state:
        raise FlowrunError(
            "--now would put made-up times into the project's real history", "give it a state of its own with --state"
        )
    clock = Clock(None if now is None else read_time(now, workspace.typed_zone(), "--now"))
    with _lead(workspace, "tick", jobs, clock, observer) as scheduler:
        if scheduler is None:
            return TickResult([], busy=True)
        loop, engine = scheduler.loop, scheduler.loop.engine
        runs: dict[int, LiveRun] = {}
        engine.ledger.run_watchers.append(lambda run: runs.__setitem__(run.id, run))
        engine.limits.budget = inf if limit is None else limit
        began, workflows = clock.now(), scheduler.workflows()
        engine.roster.set_horizon(began)
        loop.post(workflows._replace(first_seen=began // 60 * 60 - MOMENT))
        scheduler.turn()
        while not scheduler.stops and engine.has_work(clock.now() + TICK_INTERVAL):
            if engine.roster.horizon < inf and clock.now() > began + TICK_INTERVAL and limit is None:
                engine.roster.set_horizon(inf)
            scheduler.turn()
        if scheduler.stops:
            scheduler.drain()
        else:
            loop.notifier.flush(NOTICES_AWAITED_FOR, lambda: bool(scheduler.stops))
        views = [live_view(loop.store, run, with_tasks=with_tasks) for run in runs.values()]
    return TickResult(views, interrupted=signal.SIGINT in scheduler.stops)
