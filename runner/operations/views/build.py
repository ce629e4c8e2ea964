"""Turn records and definitions into views."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from runner.actions import action_of
from runner.model.definitions import Job, Task, Workflow
from runner.model.dependencies import names_in, own_conditions
from runner.model.history import History
from runner.model.job_state import JobState
from runner.model.outputs import not_kept_note, shown_output
from runner.model.records import EarlierAttempt, Run, TaskRun
from runner.model.text import counted
from runner.operations.views import AttemptView, JobView, NodeView, RunView, TaskView
from runner.operations.views.next_start import next_start
from runner.timing import Schedule, iso

_FOLLOWS = {
    "all_success": "after {all}",
    "any_success": "after {any}",
    "all_failure": "after a failure of {all}",
    "any_failure": "after a failure of {any}",
    "all_done": "after {all}, pass or fail",
    "any_done": "after {any}, pass or fail",
    "none_failed": "after {all}, unless one failed",
}
MAX_NEEDS_NAMED = 6

# A run's slot, start and end are often one instant, which other runs share.
_iso = lru_cache(maxsize=256)(iso)
# Many jobs share a rule.
_in_words = lru_cache(maxsize=2048)(Schedule.describe)
_slot_after = lru_cache(maxsize=2048)(Schedule.after)
_notes = lru_cache(maxsize=2048)(Schedule.notes)


def time_view(moment: float | None, zone: str) -> str | None:
    return None if moment is None else _iso(moment, zone)


def seconds_taken(record: Run | TaskRun) -> float | None:
    """For a retried run, since then."""
    started = (isinstance(record, Run) and record.reopened) or record.started
    return None if record.started is None or record.ended is None else round(max(record.ended - (started or 0), 0), 3)


def task_name(record: TaskRun) -> str:
    """An instance of a `foreach` goes by its task."""
    return record.name if record.item is None else record.name.partition("/")[0]


def awaited_approval(record: TaskRun, task: Task) -> str | None:
    is_held = record.state == "waiting" and record.cleared and not record.approved and record.item is None
    return task.approval if is_held else None


def run_view(
    run: Run, tasks: Iterable[TaskRun] = (), attempts: Sequence[EarlierAttempt] = (), workflow: Workflow | None = None
) -> RunView:
    """Tasks need their run's `workflow`."""
    zone = run.timezone
    earlier: defaultdict[str, list[AttemptView]] = defaultdict(list)
    for attempt in attempts:
        earlier[attempt.task].append(
            {
                "attempt": attempt.attempt,
                "reason": str(attempt.reason),
                "exit_code": attempt.exit_code,
                "started": time_view(attempt.started, zone),
                "ended": time_view(attempt.ended, zone),
            }
        )
    views: dict[str, TaskView] = {}
    for task in tasks:  # A `foreach` comes before its instances.
        assert workflow
        name = task_name(task)
        view = _task_view(task, workflow.tasks[name], zone, earlier.get(task.name, []))
        if task.item is None:
            views[name] = view
        else:
            views[name]["items"].append(view)
    return {
        "id": str(run.id),
        "workflow": run.workflow,
        "job": run.job,
        "cause": run.cause,
        "parent": None if run.parent_run is None else str(run.parent_run),
        "params": run.params or {},
        "timezone": zone,
        "slot": time_view(run.slot, zone),
        "slots": run.slots,
        "last_slot": time_view(run.last_slot, zone),
        "state": run.state,
        "reason": str(run.reason),
        "reason_code": run.reason.code,
        "created": _iso(run.created, zone),
        "started": time_view(run.started, zone),
        "ended": time_view(run.ended, zone),
        "seconds": seconds_taken(run),
        "tasks": list(views.values()),
    }


def _task_view(task: TaskRun, definition: Task, zone: str, earlier: list[AttemptView]) -> TaskView:
    is_secret = definition.output == "secret" and task.state == "success"
    return {
        "name": task.name,
        "state": task.state,
        "reason": str(task.reason),
        "reason_code": task.reason.code,
        "remark": task.reason.remark if task.reason.code else not_kept_note(task.output),
        "attempts": task.attempts,
        "exit_code": task.exit_code,
        "started": time_view(task.started, zone),
        "ended": time_view(task.ended, zone),
        "seconds": seconds_taken(task),
        "output": "***" if is_secret else shown_output(task.output),
        "approval": awaited_approval(task, definition),
        "child": None if task.child is None else str(task.child),
        "item": task.item and json.loads(task.item),
        "items": [],
        "earlier_attempts": earlier,
    }


def schedule_of(job: Job, state: JobState | None, now: float) -> Schedule | None:
    return (state or JobState(job.name, now, now, [])).schedule(job.rule, now)


def rule_in_words(workflow: Workflow, job: Job, schedule: Schedule | None) -> str:
    when = None if job.when == job.trigger else job.when
    if schedule:
        start = _in_words(schedule)
    elif job.trigger:
        start = f"when {job.trigger}"
    elif job.follows_needs:
        head = workflow.tasks[job.head]
        start = _FOLLOWS[head.upon].format(all=_joined(head.needs, "and"), any=_joined(head.needs, "or"))
    else:
        start = "manual runs only"
    return ", ".join(filter(None, (start, when and f"once {when}", job.if_ and f"if {job.if_}")))


def _joined(names: Sequence[str], word: str) -> str:
    *rest, last = names[:MAX_NEEDS_NAMED]
    if len(names) > MAX_NEEDS_NAMED:
        last = f"{len(names) - len(rest):,} more"
    return f"{', '.join(rest)} {word} {last}" if rest else last


def next_run(workflow: Workflow, job: Job, now: float, state: JobState | None, past: History | None) -> float | None:
    if not workflow.enabled or (state and state.paused):
        return None
    schedule = schedule_of(job, state, now)
    return _slot_after(schedule, now) if schedule else next_start(workflow, job, state, past, now)


def job_view(
    workflow: Workflow,
    job: Job,
    now: float,
    state: JobState | None,
    past: History | None = None,
    last: Run | None = None,
) -> JobView:
    schedule = schedule_of(job, state, now)
    return {
        "name": job.name,
        "workflow": workflow.name,
        "file": workflow.file,
        "description": (
            workflow.tasks[job.tasks[0]].description if job.name != workflow.name else workflow.description
        ),
        "tags": list(workflow.tags),
        "enabled": workflow.enabled,
        "paused": bool(state and state.paused),
        "rule": rule_in_words(workflow, job, schedule),
        "timezone": job.timezone,
        "notes": list(_notes(schedule, now)) if schedule else [],
        "task_count": len(job.tasks),
        "next": time_view(next_run(workflow, job, now, state, past), job.timezone),
        "last": run_view(last) if last else None,
    }


def node_views(workflow: Workflow, names: Collection[str], usual: Mapping[str, float]) -> list[NodeView]:
    wanted = set(names)
    jobs = {name: job for job in workflow.jobs if not wanted.isdisjoint(job.tasks) for name in job.tasks}
    stages: dict[str, int] = {}
    nodes: list[NodeView] = []
    for name in names:
        task, job = workflow.tasks[name], jobs[name]
        stages[name] = 1 + max((stages.get(need, -1) for need in task.needs), default=-1)
        outside = [need for need in task.needs if jobs.get(need) is not job]
        begins = len(outside) == len(task.needs)
        has_rule = name == job.head or (begins and job.trigger)
        conditions = {"when": task.when, "if": task.if_, "stop_when": task.stop_when}
        nodes.append(
            {
                "name": name,
                "description": task.description,
                "action": action_of(task).describe(task),
                "foreach": counted(len(task.foreach), "item")
                if isinstance(task.foreach, list | tuple)
                else task.foreach,
                "approval": task.approval,
                "pool": task.pool,
                "pool_size": workflow.pools.get(task.pool or ""),
                "needs": list(task.needs),
                "outside_needs": outside,
                "watches": names_in(own_conditions(task) + (own_conditions(job) if begins else [])),
                "upon": task.upon,
                "needs_previous": task.needs_previous,
                "statements": {key: text for key, text in conditions.items() if text},
                "wait": task.wait,
                "rule": rule_in_words(workflow, job, job.schedule) if has_rule and not job.follows_needs else None,
                "stage": stages[name],
                "usual_seconds": usual.get(name),
            }
        )
    return nodes
