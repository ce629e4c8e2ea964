"""What tasks printed."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from itertools import islice
from typing import NamedTuple

from runner.execution.log_tail import LogFollower
from runner.model.errors import NotFoundError
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.model.states import TASK_UNFINISHED
from runner.model.text import counted, nearest
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import reading_run, tasks_of
from runner.operations.views.build import task_name
from runner.store.backends.base import Database, StoreError
from runner.store.cluster.logs import LogKey, open_log, read_now
from runner.store.connect import connect_postgres
from runner.store.reader import Reader
from runner.store.retention.files import were_removed

POLL_INTERVAL = 0.1
RETRY_INTERVAL = 0.5
REST_FACTOR = 10  # a follower rests this many times as long as it took to read the tasks, before it does so again
MAX_SEARCHED = 50


class LogChunk(NamedTuple):
    run: str
    task: str
    attempt: int
    data: bytes


class LogSource(NamedTuple):
    task: TaskRun
    attempt: int

    @property
    def key(self) -> LogKey:
        return self.task.run, self.task.number, self.attempt

    @property
    def is_open(self) -> bool:
        """One that is waiting may be waiting for a worker to begin it."""
        return self.task.state in TASK_UNFINISHED and self.attempt == self.task.attempts


def read_logs(
    workspace: Workspace,
    target: str,
    task: str | None,
    *,
    attempt: int | None,
    follow: bool,
    warn: Callable[[str], None] = lambda _: None,
) -> Iterator[LogChunk]:
    """Every attempt's output, oldest first, unless one is named. It includes items, and the runs that were called."""
    with reading_run(workspace, target) as (store, run):
        warnings = list(_pruning_warnings(store, run, task))
    for text in warnings:
        warn(text)
    return _Logs(workspace, str(run.id), task, attempt).read(warn, follow=follow)


def log_database(layout: Layout) -> AbstractContextManager[Database | None]:
    """The one that holds the logs, if they are not files. It is in no transaction, so it sees them grow."""
    return closing(connect_postgres(layout)) if layout.database_url else nullcontext()


class _Logs:
    def __init__(self, workspace: Workspace, run: str, task: str | None, attempt: int | None) -> None:
        self._workspace, self._run, self._task, self._attempt = workspace, run, task, attempt
        self._followers: defaultdict[LogKey, LogFollower] = defaultdict(LogFollower)
        self._closed: set[LogKey] = set()
        self._is_cut_off = False

    def read(self, warn: Callable[[str], None], *, follow: bool) -> Iterator[LogChunk]:
        with log_database(self._workspace.layout) as database:
            while True:
                try:
                    yield from self._read(database, follow=follow)
                    return
                except StoreError as error:
                    if not (follow and database):
                        raise
                    if not self._is_cut_off:
                        warn(f"{error.message}; the log continues when it is back")
                    self._is_cut_off = True
                    time.sleep(RETRY_INTERVAL)

    def _read(self, database: Database | None, *, follow: bool) -> Iterator[LogChunk]:
        """From where it stopped last."""
        followers, closed = self._followers, self._closed
        while True:
            began = time.monotonic()
            sources, revision, is_over = self._look(follow=follow)
            rested = time.monotonic() + (time.monotonic() - began) * REST_FACTOR
            sources = [source for source in sources if source.key not in closed]
            while True:
                for source in sources:
                    with open_log(database, self._workspace.layout, source.key) as file:
                        for data in followers[source.key].read(partial(read_now, file)):
                            yield LogChunk(str(source.task.run), source.task.name, source.attempt, data)
                self._is_cut_off = False
                if is_over or not follow:
                    return
                closed.update(source.key for source in sources if not source.is_open)
                sources = [source for source in sources if source.is_open]
                time.sleep(POLL_INTERVAL)
                if self._is_stale(revision if time.monotonic() > rested else None):
                    break

    def _look(self, *, follow: bool) -> tuple[list[LogSource], int, bool]:
        with reading_run(self._workspace, self._run) as (store, run):
            tasks = _choose(tasks_of(store, run), self._task, run.id)
            is_over = run.ended is not None or not any(task.state in TASK_UNFINISHED for task in tasks)
            most = max((task.attempts for task in tasks), default=0)
            if (self._attempt or 0) > most and (is_over or not follow):
                raise NotFoundError(
                    f"there is no attempt {self._attempt}: run {run.id} got as far as {counted(most, 'attempt')}"
                )
            return list(_sources(store, tasks, self._attempt)), store.counters().revision, is_over

    def _is_stale(self, revision: int | None) -> bool:
        """Whether the run is over, or anything has been stored since `revision`."""
        with reading_run(self._workspace, self._run) as (store, run):
            return run.state not in ("queued", "running") or revision not in (None, store.counters().revision)


def with_logs(workspace: Workspace, run: str, names: Iterable[str]) -> list[str]:
    """Those among the first of these tasks that printed something."""
    if not (names := list(islice(names, MAX_SEARCHED))):
        return []
    with workspace.reading() as store:
        assert store
        tasks = filter(None, (store.task(int(run), name) for name in names))
        return [
            task.name
            for task in tasks
            if any(_has_log(workspace, store, source) for source in _sources(store, [task], None))
        ]


def _has_log(workspace: Workspace, store: Reader, source: LogSource) -> bool:
    with open_log(store.database, workspace.layout, source.key) as file:
        return file.seek(0, os.SEEK_END) > 0


def _sources(store: Reader, tasks: Iterable[TaskRun], attempt: int | None) -> Iterator[LogSource]:
    for task in tasks:
        if task.child is None:
            for number in range(1, task.attempts + 1):
                if attempt in (None, number):
                    yield LogSource(task, number)
        elif attempt in (None, task.attempts):
            yield from _sources(store, _choose(store.tasks(task.child), None, task.child), None)


def _choose(tasks: list[TaskRun], name: str | None, run: int) -> list[TaskRun]:
    """Each `foreach` is followed by its instances."""
    positions = {task.name: task.number for task in tasks if task.item is None}
    chosen = [task for task in tasks if name in (None, task.name, task_name(task))]
    if name is not None and not chosen:
        group = name.partition("/")[0]
        items = sum(task.item is not None and task_name(task) == group for task in tasks)
        hint = (
            f"its items are '{group}/0' to '{group}/{items - 1}'" if items else nearest(name, list(positions), "task")
        )
        raise NotFoundError(f"run {run} has no task '{name}'", hint)
    return sorted(chosen, key=lambda task: positions[task_name(task)])


def _pruning_warnings(store: Reader, run: Run, name: str | None) -> Iterator[str]:
    """For the run, or one of its tasks, and the runs that it called."""
    tasks = [task for task in store.tasks(run.id) if name in (None, task.name, task_name(task))]
    if (removed := were_removed(store, run, "logs")) and any(task.attempts and not task.child for task in tasks):
        which = "" if removed == "all" else " from before it was retried"
        yield f"the logs of run {run.id}{which} were pruned to stay within `retention.size`"
    for task in tasks:
        if task.child and (child := store.run(task.child)):
            yield from _pruning_warnings(store, child, None)
        elif task.child:
            yield f"run {task.child}, which '{task.name}' called, was pruned with its logs"
