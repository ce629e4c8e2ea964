"""What the commands that own runs tell their front as it happens. Times are epoch seconds."""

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
    task_count: int  # in a retry, without those that are kept
    seconds: float | None  # once it has ended
    slot: str | None
    parent: str | None  # the run that called it
    adopted: bool  # it was taken over just now, unfinished


class TaskChanged(NamedTuple):
    """A task left `pending`, or changed since."""

    at: float
    run: str
    job: str
    task: str
    state: TaskState
    reason: str
    attempts: int
    seconds: float | None  # once it has ended
    retrying: bool  # it waits for another attempt
    approval: str | None  # its text, while the task waits for it
    item_of: str | None  # the `foreach` that it is an instance of
    items: int  # how many that `foreach` has, or this one
    items_left: int
    held: bool = False  # by a condition or by a need outside its run
    queue: str | None = None  # in which it waits for a worker, once none has taken it at once
    remark: str = ""  # the part of the reason that matters even after a success


class TaskPrinted(NamedTuple):
    run: str
    task: str
    data: bytes  # not aligned to lines or characters


Event = SchedulerStarted | ProblemsFound | Notice | RunChanged | TaskChanged | TaskPrinted

# Called from the loop with each pass's events, so it must never block.
Observer = Callable[[Sequence[Event]], None]
