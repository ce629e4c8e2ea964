"""The shapes of every answer, ready for JSON. Times are ISO 8601 with the rule's offset; durations are seconds."""

from typing import Any, Literal, TypedDict

from runner.model.reasons import ReasonCode
from runner.model.states import Cause, RunState, TaskState


class AttemptView(TypedDict):
    attempt: int
    reason: str
    exit_code: int | None
    started: str | None
    ended: str | None


class TaskView(TypedDict):
    name: str
    state: TaskState
    reason: str
    reason_code: ReasonCode | None  # None if an older flowrun stored the reason
    remark: str  # the part of the reason that matters even after a success, such as that a result was not kept
    attempts: int
    exit_code: int | None
    started: str | None
    ended: str | None
    seconds: float | None
    output: Any  # "***" for an `output: secret`
    approval: str | None  # its text, while the task waits for it
    child: str | None  # the run that a `workflow` task started
    item: Any  # of an instance of a `foreach`
    items: list["TaskView"]  # a `foreach`'s instances, named `task/index`
    earlier_attempts: list[AttemptView]


class RunView(TypedDict):
    id: str
    workflow: str
    job: str
    cause: Cause
    parent: str | None  # the run that called it
    params: dict[str, Any]
    timezone: str
    slot: str | None  # None for a manual run
    slots: int  # above 1 where one record stands for a gap, from `slot` to `last_slot`
    last_slot: str | None
    state: RunState
    reason: str
    reason_code: ReasonCode | None
    created: str
    started: str | None
    ended: str | None
    seconds: float | None
    tasks: list[TaskView]  # in dependency order; empty where they were not asked for


class JobView(TypedDict):
    name: str
    workflow: str
    file: str
    description: str
    tags: list[str]
    enabled: bool
    paused: bool
    rule: str  # in words, such as "at 02:00 every day" or "manual runs only"
    timezone: str
    notes: list[str]  # such as what the next clock change will do
    task_count: int
    next: str | None
    last: RunView | None  # the latest run that started; without its tasks


class SlotView(TypedDict):
    job: str
    slot: str


class SchedulerView(TypedDict):
    command: str
    host: str
    pid: int
    since: str
    heartbeat: str
    running: bool  # False between ticks


class StandbyView(TypedDict):
    host: str
    pid: int
    since: str


class WorkerView(TypedDict):
    name: str  # host:pid
    state: Literal["serving", "draining", "silent", "failing"]  # the last: it cannot fetch from its queues
    queues: list[str]  # empty for every queue
    jobs: int  # the most tasks that it runs at once
    running: int
    since: str
    heartbeat: str


class ApprovalView(TypedDict):
    run: str
    job: str
    task: str
    text: str


class HolderView(TypedDict):
    run: str
    job: str
    tasks: list[str]
    places: int


class PoolView(TypedDict):
    name: str
    size: int
    holders: list[HolderView]


class StatusView(TypedDict):
    healthy: bool
    complaints: list[str]  # why it is not healthy
    stalls: list[str]  # those of them that are about a locked database, a queue or a worker
    project: str
    state: str
    scheduler: SchedulerView | None
    database: str | None  # PostgreSQL's address, with no password
    standbys: list[StandbyView]
    workers: list[WorkerView]
    broken: list[str]  # files
    job_count: int
    unfinished: list[RunView]  # without their tasks
    late: list[str]  # the ids of those that are past their `late`
    approvals: list[ApprovalView]  # that are waited for
    pools: list[PoolView]  # that are in use
    paused: list[str]  # jobs
    failing: list[RunView]  # each job's last run, where that failed
    upcoming: list[JobView]  # the next few to fire


class NodeView(TypedDict):
    name: str
    description: str
    action: str  # in words, without credentials; "" for a join
    foreach: str | None  # "3 items", or the template that gives them
    approval: str | None
    pool: str | None
    pool_size: int | None
    needs: list[str]  # `task`, `workflow/task` or `workflow/`
    outside_needs: list[str]  # those of them that are met in another job's run
    watches: list[str]  # what its conditions ask about; for a task that begins a job, the job's too
    upon: str
    needs_previous: bool
    statements: dict[str, str]  # by key: `when`, `if`, `stop_when`
    wait: float | None
    rule: str | None  # in words, if it has its own schedule or trigger, or is first in a job with a trigger
    stage: int  # from 0: one more than the highest among its needs, so a stage's tasks can run side by side
    usual_seconds: float | None


class GraphView(TypedDict):
    workflow: str
    tasks: list[NodeView]  # in dependency order


class PlannedJobView(JobView):
    overlap: str
    max_parallel: int | None
    tasks: list[NodeView]


class AssumptionView(TypedDict):
    term: str  # an external check or a condition as written, or else a sentence
    value: bool


# "from" is a keyword, hence this spelling.
PlanView = TypedDict(
    "PlanView",
    {
        "from": str,
        "to": str,
        "timezone": str,  # the one that the jobs share, else the project's
        "what_if": list[str],  # such as "sales/load takes 7h"
        "assumed": list[AssumptionView],
        "jobs": list[PlannedJobView],
        "runs": list[RunView],  # by slot; those after `to` are the first of jobs that have none before it
        "mentioned": dict[str, str],  # by id, the slot of each simulated run that a reason names
        "warnings": list[str],  # such as slots that will be skipped
    },
)


class MoveView(TypedDict):
    before: str
    after: str


class OutcomeChangeView(TypedDict):
    slot: str
    before: RunState
    after: RunState


class JobChangeView(TypedDict):
    job: str
    change: Literal["added", "removed", "changed"]
    renamed_from: str | None
    rule_before: str | None  # in words; None where the job does not exist
    rule_after: str | None
    edits: list[str]  # what else differs in its definition, in words
    added: list[str]  # slots
    removed: list[str]
    moved: list[MoveView]
    outcomes: list[OutcomeChangeView]  # of slots that both have
    first_before: str | None  # its first slot in the plan, which may lie after `to`
    first_after: str | None


PlanDiffView = TypedDict(
    "PlanDiffView",
    {
        "ref": str,
        "commit": str,
        "from": str,
        "to": str,
        "timezone": str,
        "what_if": list[str],
        "assumed": list[AssumptionView],
        "jobs": list[JobChangeView],
        "unchanged": int,  # how many jobs
        "not_compared": list[str],  # workflows with an error, now or at the ref
        "warnings": list[str],  # the plan's, about the jobs that change
    },
)
