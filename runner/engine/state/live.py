"""Unfinished runs and their tasks: the stored records, plus what the engine can work out again from them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.engine.state.timers import Timer
from runner.model.definitions import Job, Task, Workflow
from runner.model.records import Run, TaskRun
from runner.model.states import Place

if TYPE_CHECKING:
    from runner.engine.state.listeners import Listener
    from runner.engine.waiting.external_needs import NeedStatus


@dataclass(slots=True, eq=False, repr=False)
class Limit:
    """A cap on running tasks, with those that wait for room under it."""

    size: int
    label: str
    used: int = 0
    used_by_others: int = 0  # the part of `used` that other owners have
    waiting: list[Ticket] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class LiveRun(Run):
    """A run that this engine owns."""

    workflow_def: Workflow
    job_def: Job
    names: frozenset[str]
    tasks: dict[str, LiveTask] = field(default_factory=dict)
    unfinished: int = 0
    active: bool = False  # past overlap, so its tasks may start
    timer: Timer | None = None
    listener: Listener | None = None
    expiry: Timer | None = None
    jobs: Collection[str] = ()  # those whose tasks it has all of
    numbers: int = 0  # given to tasks so far
    secret_holders: list[LiveTask] = field(default_factory=list)
    job_by_task: dict[str, Job] | None = None

    def all_tasks(self) -> Iterator[LiveTask]:
        for task in self.tasks.values():
            yield task
            yield from task.instances

    def job_of(self, task: str) -> Job:
        if self.only is None:
            return self.job_def
        if self.job_by_task is None:
            self.job_by_task = {name: job for job in self.workflow_def.jobs for name in job.tasks}
        return self.job_by_task[task]

    def __post_init__(self) -> None:
        whole = (job.name for job in self.workflow_def.jobs if self.names.issuperset(job.tasks))
        self.jobs = (self.job,) if self.only is None else frozenset(whole)


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class LiveTask(TaskRun):
    """A task of such a run."""

    live_run: LiveRun
    definition: Task
    followers: list[LiveTask] = field(default_factory=list)
    needs: int = 0
    needs_succeeded: int = 0
    needs_failed: int = 0
    needs_skipped: int = 0
    limits: tuple[Limit, ...] = ()
    ticket: Ticket | None = None  # its place in a queue; any other ticket of this task is stale
    timer: Timer | None = None
    listener: Listener | None = None
    expiry: Timer | None = None
    was_delayed: bool = False  # it had to wait for room
    has_place: bool = False  # room is kept for it while its conditions are asked again
    deciding: bool = True  # its needs have neither let it go nor ruled it out
    outside: dict[str, NeedStatus] = field(default_factory=dict)  # its needs outside the run that have not ended
    outside_ended: tuple[NeedStatus, ...] = ()
    instances: list[LiveTask] = field(default_factory=list)  # of a `foreach`
    unfinished: int = 0  # of those
    group: LiveTask | None = None  # for one of them
    place: Place | None = None  # of an attempt that was handed to a queue, once that has been looked up

    @property
    def is_group(self) -> bool:
        """It is running as its instances, and has no attempt of its own."""
        return self.state == "running" and self.item is None and self.definition.foreach is not None

    @property
    def fails_its_run(self) -> bool:
        return (self.state == "failed" or self.blocked_by is not None) and not self.definition.allow_failure

    @property
    def key(self) -> str:
        return f"{self.live_run.workflow}/{self.name}"


Ticket = tuple[int, int, int, int, LiveTask]  # -priority, run, task number and a serial: the order of service


def stop_listening(held: LiveRun | LiveTask) -> None:
    if held.listener:
        held.listener.close()
        held.listener = None
