"""Scheduled jobs, unfinished runs and their tasks: the stored records, plus what the engine derives from them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from runner.engine.state.work_queue import Listener, Timer
from runner.model.definitions import Job, Task, Workflow
from runner.model.job_state import JobState
from runner.model.records import Run, TaskRun
from runner.model.states import Outcome, Place


class Phase(IntEnum):
    """What a task waits for. It is finer than the stored `state`, and is derived from the record on adoption."""

    NEEDS = auto()
    CONDITIONS = auto()  # `needs_previous`, `when` and `if`
    APPROVAL = auto()
    CLEARED = auto()  # its retry delay, or for its adopted run to continue
    QUEUED = auto()  # capacity, since this step
    DELAYED = auto()  # capacity, since an earlier step
    RECHECKING = auto()  # its conditions again, after a delay; capacity is reserved for it
    RUNNING = auto()
    ENDED = auto()


# A `foreach` runs without capacity of its own, and a retried one queues again the instances that had ended.
TRANSITIONS = {
    Phase.NEEDS: {Phase.CONDITIONS, Phase.APPROVAL, Phase.QUEUED, Phase.RUNNING, Phase.ENDED},
    Phase.CONDITIONS: {Phase.APPROVAL, Phase.QUEUED, Phase.RUNNING, Phase.ENDED},
    Phase.APPROVAL: {Phase.QUEUED, Phase.RUNNING, Phase.ENDED},
    Phase.CLEARED: {Phase.APPROVAL, Phase.QUEUED, Phase.RUNNING, Phase.ENDED},
    Phase.QUEUED: {Phase.DELAYED, Phase.RUNNING, Phase.ENDED},
    Phase.DELAYED: {Phase.RECHECKING, Phase.RUNNING, Phase.ENDED},
    Phase.RECHECKING: {Phase.CONDITIONS, Phase.RUNNING},
    Phase.RUNNING: {Phase.CLEARED, Phase.ENDED},
    Phase.ENDED: {Phase.QUEUED},
}
IN_QUEUE = frozenset({Phase.QUEUED, Phase.DELAYED})


class NeedStatus(NamedTuple):
    outcome: Outcome | None  # None: not yet
    words: str  # to follow the need's name: "which failed in run 7"
    keys: Sequence[str] = ()  # whose change could settle it
    run: int | None = None


@dataclass(slots=True, eq=False, repr=False)
class ScheduledJob:
    workflow: Workflow
    job: Job
    state: JobState
    timer: Timer | None = None
    listener: Listener | None = None
    held: bool = False  # it has slots that are due, but enough runs waiting
    has_fired: bool = False  # its condition has started a run since this engine began

    @property
    def is_on(self) -> bool:
        return self.workflow.enabled and not self.state.paused


@dataclass(slots=True, eq=False, repr=False)
class Limit:
    """A cap on running tasks, with those that wait for capacity under it."""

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
    jobs: Collection[str] = ()  # those of which it runs every task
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
    phase: Phase = Phase.NEEDS
    followers: list[LiveTask] = field(default_factory=list)
    needs: int = 0
    needs_succeeded: int = 0
    needs_failed: int = 0
    needs_skipped: int = 0
    limits: tuple[Limit, ...] = ()
    timer: Timer | None = None
    listener: Listener | None = None
    expiry: Timer | None = None
    outside: dict[str, NeedStatus] = field(default_factory=dict)  # its needs outside the run that have not ended
    outside_ended: tuple[NeedStatus, ...] = ()
    instances: list[LiveTask] = field(default_factory=list)  # of a `foreach`
    unfinished: int = 0  # of those
    group: LiveTask | None = None  # for one of them
    place: Place | None = None  # of an attempt that was handed to a queue, once that has been looked up

    def enter(self, phase: Phase) -> None:
        assert phase in TRANSITIONS[self.phase], f"'{self.key}' cannot go from {self.phase.name} to {phase.name}"
        self.phase = phase

    @property
    def waits_for_capacity(self) -> bool:
        return self.phase in IN_QUEUE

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


Ticket = tuple[int, int, int, int, LiveTask]  # -priority, run, task number and a serial: the order in which tasks start


def stop_listening(held: LiveRun | LiveTask) -> None:
    if held.listener:
        held.listener.close()
        held.listener = None
