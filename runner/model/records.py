"""What is remembered about runs: the engine changes these records and the store keeps them.

Times are epoch seconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from runner.model.cursors import JobState
from runner.model.definitions import Workflow
from runner.model.states import Cause, Outcome, RunState, TaskState
from runner.statements.facts import Finding


@dataclass(slots=True, eq=False)
class Run:
    id: int
    workflow: str
    job: str
    cause: Cause
    timezone: str
    created: float
    slot: float | None = None
    slots: int = 1  # one record can stand for a gap, from `slot` to `last_slot`
    last_slot: float | None = None
    previous_slot: float | None = None
    state: RunState = "queued"
    reason: str = ""
    started: float | None = None
    ended: float | None = None
    ending: RunState | None = None  # the state it will end in, once its stopped tasks have gone
    owner: str | None = None
    only: Sequence[str] | None = None  # its tasks, where they are not simply its job's
    definition: str = ""  # the digest under which the store keeps it
    forced: bool = False  # it waits for no `when` and no outside need
    deadline: float | None = None  # of its wait for `when`
    stand_in: int | None = None  # the run that displaced this one
    stand_in_slot: float | None = None  # or the later slot that did
    sources: dict[str, int] | None = None  # the run in which each outside need was met, by `workflow/task`

    @property
    def nominal_slot(self) -> float:
        """A run by hand stands for no slot, but its tasks still want a time."""
        return self.created // 1 if self.slot is None else self.slot

    def task_names(self, definition: Workflow) -> Sequence[str]:
        return self.only if self.only is not None else definition.job(self.job).tasks


@dataclass(slots=True, eq=False)
class TaskRun:
    run: int
    name: str
    number: int  # its place in the run; names its logs
    state: TaskState = "pending"
    reason: str = "waiting for its needs"
    attempts: int = 0
    exit_code: int | None = None
    started: float | None = None  # of the latest attempt
    ended: float | None = None
    not_before: float | None = None
    supervisor: str | None = None  # that has the latest attempt
    deadline: float | None = None  # of its wait for `when` and outside needs
    fails_run: bool = False  # it was blocked from outside the run

    @property
    def attempt_id(self) -> str:
        return f"{self.run}.{self.number}.{self.attempts}"


class EarlierAttempt(NamedTuple):
    """A failed attempt that another follows."""

    run: int
    task: str
    attempt: int
    reason: str
    exit_code: int | None
    started: float | None
    ended: float | None


def task_key(workflow: str, task: str) -> str:
    return f"{workflow}/{task}"


def job_key(job: str) -> str:
    return f"{job}/"


@dataclass(slots=True)
class Summary:
    """The latest about one task or job, so that no statement has to search the history.

    Serials order events across the whole state, which times cannot: they tie, and clocks are set back.
    """

    key: str
    serial: int = 0  # of its last change
    started: float | None = None
    started_serial: int = 0
    started_run: int | None = None
    ended: float | None = None
    ended_serial: int = 0
    ended_run: int | None = None
    outcome: Outcome | None = None
    slot: float | None = None  # of the run in which it last ended
    succeeded: float | None = None
    succeeded_serial: int = 0
    failed: float | None = None
    failed_serial: int = 0
    success_slot: float | None = None  # the latest in which it succeeded


@dataclass(slots=True)
class Changes:
    """All that one step of the engine changed, to be committed as one."""

    records: dict[Run | TaskRun, None] = field(default_factory=dict)  # in the order of their last change
    definitions: dict[int, Workflow] = field(default_factory=dict)  # of new runs
    attempts: list[EarlierAttempt] = field(default_factory=list)
    jobs: dict[str, JobState] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    findings: dict[tuple[str, str], tuple[float, Finding]] = field(default_factory=dict)  # by carrier and term
    cancellations: list[tuple[int, str]] = field(default_factory=list)  # for other owners: run, reason

    def __bool__(self) -> bool:
        return bool(self.records or self.jobs or self.findings or self.cancellations)
