"""`up`: be the scheduler until told to stop, through edits, clock changes and a store that fails for a while."""

import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from math import inf

from runner.model.definitions import Catalog
from runner.model.errors import FlowrunError
from runner.operations.describing import job_view
from runner.operations.events import Observer, SchedulerStarted
from runner.operations.leading import Scheduler, lead
from runner.operations.owning import warner
from runner.operations.workspace import Workspace
from runner.scheduler.clock import Clock
from runner.scheduler.presence import last_scheduler
from runner.scheduler.reloading import Reloader
from runner.store.database import StoreError

TRY_AGAIN_AFTER = 1.0
CHECK_EVERY = 1.0


class Service:
    def __init__(self, scheduler: Scheduler, jobs: int | None) -> None:
        self.scheduler, self.loop, self._jobs = scheduler, scheduler.loop, jobs
        self._edits: deque[Catalog] = deque(maxlen=1)
        self._is_edited = False
        self._stalled_until: float | None = None
        self._next_check = 0.0

    def edited(self, catalog: Catalog) -> None:
        """Safe from another thread."""
        self._edits.append(catalog)
        self.loop.executor.wake()

    def turn(self, at_most: float) -> None:
        if self._stalled_until is not None and (left := self._stalled_until - time.monotonic()) > 0:
            self.loop.idle(min(at_most, left))
            return
        try:
            self._keep_up()
            self.scheduler.turn(at_most)
        except StoreError as error:
            if self._stalled_until is None:
                running = "tasks that are running go on, and work resumes as soon as it can"
                self.scheduler.say(f"{error.message}; nothing new starts, {running}", warning=True)
                self.scheduler.pruner.hurry()
            self._stalled_until = time.monotonic() + TRY_AGAIN_AFTER
        else:
            if self._stalled_until is not None:
                self._stalled_until = None
                self.scheduler.say("the database can be written again, so work resumes")
        if settings := self.scheduler.editions.settings:
            self.scheduler.pruner.poll(settings)

    def stop(self, *, keep_tasks: bool) -> None:
        self.scheduler.pruner.release_reserve_if_full()
        self._keep_up()
        self.scheduler.drain(keep_tasks=keep_tasks)

    def _keep_up(self) -> None:
        """Whatever leaves the engine at odds with the store is mended one way: a new engine, built from the store."""
        scheduler, loop = self.scheduler, self.loop
        is_stale = self._stalled_until is not None
        if self._edits:
            scheduler.workspace.catalog, self._is_edited = self._edits.pop(), True
        if self._is_edited:
            is_stale |= scheduler.load()
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + CHECK_EVERY
            loop.store.database.check_present()
            is_stale |= scheduler.check_clock()
        if is_stale:
            loop.start_afresh()
        if is_stale or self._is_edited:
            settings = scheduler.editions.settings or scheduler.workspace.catalog.settings
            loop.engine.limits.jobs = self._jobs or settings.jobs
            loop.post(scheduler.project())
            self._is_edited = False


def up(
    workspace: Workspace,
    *,
    jobs: int | None,
    duration: float | None,
    observer: Observer,
    keep_tasks: bool = False,
    stop: Callable[[], bool] = lambda: False,
) -> bool:
    """True if Ctrl-C ended it."""
    with lead(workspace, "up", jobs, Clock(), observer) as scheduler:
        if scheduler is None:
            other = last_scheduler(workspace.layout)
            raise FlowrunError(
                f"a scheduler is running already on this state{f' (pid {other.pid})' if other else ''}",
                "`flowrun status` shows what it is doing",
            )
        observer([_started(scheduler)])
        scheduler.loop.post(scheduler.project())
        service = Service(scheduler, jobs)
        deadline = time.monotonic() + (inf if duration is None else duration)
        with closing(Reloader(workspace.snapshot, workspace.load, service.edited, warner(observer))):
            while not (scheduler.stops or stop()) and (left := deadline - time.monotonic()) > 0:
                service.turn(left)
        service.stop(keep_tasks=keep_tasks)
    return signal.SIGINT in scheduler.stops


def _started(scheduler: Scheduler) -> SchedulerStarted:
    workspace, now, states = scheduler.workspace, time.time(), scheduler.loop.store.job_states()
    views = [
        job_view(flow, job, now, states.get(job.name)) for flow in scheduler.editions.scheduled for job in flow.jobs
    ]
    return SchedulerStarted(workspace.root, workspace.state_dir, workspace.catalog.settings.timezone, views)
