"""The scheduler's own duties around the loop, for `up` and `tick` alike: its lock, edits, the clock and stopping."""

import time
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import closing, contextmanager
from math import inf

from runner.engine import Shutdown, Workflows
from runner.execution.supervisor.processes import boot_id
from runner.model.errors import InvalidProjectError
from runner.model.records import Changes
from runner.model.text import counted
from runner.operations.project.claim import refuse_if_migrated
from runner.operations.project.last_good import ProjectVersions, in_force
from runner.operations.project.open_files import Waits
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer, ProblemsFound
from runner.operations.runtime.foreground import interrupt, local_attempts, prepare_state, warner
from runner.operations.runtime.reporter import Reporter
from runner.operations.runtime.signals import stop_requests
from runner.scheduler.bootstrap import open_loop
from runner.scheduler.clock import Clock
from runner.scheduler.liveness.base import LeaderLock
from runner.scheduler.liveness.lookup import liveness, take_the_lead
from runner.scheduler.loop import Loop
from runner.scheduler.retention.pruner import Pruner
from runner.store import clock_skew
from runner.store.backends.base import DisplacedError, StateGoneError
from runner.store.rename import carry_over_renames
from runner.timing import format_duration

DRAIN_TIMEOUT = 30.0
NOTIFICATION_TIMEOUT_AT_STOP = 5.0


class Leader:
    def __init__(
        self,
        workspace: Workspace,
        loop: Loop,
        lock: LeaderLock,
        pruner: Pruner,
        stops: list[int],
        observer: Observer,
    ) -> None:
        self.workspace, self.loop, self.lock, self.pruner, self.stops = workspace, loop, lock, pruner, stops
        self.versions = ProjectVersions(workspace, loop.store)
        self.waits = Waits(workspace)
        self._observer = observer

    def load(self, first_seen: float | None = None) -> bool:
        """Switch to the workspace's catalog. True if stored names changed, of which a running engine knows nothing.

        `first_seen` is the time from which a new job's slots are due, if not now.
        """
        versions = self.versions
        problems, news = versions.take()
        if problems:
            self._observer([ProblemsFound(problems)])
        for text in news:
            self.say(text)
        self.loop.peers.left_alone = versions.workflows.keys() - {workflow.name for workflow in versions.scheduled}
        self._schedule_awaited(self.waits.update(self.loop.clock.now(), first_seen))
        project = self.workspace.catalog._replace(workflows=versions.workflows)
        if is_renamed := carry_over_renames(self.loop.store, versions.scheduled, project):
            self.say("history and pauses have followed the rename")
        return is_renamed

    def _schedule_awaited(self, since: Mapping[str, float]) -> None:
        """For a file that was open for writing, its new jobs' slots are due from when it was first found."""
        if not since:
            return
        project, scheduled = self.project(), self.versions.scheduled
        names = {entry.workflow.name for entry in self.loop.engine.jobs.values()}
        for moment in set(since.values()):
            names.update(workflow.name for workflow in scheduled if since.get(workflow.file) == moment)
            so_far = [name for name in project.scheduled if name in names]
            self.loop.post(project._replace(scheduled=so_far, first_seen=moment))

    def project(self) -> Workflows:
        versions = self.versions
        return Workflows(versions.workflows, [workflow.name for workflow in versions.scheduled], boot_id())

    def check_clock(self) -> bool:
        """True if stored times changed, of which a running engine knows nothing."""
        store, now = self.loop.store, self.loop.clock.now()
        if clock_skew.is_in_step(store, now):
            return False
        with store.database.writing():
            ahead = clock_skew.reconcile(store, now)
        if ahead is not None:
            text = f"the state has times {format_duration(ahead)} in the future, so the clock was or is wrong"
            self.say(f"{text}; scheduling continues from now, and no slot that ran will run again", warning=True)
        return ahead is not None

    def turn(self, at_most: float = inf) -> Changes:
        changes = self.loop.turn(at_most)
        self.lock.beat()
        return changes

    def beat_while_locked(self) -> None:
        """Keep the lease, and with it the tasks on this machine: no standby could take over without the lock."""
        if self.loop.store.database.is_postgres:
            self.lock.beat()

    def drain(self, *, keep_tasks: bool = False) -> None:
        loop = self.loop
        signals_before = min(len(self.stops), 1)
        loop.post(Shutdown())
        loop.turn()
        if not keep_tasks:
            self._end_tasks(lambda: loop.engine.attempts, lambda: loop.post(Shutdown(interrupt=True)), signals_before)
        elif local_attempts(loop) and self._has_standby_elsewhere():
            self.say("a standby on another machine cannot adopt tasks without a queue, so those are not kept")
            self._end_tasks(lambda: local_attempts(loop), lambda: interrupt(loop, local_attempts(loop)), signals_before)
        if running := loop.engine.attempts:
            self.say(f"leaving {counted(len(running), 'task')} running, for the next start to adopt")
        signals = len(self.stops)
        loop.notifier.flush(NOTIFICATION_TIMEOUT_AT_STOP, lambda: len(self.stops) > signals)
        left = len(loop.engine.runs)
        self.say("stopped" + (f"; {counted(left, 'unfinished run')} will continue at the next start" if left else ""))

    def _end_tasks(self, running: Callable[[], Sized], stop: Callable[[], None], signals_before: int) -> None:
        if not running():
            return
        tasks = counted(len(running()), "task")
        self.say(f"stopping: waiting up to {DRAIN_TIMEOUT:.0f}s for {tasks}; Ctrl-C stops them now")
        deadline = time.monotonic() + DRAIN_TIMEOUT
        while running() and len(self.stops) == signals_before and time.monotonic() < deadline:
            self.turn()
        stop()
        while running():
            self.turn()

    def _has_standby_elsewhere(self) -> bool:
        return not all(each.is_here for each in liveness(self.workspace.layout, self.loop.store).standbys())

    def say(self, text: str, *, warning: bool = False) -> None:
        self._observer([Notice(self.loop.clock.now(), text, warning)])


@contextmanager
def lead(
    workspace: Workspace,
    command: str,
    jobs: int | None,
    clock: Clock,
    observer: Observer,
    *,
    keep_tasks: bool = False,
    first_seen: float | None = None,
) -> Iterator[Leader | None]:
    """None if another scheduler is running."""
    _refuse_if_nothing_to_run(workspace, observer)
    settings = prepare_state(workspace, observer)
    jobs = jobs or settings.jobs
    lock = take_the_lead(workspace.layout, command)
    if lock is None:
        yield None
        return
    layout, warn, reporter = workspace.layout, warner(observer), Reporter(observer, adopted_too=True)
    with (
        closing(lock),
        open_loop(layout, jobs, clock, reporter, warn, leading=True, lock=lock, keep_tasks=keep_tasks) as loop,
        closing(Pruner(layout, loop.store, clock, warn)) as pruner,
        stop_requests(loop.executor.wake) as stops,
    ):
        refuse_if_migrated(layout)  # `migrate` may have held the lock while this process waited for it.
        scheduler = Leader(workspace, loop, lock, pruner, stops, observer)
        scheduler.check_clock()
        scheduler.load(first_seen)
        loop.notifier.send_pending()
        try:
            yield scheduler
        except (StateGoneError, DisplacedError):
            # Nothing could adopt them, so the next scheduler would start the same work beside them.
            interrupt(loop, local_attempts(loop))
            raise


def _refuse_if_nothing_to_run(workspace: Workspace, observer: Observer) -> None:
    errors = [problem for problem in workspace.problems() if problem.severity == "error"]
    if workspace.snapshot.open_files:  # There may be something to run in a moment.
        return
    if errors:
        with workspace.reading() as store:
            if not any(workspace.covers(workflow.file) for workflow in in_force(workspace, store)[0].values()):
                raise InvalidProjectError(workspace.problems())
    elif not workspace.chosen() and workspace.is_project():
        warner(observer)(f"there are no workflow files in {workspace.root} yet")
    elif not workspace.chosen():
        workspace.require_workflows()
