"""What the engine is told (nouns) and what it orders (verbs)."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from runner.conditions.facts import Facts, Probe, ProbeResult
from runner.engine.state.live import LiveRun, LiveTask
from runner.model.definitions import Job, Task, Workflow
from runner.model.launch import Ended, NeverBegan
from runner.model.records import Changes, Run, Summary, TaskRun
from runner.model.states import Cause, Place


class Workflows(NamedTuple):
    """The project as it is from now on."""

    workflows: Mapping[str, Workflow]
    scheduled: Sequence[str] = ()  # those whose jobs this engine starts
    boot: str = ""  # differs each time the machine has booted
    first_seen: float | None = None  # for a new job, if not now


class RunRequest(NamedTuple):
    workflow: Workflow
    job: Job
    only: Sequence[str] | None = None
    params: dict[str, Any] | None = None  # resolved; None takes the rule's and the defaults
    slot: float | None = None
    forced: bool = False
    cause: Cause = "hand"


class Reopening(NamedTuple):
    """A finished run, to be retried."""

    run: Run
    workflow: Workflow
    tasks: Sequence[TaskRun]
    start: str | None = None  # a task to run again even if it succeeded
    children: Sequence["Reopening"] = ()  # the runs of its `workflow` tasks that did not succeed


class ChildOpened(NamedTuple):
    """From inside the engine: a `workflow` task has made its run."""

    run: LiveRun


class Approval(NamedTuple):
    run: int
    task: str


class Orphan(NamedTuple):
    """An unfinished run whose owner has gone, for this engine to continue."""

    run: Run
    workflow: Workflow
    tasks: Sequence[TaskRun]
    cancel: str | None = None  # a reason to end it instead


class Cancellation(NamedTuple):
    run: int
    reason: str


class ForeignRun(NamedTuple):
    id: int
    workflow: str
    names: frozenset[str]
    state: str
    cause: str = "schedule"
    is_rerun: bool = False
    active: bool = True  # it is not itself waiting for an overlapping run


class ForeignWork(NamedTuple):
    """All that other owners have unfinished."""

    runs: Sequence[ForeignRun]
    summaries: Sequence[Summary] = ()  # that they have changed
    pools: Mapping[str, int] = {}  # how much of each they hold
    paused: Collection[str] = ()  # every paused job
    scheduled_tasks: int = 0  # that other schedulers have running, as an earlier tick may; they count under `jobs`


class Probed(NamedTuple):
    id: int
    result: ProbeResult
    lasting: bool = False  # asking again would give the same


class Downtime(NamedTuple):
    """The machine slept, or its clock jumped forward, since the last step."""


class ClockSetBack(NamedTuple):
    seconds: float


class Shutdown(NamedTuple):
    """Start nothing new; with `interrupt`, stop what is running too."""

    interrupt: bool = False


class Committed(NamedTuple):
    """The changes of every earlier step are in the store."""


class Supervisors(NamedTuple):
    """Who gets the attempts that start from now on."""

    local: str | None = None
    queued: str | None = None  # for tasks with a `queue`


class AttemptMoved(NamedTuple):
    """Where an attempt that was handed to a queue is now."""

    attempt: str
    place: Place
    reason: str


class LimitsChanged(NamedTuple):
    jobs: int | None = None
    budget: float | None = None  # how many more processes may be started at all


class TickStarted(NamedTuple):
    """No later slot fires, and no condition starts a second run."""

    at: float


class JobsEnd(NamedTuple):
    """For a plan: these jobs have no runs after these times, and their later slots are assumed to succeed."""

    until: Mapping[str, float]


class SlotsAssumed(NamedTuple):
    """For a plan: the slots of stored jobs up to this time are not run, and are assumed to succeed."""

    until: float


class OutcomesAssumed(NamedTuple):
    """For a plan: whatever has ended so far has already started the jobs that need it."""


Event = (
    Workflows
    | RunRequest
    | Orphan
    | Cancellation
    | ForeignWork
    | Downtime
    | ClockSetBack
    | Shutdown
    | Ended
    | NeverBegan
    | Probed
    | Reopening
    | Approval
    | ChildOpened
    | Committed
    | Supervisors
    | AttemptMoved
    | LimitsChanged
    | TickStarted
    | JobsEnd
    | SlotsAssumed
    | OutcomesAssumed
)


class Start(NamedTuple):
    task: LiveTask


class Stop(NamedTuple):
    attempt: str
    why: str


class StartProbe(NamedTuple):
    id: int
    probe: Probe
    workflow: Workflow
    task: Task | None
    facts: Facts


Instruction = Start | Stop | StartProbe


class EngineCounters(NamedTuple):
    """Every owner of a store draws on the same ones, so they go in and out of each step."""

    next_run: int = 1
    serial: int = 0  # orders the changes of summaries


class Step(NamedTuple):
    changes: Changes
    instructions: Sequence[Instruction]
    counters: EngineCounters
