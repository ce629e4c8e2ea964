"""What `up` and `run` tell their front as it happens. Times are epoch seconds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from runner.model.errors import Problem
from runner.model.states import RunState, TaskState
from runner.operations.views import JobView


class SchedulerStarted(NamedTuple):
    project: str
    state: str
    timezone: str
    jobs: Sequence[JobView]


class ProblemsFound(NamedTuple):
    problems: Sequence[Problem]


class Notice(NamedTuple):
    at: float
    text: str
    warning: bool = False


class RunChanged(NamedTuple):
    at: float
    run: str
    job: str
    state: RunState
    reason: str
    task_count: int
    seconds: float | None  # once it has ended


class TaskChanged(NamedTuple):
    """A task left `pending`, or changed since. A `waiting` task with attempts will be retried."""

    at: float
    run: str
    job: str
    task: str
    state: TaskState
    reason: str
    attempts: int
    seconds: float | None  # once it has ended


class TaskPrinted(NamedTuple):
    run: str
    task: str
    data: bytes  # not aligned to lines or characters


Event = SchedulerStarted | ProblemsFound | Notice | RunChanged | TaskChanged | TaskPrinted

# Called from the loop with each pass's events, so it must never block.
Observer = Callable[[Sequence[Event]], None]
