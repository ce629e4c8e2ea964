"""What is remembered about runs: the engine changes these records and the store keeps them.

Times are epoch seconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from runner.conditions.facts import ProbeResult
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState
from runner.model.reasons import NO_REASON, PENDING, Reason
from runner.model.states import Cause, NotificationEvent, Outcome, RunState, TaskState

MAX_OUTPUT_BYTES = 4 * 2**20


@dataclass(slots=True, eq=False)
class Run:
    """One firing of a job, or the record of slots that did not run."""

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
    reason: Reason = NO_REASON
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
    params: dict[str, Any] | None = None
    detached: bool = False  # it belongs to whichever process is the scheduler, not to the one that made it
    parent_run: int | None = None
    as_of: float | None = None  # its parent's slot
    reopened: float | None = None  # when it was last retried
    notified: list[str] | None = None  # the notifications that must not be sent again
    repeats: int | None = None  # the failed run whose work this one tries again
    behind: int | None = None  # the overlapping run that it waits for

    @property
    def nominal_slot(self) -> float:
        """A manual run stands for no slot, but its tasks still want a time."""
        if self.slot is not None:
            return self.slot
        return self.created // 1 if self.as_of is None else self.as_of

    @property
    def is_for_chosen_slot(self) -> bool:
        return self.slot is not None and self.cause in ("hand", "backfill")

    @property
    def is_rerun(self) -> bool:
        """It does the work of some other time, so it replaces no run that is due meanwhile."""
        return self.reopened is not None or self.is_for_chosen_slot

    @property
    def due(self) -> float:
        """What lateness is counted from."""
        return self.created if self.slot is None else self.slot

    def task_names(self, definition: Workflow) -> Sequence[str]:
        return self.only if self.only is not None else definition.job(self.job).tasks

    def is_partial(self, job: Job) -> bool:
        """It was asked to run only some of the job's tasks, so its result counts only for those."""
        return self.cause == "hand" and self.only is not None and not set(self.only).issuperset(job.tasks)


@dataclass(slots=True, eq=False)
class TaskRun:
    """A task's part in one run."""

    run: int
    name: str
    number: int  # its position in the run; names its logs
    state: TaskState = "pending"
    reason: Reason = PENDING
    attempts: int = 0
    exit_code: int | None = None
    started: float | None = None  # of the latest attempt
    ended: float | None = None
    not_before: float | None = None
    supervisor: str | None = None  # that has the latest attempt
    deadline: float | None = None  # of its wait for `when` and outside needs
    blocked_by: int | None = None  # the run outside this one that blocked it; 0 if there was none
    cleared: bool = False  # its needs and conditions have let it go
    approved: bool = False
    attempts_before: int = 0  # those made before its run was retried
    item: str | None = None  # as JSON, for an instance of a `foreach`, which is named `task/index`
    output: str | None = None  # as JSON, which may say that it was not kept: read it through model.outputs
    secret: str | None = None  # an `output: secret`, until its run ends
    child: int | None = None  # the run that its latest attempt is
    pool: str | None = None

    @property
    def tries(self) -> int:
        return self.attempts - self.attempts_before

    def as_earlier_attempt(self, reason: Reason) -> "EarlierAttempt":
        return EarlierAttempt(self.run, self.name, self.attempts, reason, self.exit_code, self.started, self.ended)

    def reset(self) -> "EarlierAttempt | None":
        """Make it as if it had not run, but for its count of attempts. Returns the last of those."""
        last = self.as_earlier_attempt(self.reason) if self.tries else None
        self.state, self.reason, self.attempts_before = "pending", PENDING, self.attempts
        self.exit_code = self.started = self.ended = self.deadline = self.blocked_by = self.output = None
        self.cleared = self.approved = False
        return last

    @property
    def attempt_id(self) -> str:
        return f"{self.run}.{self.number}.{self.attempts}"


class EarlierAttempt(NamedTuple):
    """A failed attempt that another follows."""

    run: int
    task: str
    attempt: int
    reason: Reason
    exit_code: int | None
    started: float | None
    ended: float | None


class Order(NamedTuple):
    """What someone has asked for, stored until a process carries it out. Its first four fields say what is asked."""

    kind: str
    run: int = 0
    task: str = ""
    arguments: dict[str, Any] = {}
    author: str = "flowrun"
    reason: str = ""
    expires: float | None = None  # by the database's clock; None if it lasts until its run ends
    refusal: dict[str, Any] | None = None  # the error for which it was not carried out
    id: str = ""  # given by the store


class Notification(NamedTuple):
    run: int
    event: NotificationEvent
    at: float
    to: Sequence[str]  # as written, with its templates
    reason: str
    tasks: Sequence[str]  # those that failed


def stored_fields(record: Run | TaskRun) -> list[Any]:
    return [getattr(record, each.name) for each in fields(record)]


def task_key(workflow: str, task: str) -> str:
    return f"{workflow}/{task}"


def job_key(job: str) -> str:
    return f"{job}/"


class FileUse(NamedTuple):
    """The status of one version of a file that a condition matched.

    taken: an unfinished run has it, and it was due
    shown: an unfinished run can see it, though it was handled before, had not settled, or came later
    left: its run has ended without failing, and nobody has looked at the files since
    """

    version: str  # empty if none has settled yet
    stage: Literal["taken", "shown", "left", "failed", "handled"]
    run: int = 0
    first_run: int = 0  # that took this version


@dataclass(slots=True)
class Summary:
    """The latest about one task or job, so that no condition has to search the history.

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
    files: dict[str, dict[str, FileUse]] | None = None  # by file check, then by the digest of a path
    handled_until: float | None = None  # they have also handled the files that arrived before this


@dataclass(slots=True)
class Changes:
    """All that one step of the engine changed, to be committed as one."""

    records: dict[Run | TaskRun, None] = field(default_factory=dict)  # in the order of their last change
    definitions: dict[int, Workflow] = field(default_factory=dict)  # of new runs
    attempts: list[EarlierAttempt] = field(default_factory=list)
    jobs: dict[str, JobState] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    findings: dict[tuple[str, str], tuple[float, ProbeResult]] = field(
        default_factory=dict
    )  # by task or job, and check
    orders: list[Order] = field(default_factory=list)
    notifications: list[Notification] = field(default_factory=list)
    dropped: list[tuple[int, str]] = field(default_factory=list)  # tasks that their run no longer has
    lost_scratch: list[Run] = field(default_factory=list)  # whose scratch files are about to be removed
    erased_secrets: dict[TaskRun, bool] = field(default_factory=dict)  # each with whether it changed otherwise too
    at: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.records or self.jobs or self.summaries or self.findings or self.orders or self.notifications)
