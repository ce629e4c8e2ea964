"""The shapes of every answer, ready for JSON. Times are ISO 8601 with the rule's offset; durations are seconds."""

from typing import Any, TypedDict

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
    attempts: int
    exit_code: int | None
    started: str | None
    ended: str | None
    seconds: float | None
    output: Any
    earlier_attempts: list[AttemptView]


class RunView(TypedDict):
    id: str
    workflow: str
    job: str
    cause: Cause
    slot: str | None  # None for a run by hand
    slots: int  # above 1 where one record stands for a gap, from `slot` to `last_slot`
    last_slot: str | None
    state: RunState
    reason: str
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
    rule: str  # in words, such as "at 02:00 every day" or "only by hand"
    timezone: str
    notes: list[str]  # such as what the next clock change will do
    task_count: int
    next: str | None
    last: RunView | None  # the latest run that started; without its tasks


class SchedulerView(TypedDict):
    command: str
    pid: int
    since: str
    heartbeat: str


class StatusView(TypedDict):
    healthy: bool
    complaints: list[str]  # why it is not healthy
    project: str
    state: str
    scheduler: SchedulerView | None
    broken: list[str]  # files
    job_count: int
    unfinished: list[RunView]  # without their tasks
    failing: list[RunView]  # each job's last run, where that failed
    upcoming: list[JobView]  # the next few to fire


class NodeView(TypedDict):
    name: str
    description: str
    action: str  # the command, or "" for a join
    needs: list[str]
    upon: str
    stage: int  # from 0: one more than the highest among its needs, so a stage's tasks can run side by side
    usual_seconds: float | None


class GraphView(TypedDict):
    workflow: str
    tasks: list[NodeView]  # in dependency order


class PlannedJobView(JobView):
    overlap: str
    max_parallel: int | None
    tasks: list[NodeView]


# "from" is a keyword, hence this spelling.
PlanView = TypedDict(
    "PlanView",
    {
        "from": str,
        "to": str,
        "timezone": str,  # the project's
        "jobs": list[PlannedJobView],
        "runs": list[RunView],  # by slot; those after `to` are the first of jobs that have none before it
        "warnings": list[str],  # such as slots that will be skipped
    },
)
