"""What every command that owns runs does first and last."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from runner.engine.live import LiveRun
from runner.engine.messages import Cancellation, Workflows
from runner.model.definitions import Workflow
from runner.operations.editions import settings_in_force, with_last_good
from runner.operations.events import Notice, Observer
from runner.operations.reporting import Reporter
from runner.operations.signals import stop_requests
from runner.operations.state_folder import prepare
from runner.operations.workspace import Workspace
from runner.scheduler.assembly import open_loop
from runner.scheduler.clock import Clock
from runner.scheduler.loop import Decision, Loop
from runner.scheduler.presence import last_scheduler
from runner.store.reader import Reader
from runner.store.renaming import is_stored, old_names, rename

NOTICES_AWAITED_FOR = 30.0


def prepare_state(workspace: Workspace, observer: Observer) -> None:
    if prepare(workspace.layout, workspace.root):
        observer([Notice(time.time(), f"creating new state in {workspace.state_dir}")])
    settings_in_force(workspace)


def warner(observer: Observer) -> Callable[[str], None]:
    return lambda text: observer([Notice(time.time(), text, warning=True)])


def carry_over_renames(store: Reader, workflows: Iterable[Workflow]) -> bool:
    """True if there was anything to carry."""
    carried = False
    for old, new in old_names(workflows):
        if is_stored(store, old):
            carried = True
            with store.database.writing():
                rename(store, old, new)
    return carried


class Foreground:
    """A process that owns runs only for as long as it lasts. A signal cancels them; a second one ends the wait."""

    def __init__(self, loop: Loop, stops: list[int]) -> None:
        self.loop, self._stops = loop, stops
        self.unfinished: dict[int, LiveRun] = {}

    @property
    def interrupted(self) -> bool:
        return bool(self._stops)

    def begin(self, decide: Decision) -> list[LiveRun]:
        """The runs that the decision made or reopened."""
        changes = self.loop.turn(decide=decide)
        made = (r for r in changes.records if isinstance(r, LiveRun) and r.id in changes.definitions)
        runs = sorted((run for run in made if run.parent_run is None or run.reopened), key=lambda run: run.id)
        self.unfinished.update((run.id, run) for run in runs)
        return runs

    def wait(self, leaving: int = 0) -> list[LiveRun]:
        """Go on until at most `leaving` of our runs are unfinished, and return those that ended."""
        ended: list[LiveRun] = []
        while True:
            ended += [self.unfinished.pop(run.id) for run in list(self.unfinished.values()) if run.ended is not None]
            if len(self.unfinished) <= (0 if self._stops else leaving) or len(self._stops) > 1:
                return ended
            for run in self.unfinished.values() if self._stops else ():
                if not run.ending:
                    self.loop.post(Cancellation(run.id, f"interrupted by {signal.Signals(self._stops[0]).name}"))
            self.loop.turn()


@contextmanager
def foreground(
    workspace: Workspace, jobs: int | None, observer: Observer, workflow: Workflow | None = None
) -> Iterator[Foreground]:
    """`workflow` is one that may have come from a file which the project passes over."""
    jobs = jobs or workspace.settings.jobs
    prepare_state(workspace, observer)
    reporter = Reporter(observer, adopted_too=False)
    with (
        open_loop(workspace.layout, jobs, Clock(), reporter, warner(observer), leading=False) as loop,
        stop_requests(loop.executor.wake) as stops,
    ):
        own = {workflow.name: workflow} if workflow else {}
        if own and not ((scheduler := last_scheduler(workspace.layout)) and scheduler.alive):
            carry_over_renames(loop.store, own.values())
        loop.post(Workflows({**with_last_good(workspace).catalog.workflows, **own}))
        yield Foreground(loop, stops)
        loop.notifier.flush(NOTICES_AWAITED_FOR, lambda: len(stops) > 1)
