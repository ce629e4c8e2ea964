"""What every command that owns runs does: at its start, at its end, and while its database is down."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import inf

from runner.engine import Cancellation, LiveRun, Workflows
from runner.execution.executor import CLUSTER
from runner.model.definitions import Catalog, Settings, Workflow
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.operations.project.claim import claim_state, refuse_if_migrated
from runner.operations.project.last_good import settings_in_force, with_last_good
from runner.operations.project.state_folder import prepare
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer
from runner.operations.runtime.reporter import Reporter
from runner.operations.runtime.signals import stop_requests
from runner.scheduler.bootstrap import open_loop
from runner.scheduler.clock import Clock
from runner.scheduler.liveness.lookup import scheduler_alive
from runner.scheduler.loop import Decision, Loop
from runner.store.backends.base import StoreError
from runner.store.reader import Reader
from runner.store.rename import carry_over_renames, is_rename_pending

NOTIFICATION_TIMEOUT = 30.0
RETRY_INTERVAL = 0.25
RENAME_TIMEOUT = 70.0  # A tick with a long task reads the files once a minute.
SAFE_SHARE = 2 / 3  # the share of a lease that is left just before it is renewed


class Outage:
    """An owner's time without its database. On PostgreSQL, others may consider it dead and retry its tasks."""

    def __init__(self, loop: Loop, layout: Layout, since: float) -> None:
        """`since` is monotonic. Make it at the first failure, while the engine still knows what is running."""
        self._loop, self._attempts = loop, local_attempts(loop)
        self._safe_for = layout.lease * SAFE_SHARE if layout.database_url else inf
        self.restart(since)

    def restart(self, since: float) -> None:
        self._safe_until = since + self._safe_for

    @property
    def is_too_long(self) -> bool:
        return time.monotonic() > self._safe_until

    def stop_tasks(self) -> int:
        """Those on this machine, once. Returns how many."""
        attempts, self._attempts = self._attempts, []
        interrupt(self._loop, attempts)
        return len(attempts)


def local_attempts(loop: Loop) -> list[str]:
    return [attempt for attempt, task in loop.engine.attempts.items() if task.supervisor != CLUSTER]


def interrupt(loop: Loop, attempts: Iterable[str]) -> None:
    """Without writing to the store."""
    for attempt in attempts:
        loop.executor.stop(attempt, "interrupt")
    loop.executor.release()


def prepare_state(workspace: Workspace, observer: Observer) -> Settings:
    """Make the state ready for writing, and return the settings that are in force. Raises if it is not ours to use."""
    refuse_if_migrated(workspace.layout)
    is_new = prepare(workspace.layout, workspace.root)
    claim_state(workspace)
    if is_new:
        observer([Notice(time.time(), f"creating new state in {workspace.state_dir}")])
    return settings_in_force(workspace) or workspace.catalog.settings


def warner(observer: Observer) -> Callable[[str], None]:
    return lambda text: observer([Notice(time.time(), text, warning=True)])


def apply_renames(
    layout: Layout,
    store: Reader,
    workflow: Workflow,
    catalog: Catalog,
    observer: Observer,
    is_stopped: Callable[[], bool] = lambda: False,
) -> None:
    """Before a run is made. A scheduler that has the old name would start runs beside it, so that goes first."""
    deadline, workflows = None, {**catalog.workflows, workflow.name: workflow}.values()
    while scheduler_alive(layout, store):
        if is_stopped() or not is_rename_pending(store, [workflow], catalog):
            return
        if deadline is None:
            deadline = time.monotonic() + RENAME_TIMEOUT
            observer([Notice(time.time(), f"waiting for the scheduler to apply the rename of '{workflow.name}'")])
        elif time.monotonic() > deadline:  # It does not schedule this workflow.
            workflows = {workflow.name: workflow}.values()
            break
        time.sleep(RETRY_INTERVAL)
    carry_over_renames(store, workflows, catalog)


class Foreground:
    """A process that owns runs only for as long as it lasts. A signal cancels them; a second one ends the wait."""

    def __init__(self, loop: Loop, layout: Layout, project: Workflows, stops: list[int], observer: Observer) -> None:
        self.loop, self._layout, self._project, self._stops, self._observer = loop, layout, project, stops, observer
        self.unfinished: dict[int, Run] = {}
        self._successors: dict[int, Run] = {}  # as they were read again after an outage or a rename
        self._engine = loop.engine
        loop.post(project)

    @property
    def interrupted(self) -> bool:
        return bool(self._stops)

    def begin(self, decide: Decision) -> list[LiveRun]:
        """The runs that the decision made or reopened."""
        changes = self.loop.turn(decide=decide)
        made = (r for r in changes.records if isinstance(r, LiveRun) and r.id in changes.definitions)
        runs = sorted((run for run in made if run.parent_run is None or run.reopened), key=lambda run: run.id)
        for run in runs:
            self.unfinished[run.id] = run
            self._successors.pop(run.id, None)
        return runs

    def latest(self, run: Run) -> Run:
        return self._successors.get(run.id, run)

    def wait(self, leaving: int = 0) -> list[Run]:
        """Continue until at most `leaving` of our runs are unfinished, and return those that ended."""
        ended: list[Run] = []
        while True:
            self._find_runs_again()
            ended += [self.unfinished.pop(run.id) for run in list(self.unfinished.values()) if run.ended is not None]
            if len(self.unfinished) <= (0 if self._stops else leaving) or len(self._stops) > 1:
                return ended
            for run in self.unfinished.values() if self._stops else ():
                if not run.ending:
                    self.loop.post(Cancellation(run.id, f"interrupted by {signal.Signals(self._stops[0]).name}"))
            last_contact = time.monotonic()
            try:
                self.loop.turn()
            except StoreError as error:
                if not self._layout.database_url:
                    raise
                self._wait_for_store(error, Outage(self.loop, self._layout, last_contact))

    def _wait_for_store(self, error: StoreError, outage: Outage) -> None:
        """Reload our runs from the store as soon as it answers, or raise."""
        loop = self.loop
        warner(self._observer)(f"{error.message}; tasks continue while the connection is retried")
        while True:
            loop.idle(RETRY_INTERVAL)
            try:
                loop.start_afresh()
                loop.post(self._project)
                loop.turn(0)
                self._find_runs_again()
                return
            except StoreError:
                if outage.is_too_long or self._stops:
                    raise

    def _find_runs_again(self) -> None:
        """A new engine has copies of its own."""
        engine, store = self.loop.engine, self.loop.store
        if engine is not self._engine:
            found = {run_id: engine.runs.get(run_id) or store.run(run_id) for run_id in self.unfinished}
            self.unfinished, self._engine = {run_id: run for run_id, run in found.items() if run}, engine
            self._successors.update(self.unfinished)


@contextmanager
def foreground(
    workspace: Workspace, jobs: int | None, observer: Observer, workflow: Workflow | None = None
) -> Iterator[Foreground]:
    """`workflow` is one that may have come from a file which the project ignores."""
    jobs = jobs or workspace.settings.jobs
    if workflow or workspace.is_project():
        prepare_state(workspace, observer)
    else:  # A stored run can be retried or cancelled from a folder that is no project, which must not claim the state.
        prepare(workspace.layout, workspace.root)
    reporter = Reporter(observer, adopted_too=False)
    with (
        open_loop(workspace.layout, jobs, Clock(), reporter, warner(observer), leading=False) as loop,
        stop_requests(loop.executor.wake) as stops,
    ):
        refuse_if_migrated(workspace.layout)  # From here on, `migrate` sees that this process is running.
        own = {workflow.name: workflow} if workflow else {}
        catalog = with_last_good(workspace).catalog
        project = Workflows({**catalog.workflows, **own})
        if workflow:
            apply_renames(workspace.layout, loop.store, workflow, catalog, observer, lambda: bool(stops))
        yield Foreground(loop, workspace.layout, project, stops, observer)
        loop.notifier.flush(NOTIFICATION_TIMEOUT, lambda: len(stops) > 1)
