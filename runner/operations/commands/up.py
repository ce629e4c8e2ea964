"""`up`: be the scheduler until told to stop, through edits, clock changes and a store that fails for a while."""

import signal
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from math import inf
from typing import TYPE_CHECKING

from runner.engine import LimitsChanged
from runner.model.definitions import Catalog, Workflow
from runner.model.errors import Command, FlowrunError, Text
from runner.model.text import counted
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer, SchedulerStarted
from runner.operations.runtime.foreground import Outage, warner
from runner.operations.runtime.leader import Leader, lead
from runner.operations.runtime.signals import stop_requests
from runner.operations.views.build import job_view
from runner.scheduler.clock import Clock
from runner.scheduler.liveness.lookup import liveness
from runner.scheduler.notifications.notifier import addresses_in
from runner.scheduler.reload.reloader import Reloader
from runner.store.backends.base import DisplacedError, LockedError, StoreError
from runner.store.backends.lock_waits import beating_in_waits, cancelling_waits, reporting_waits
from runner.store.reader import Reader

if TYPE_CHECKING:
    from runner.scheduler.notifications.address_check import AddressChecker

RETRY_INTERVAL = 1.0
CHECK_INTERVAL = 1.0
STANDBY_INTERVAL = 0.25


class Daemon:
    def __init__(self, scheduler: Leader, jobs: int | None) -> None:
        self.scheduler, self.loop, self._jobs = scheduler, scheduler.loop, jobs
        self._edits: deque[Catalog] = deque(maxlen=1)
        self._is_edited = False
        self._stalled_until: float | None = None
        self._outage: Outage | None = None
        self._last_contact = time.monotonic()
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
            if self._stalled_until is None and not self.scheduler.stops:
                running = "running tasks continue, and work resumes as soon as it can"
                self.scheduler.say(f"{error.message}; nothing new starts, {running}", warning=True)
                if not self.loop.store.database.is_postgres:  # The disk may be full.
                    self.scheduler.pruner.hurry()
                self._outage = Outage(self.loop, self.scheduler.workspace.layout, self._last_contact)
            if isinstance(error, LockedError):  # The database answers, so this is no outage.
                self.scheduler.beat_while_locked()
                self._last_contact = time.monotonic()
                if self._outage:
                    self._outage.restart(self._last_contact)
            elif self._outage and self._outage.is_too_long and (stopped := self._outage.stop_tasks()):
                why = "another scheduler may soon take over"
                self.scheduler.say(f"stopping {counted(stopped, 'task')} on this machine: {why}", warning=True)
            self._stalled_until = time.monotonic() + RETRY_INTERVAL
        else:
            self._last_contact = time.monotonic()
            if self._stalled_until is not None:
                self._stalled_until = None
                self.scheduler.say("the database can be written again, so work resumes")
        if settings := self.scheduler.versions.settings:
            self.scheduler.pruner.poll(settings)

    def stop(self, *, keep_tasks: bool) -> None:
        self.scheduler.pruner.release_reserve_if_full()
        try:
            self._keep_up()
            self.scheduler.drain(keep_tasks=keep_tasks)
        except LockedError as error:
            text = f"stopped; {error.message}, so the next start continues what is unfinished"
            self.scheduler.say(text, warning=True)

    def _keep_up(self) -> None:
        """Apply edits and clock changes. If the engine may disagree with the store, build a new one from the store."""
        scheduler, loop = self.scheduler, self.loop
        is_stale = self._stalled_until is not None
        if self._edits:
            scheduler.workspace.catalog, self._is_edited = self._edits.pop(), True
        if self._is_edited:
            is_stale |= scheduler.load()
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + CHECK_INTERVAL
            loop.store.database.check_present()
            is_stale |= scheduler.check_clock()
        if is_stale:
            loop.start_afresh()
        if is_stale or self._is_edited:
            settings = scheduler.versions.settings or scheduler.workspace.catalog.settings
            loop.post(LimitsChanged(jobs=self._jobs or settings.jobs))
            loop.post(scheduler.project())
            self._is_edited = False


@redacted
def up(
    workspace: Workspace,
    *,
    jobs: int | None,
    duration: float | None,
    observer: Observer,
    keep_tasks: bool = False,
    stop: Callable[[], bool] = lambda: False,
    on_pass: Callable[[], None] = lambda: None,
) -> bool:
    """True if Ctrl-C ended it. `on_pass` is called several times a second until it stops, also while it waits."""
    with ExitStack() as stack:
        signals = stack.enter_context(stop_requests(lambda: None)) if workspace.layout.database_url else []
        command = _Up(workspace, jobs, duration, observer, lambda: bool(signals) or stop(), on_pass, stack)
        command.serve(keep_tasks=keep_tasks)
    return signal.SIGINT in (*signals, *command.stops)


class _Up:
    """One `up` from start to end. On PostgreSQL it may lead and stand by in turn, any number of times."""

    def __init__(
        self,
        workspace: Workspace,
        jobs: int | None,
        duration: float | None,
        observer: Observer,
        stop: Callable[[], bool],
        on_pass: Callable[[], None],
        stack: ExitStack,
    ) -> None:
        self._workspace, self._jobs, self._observer, self._stop, self._stack = workspace, jobs, observer, stop, stack
        self._duration, self._deadline = inf if duration is None else duration, inf
        self._on_pass, self._has_begun = on_pass, False
        self._catalog = workspace.catalog
        self._daemon: Daemon | None = None
        self._checker: AddressChecker | None = None
        self.stops: list[int] = []  # the signals that came while it led

    def serve(self, *, keep_tasks: bool) -> None:
        with reporting_waits(self._say), cancelling_waits(self._poll):
            while not self._try_to_lead(keep_tasks=keep_tasks):
                if not self._stand_by():
                    self._say("stopped")
                    return
                self._workspace.catalog = self._catalog

    def _stand_by(self) -> bool:
        """Wait until the leader's lease is free. False if it is time to stop."""
        from runner.scheduler.liveness.postgres import Standby

        is_cut_off = False
        with closing(Standby(self._workspace.layout)) as standby:
            while not self._poll():
                time.sleep(STANDBY_INTERVAL)
                try:
                    if standby.sees_a_vacancy():
                        return not self._poll()
                    is_cut_off = False
                except StoreError as error:
                    if not is_cut_off:
                        self._say(f"{error.message}; still standing by", warning=True)
                    is_cut_off = True
        return False

    def _try_to_lead(self, *, keep_tasks: bool) -> bool:
        """True if it led until it was told to stop."""
        try:
            with lead(self._workspace, "up", self._jobs, Clock(), self._observer, keep_tasks=keep_tasks) as scheduler:
                if scheduler:
                    self._lead(scheduler, keep_tasks=keep_tasks)
                    return True
            self._report_other_scheduler()
        except DisplacedError:
            self._say("this scheduler did not renew its lease in time; standing by", warning=True)
        except StoreError as error:
            if not self._has_begun or self._is_over():
                raise
            self._say(f"{error.message}; standing by", warning=True)
        return False

    def _lead(self, scheduler: Leader, *, keep_tasks: bool) -> None:
        self.stops, loaded = scheduler.stops, self._workspace.catalog
        self._daemon = daemon = Daemon(scheduler, self._jobs)
        if self._has_begun:
            self._say("taking over as the scheduler")
        self._begin(scheduler.versions.scheduled, scheduler.loop.store)
        scheduler.loop.post(scheduler.project())
        if self._catalog is not loaded:
            daemon.edited(self._catalog)
        with beating_in_waits(scheduler.beat_while_locked):
            while not self._poll():
                daemon.turn(self._deadline - time.monotonic())
            daemon.stop(keep_tasks=keep_tasks)

    def _report_other_scheduler(self) -> None:
        workspace = self._workspace
        with workspace.reading() as store:
            other = liveness(workspace.layout, store).last_scheduler()
            if not workspace.layout.database_url:
                raise FlowrunError(
                    f"a scheduler is running already on this state{f' (pid {other.pid})' if other else ''}",
                    Text(Command("status"), " shows what it is doing"),
                )
            self._begin(with_last_good(workspace).chosen(), store)
        self._say("standing by" + (f": the scheduler is pid {other.pid} on {other.host}" if other else ""))

    def _begin(self, workflows: Sequence[Workflow], store: Reader | None) -> None:
        if self._has_begun:
            return
        workspace, now, states = self._workspace, time.time(), store.job_states() if store else {}
        views = [job_view(flow, job, now, states.get(job.name), store) for flow in workflows for job in flow.jobs]
        self._observer([SchedulerStarted(workspace.root, workspace.state_dir, self._catalog.settings.timezone, views)])
        self._has_begun, self._deadline = True, time.monotonic() + self._duration
        self._stack.callback(lambda: self._checker.close() if self._checker else None)
        self._check_addresses(workflows)
        reloader = Reloader(workspace.snapshot, workspace.load, self._edited, warner(self._observer))
        self._stack.callback(reloader.close)

    def _edited(self, catalog: Catalog) -> None:
        self._catalog = catalog
        if daemon := self._daemon:
            daemon.edited(catalog)
        self._check_addresses([each for each in catalog.workflows.values() if self._workspace.covers(each.file)])

    def _check_addresses(self, workflows: Sequence[Workflow]) -> None:
        if self._checker is None and any(map(addresses_in, workflows)):
            from runner.scheduler.notifications.address_check import AddressChecker

            self._checker = AddressChecker(self._workspace.root, warner(self._observer))
        if self._checker:
            self._checker.check(workflows)

    def _poll(self) -> bool:
        """Between passes, and in each wait. True if it is time to stop."""
        if not (is_over := self._is_over()):
            self._on_pass()
        return is_over

    def _is_over(self) -> bool:
        return bool(self.stops) or self._stop() or time.monotonic() >= self._deadline

    def _say(self, text: str, warning: bool = False) -> None:
        self._observer([Notice(time.time(), text, warning)])
