"""What tasks printed."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from runner.execution.supervisor.logs import LIMIT, notice
from runner.model.errors import NotFoundError
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED
from runner.model.words import counted, nearest
from runner.operations.describing import task_name
from runner.operations.runs import find_run, run_id, tasks_of
from runner.operations.workspace import Workspace
from runner.store.reader import Reader

CHUNK = 1 << 16
FOLLOW_PAUSE = 0.1
REST_FACTOR = 10  # a follower rests this many times as long as it took to read the tasks, before it does so again
MOST_SEARCHED = 50
CUT_AT = LIMIT * 4 // 5
_CUT = re.compile(rb"\n\[flowrun: the log is too long: ([\d,]+) bytes are left out here]\n")


class LogChunk(NamedTuple):
    run: str
    task: str
    attempt: int
    data: bytes


class Source(NamedTuple):
    task: TaskRun
    attempt: int
    path: str

    @property
    def is_open(self) -> bool:
        return self.task.state == "running" and self.attempt == self.task.attempts


class LogFile:
    """Reads on from where it stopped, though the middle of the file may have been cut out since."""

    __slots__ = ("_cut_at", "_path", "_position")

    def __init__(self, path: str, cut_at: int = CUT_AT) -> None:
        self._path, self._cut_at = path, cut_at
        self._position = 0  # in all that the task wrote, cut or not

    def read(self) -> Iterator[bytes]:
        try:
            descriptor = os.open(self._path, os.O_RDONLY)
        except FileNotFoundError:  # it printed nothing
            return
        try:
            while data := self._next(descriptor):
                yield data
        finally:
            os.close(descriptor)

    def _next(self, descriptor: int) -> bytes:
        if self._position < self._cut_at:
            data = os.pread(descriptor, min(CHUNK, self._cut_at - self._position), self._position)
        else:
            while True:
                cut, marker = self._cut(descriptor)
                if (lost := self._cut_at + cut - self._position) > 0:
                    self._position += lost
                    return notice(f"the log is too long: {lost:,} bytes are left out here")
                data = os.pread(descriptor, CHUNK, self._position - cut + marker)
                if self._cut(descriptor) == (cut, marker):
                    break
        self._position += len(data)
        return data

    def _cut(self, descriptor: int) -> tuple[int, int]:
        """How many bytes are missing, and the size of the line that says so."""
        found = _CUT.match(os.pread(descriptor, 128, self._cut_at))
        return (int(found[1].replace(b",", b"")), found.end()) if found else (0, 0)


def read_logs(
    workspace: Workspace, target: str, task: str | None, *, attempt: int | None, follow: bool
) -> Iterator[LogChunk]:
    """Every attempt's output, oldest first, unless one is named. It takes in items, and the runs that were called."""
    return _Logs(workspace, run_id(workspace, target), task, attempt).read(follow=follow)


class _Logs:
    def __init__(self, workspace: Workspace, run: str, task: str | None, attempt: int | None) -> None:
        self._workspace, self._run, self._task, self._attempt = workspace, run, task, attempt

    def read(self, *, follow: bool) -> Iterator[LogChunk]:
        files: dict[str, LogFile] = {}
        closed: set[str] = set()
        while True:
            began = time.monotonic()
            sources, revision, is_over = self._look(follow=follow)
            rested = time.monotonic() + (time.monotonic() - began) * REST_FACTOR
            sources = [source for source in sources if source.path not in closed]
            while True:
                for task, attempt, path in sources:
                    for data in files.setdefault(path, LogFile(path)).read():
                        yield LogChunk(str(task.run), task.name, attempt, data)
                if is_over or not follow:
                    return
                closed.update(source.path for source in sources if not source.is_open)
                sources = [source for source in sources if source.is_open]
                time.sleep(FOLLOW_PAUSE)
                if self._is_stale(revision if time.monotonic() > rested else None):
                    break

    def _look(self, *, follow: bool) -> tuple[list[Source], int, bool]:
        with self._workspace.reading() as store:
            run = find_run(self._workspace, store, self._run)
            assert store
            tasks = _choose(tasks_of(store, run), self._task, run.id)
            is_over = run.ended is not None or not any(task.state in TASK_UNFINISHED for task in tasks)
            most = max((task.attempts for task in tasks), default=0)
            if (self._attempt or 0) > most and (is_over or not follow):
                raise NotFoundError(
                    f"there is no attempt {self._attempt}: run {run.id} got as far as {counted(most, 'attempt')}"
                )
            return list(_sources(self._workspace, store, tasks, self._attempt)), store.counters().revision, is_over

    def _is_stale(self, revision: int | None) -> bool:
        """Whether the run is over, or anything has been stored since `revision`."""
        with self._workspace.reading() as store:
            run = find_run(self._workspace, store, self._run)
            assert store
            return run.state not in ("queued", "running") or revision not in (None, store.counters().revision)


def with_logs(workspace: Workspace, run: str, names: Iterable[str]) -> list[str]:
    """Those among the first of these tasks that printed something."""
    if not (names := list(islice(names, MOST_SEARCHED))):
        return []
    with workspace.reading() as store:
        assert store
        tasks = filter(None, (store.task(int(run), name) for name in names))
        return [
            task.name
            for task in tasks
            if any(os.path.exists(source.path) for source in _sources(workspace, store, [task], None))
        ]


def _sources(workspace: Workspace, store: Reader, tasks: Iterable[TaskRun], attempt: int | None) -> Iterator[Source]:
    for task in tasks:
        if task.child is None:
            for number in range(1, task.attempts + 1):
                if attempt in (None, number):
                    yield Source(task, number, workspace.layout.log(task.run, task.number, number))
        elif attempt in (None, task.attempts):
            yield from _sources(workspace, store, _choose(store.tasks(task.child), None, task.child), None)


def _choose(tasks: list[TaskRun], name: str | None, run: int) -> list[TaskRun]:
    """Each `foreach` is followed by its instances."""
    places = {task.name: task.number for task in tasks if task.item is None}
    chosen = [task for task in tasks if name in (None, task.name, task_name(task))]
    if name is not None and not chosen:
        group = name.partition("/")[0]
        items = sum(task.item is not None and task_name(task) == group for task in tasks)
        hint = f"its items are '{group}/0' to '{group}/{items - 1}'" if items else nearest(name, list(places), "task")
        raise NotFoundError(f"run {run} has no task '{name}'", hint)
    return sorted(chosen, key=lambda task: places[task_name(task)])
