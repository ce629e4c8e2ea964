"""What tasks printed."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from runner.model.errors import NotFoundError
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED
from runner.model.words import counted, nearest
from runner.operations.runs import find_run, tasks_of
from runner.operations.workspace import Workspace

CHUNK = 1 << 16
FOLLOW_PAUSE = 0.1


class LogChunk(NamedTuple):
    run: str
    task: str
    attempt: int
    data: bytes


def read_logs(
    workspace: Workspace, target: str, task: str | None, *, attempt: int | None, follow: bool
) -> Iterator[LogChunk]:
    """Every attempt's output, oldest first, unless one attempt is named."""
    offsets: dict[str, int] = {}
    while True:
        with workspace.reading() as store:
            run = find_run(workspace, store, target)
            assert store
            tasks = _choose(tasks_of(store, run), task, attempt, run.id)
        target = str(run.id)
        for record in tasks:
            for number in range(1, record.attempts + 1) if attempt is None else [attempt]:
                path = workspace.layout.log(run.id, record.number, number)
                for data in _read_from(path, offsets.get(path, 0)):
                    offsets[path] = offsets.get(path, 0) + len(data)
                    yield LogChunk(target, record.name, number, data)
        if not (follow and run.ended is None and any(record.state in TASK_UNFINISHED for record in tasks)):
            return
        time.sleep(FOLLOW_PAUSE)


def _choose(tasks: list[TaskRun], name: str | None, attempt: int | None, run: int) -> list[TaskRun]:
    chosen = [task for task in tasks if name in (None, task.name)]
    if name is not None and not chosen:
        raise NotFoundError(f"run {run} has no task '{name}'", nearest(name, [task.name for task in tasks], "task"))
    if attempt is not None and attempt > (most := max((task.attempts for task in chosen), default=0)):
        raise NotFoundError(f"there is no attempt {attempt}: run {run} got as far as {counted(most, 'attempt')}")
    return chosen


def _read_from(path: str, offset: int) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            while data := file.read(CHUNK):
                yield data
    except FileNotFoundError:  # it printed nothing
        return
