"""The scheduler's own duties around the loop, for `up` and `tick` alike: its lock, edits, the clock and stopping."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import inf

from runner.engine.messages import Shutdown, Workflows
from runner.execution.supervisor.processes import boot_id
from runner.model.errors import InvalidProjectError
from runner.model.words import counted
from runner.operations.editions import Editions, in_force
from runner.operations.events import Notice, Observer, ProblemsFound
from runner.operations.outage import interrupt, local_attempts
from runner.operations.owning import carry_over_renames, prepare_state, warner
from runner.operations.reporting import Reporter
from runner.operations.signals import stop_requests
from runner.operations.workspace import Workspace
from runner.scheduler.assembly import open_loop
from runner.scheduler.clock import Clock
from runner.scheduler.loop import Loop
from runner.scheduler.presence import Lead, take_the_lead
from runner.scheduler.pruning import Pruner
from runner.store import timekeeping
from runner.store.database import DisplacedError, StateGoneError
from runner.timing import format_duration

DRAIN_SECONDS = 30.0
NOTICES_AWAITED_AT_STOP = 5.0


class Scheduler:
    def __init__(
        self,
        workspace: Workspace,
        loop: Loop,
        lock: Lead,
        pruner: Pruner,
        stops: list[int],
        observer: Observer,
    ) -> None:
        self.workspace, self.loop, self.lock, self.pruner, self.stops = workspace, loop, lock, pruner, stops
        self.editions = Editions(workspace, loop.store)
        self._observer = observer

    def load(self) -> bool:
        """Take up the workspace's catalog. True if stored names changed, of which a running engine knows nothing."""
        editions = self.editions
        problems, news = editions.take()
        if problems:
            self._observer([ProblemsFound(problems)])
        for text in news:
            self.say(text)
        self.loop.peers.left_alone = editions.workflows.keys() - {workflow.name for workflow in editions.scheduled}
        return carry_over_renames(self.loop.store, editions.scheduled)

    def project(self) -> Workflows:
        editions = self.editions
        return Workflows(editions.workflows, [workflow.name for workflow in editions.scheduled], boot_id())

    def check_clock(self) -> bool:
        """True if stored times changed, of which a running engine knows nothing."""
        store, now = self.loop.store, self.loop.clock.now()
        if timekeeping.is_in_step(store, now):
            return False
        with store.database.writing():
            ahead = timekeeping.reconcile(store, now)
        if ahead is not None:
            text = f"the state has times {format_duration(ahead)} in the future, so the clock was or is wrong"
            self.say(f"{text}; scheduling goes on from now, and no slot that ran will run again", warning=True)
        return ahead is not None

    def turn(self, at_most: float = inf) -> None:
        self.loop.turn(at_most)
        self.lock.beat()

    def drain(self, *, keep_tasks: bool = False) -> None:
        loop, running = self.loop, self.loop.engine.ledger.attempts
        signals_before = min(len(self.stops), 1)
        loop.post(Shutdown())
        loop.turn()
        if running and keep_tasks:
            self.say(f"leaving {counted(len(running), 'task')} running, for the next start to adopt")
        elif running:
            tasks = counted(len(running), "task")
            self.say(f"stopping: waiting up to {DRAIN_SECONDS:.0f}s for {tasks}; Ctrl-C stops them now")
            deadline = time.monotonic() + DRAIN_SECONDS
            while running and len(self.stops) == signals_before and time.monotonic() < deadline:
                self.turn()
            loop.post(Shutdown(interrupt=True))
            while running:
                self.turn()
        signals = len(self.stops)
        loop.notifier.flush(NOTICES_AWAITED_AT_STOP, lambda: len(self.stops) > signals)
        left = len(loop.engine.ledger.runs)
        self.say("stopped" + (f"; {counted(left, 'unfinished run')} will go on at the next start" if left else ""))

    def say(self, text: str, *, warning: bool = False) -> None:
        self._observer([Notice(self.loop.clock.now(), text, warning)])


@contextmanager
def lead(
    workspace: Workspace, command: str, jobs: int | None, clock: Clock, observer: Observer, *, keep_tasks: bool = False
) -> Iterator[Scheduler | None]:
    """None if another scheduler is at work."""
    _refuse_if_nothing_to_run(workspace, observer)
    settings = prepare_state(workspace, observer)
    lock = take_the_lead(workspace.layout, command)
    if lock is None:
        yield None
        return
    layout, warn, reporter = workspace.layout, warner(observer), Reporter(observer, adopted_too=True)
    with (
        closing(lock),
        open_loop(
            layout,
            jobs or settings.jobs,
            clock,
            reporter,
            warn,
            leading=True,
            lock=lock,
            keep_tasks=keep_tasks,
        ) as loop,
        closing(Pruner(layout, loop.store, clock, warn)) as pruner,
        stop_requests(loop.executor.wake) as stops,
    ):
        scheduler = Scheduler(workspace, loop, lock, pruner, stops, observer)
        scheduler.check_clock()
        scheduler.load()
        loop.notifier.send_pending()
        try:
            yield scheduler
        except (StateGoneError, DisplacedError):
            # Nothing could adopt them, so the next scheduler would start the same work beside them.
            interrupt(loop, local_attempts(loop))
            raise


def _refuse_if_nothing_to_run(workspace: Workspace, observer: Observer) -> None:
    if any(problem.severity == "error" for problem in workspace.problems()):
        with workspace.reading() as store:
            if not any(workspace.covers(workflow.file) for workflow in in_force(workspace, store)[0].values()):
                raise InvalidProjectError(workspace.problems())
    elif not workspace.chosen() and workspace.is_project():
        warner(observer)(f"there are no workflow files in {workspace.root} yet")
    elif not workspace.chosen():
        workspace.require_workflows()
