"""Turn records and definitions into views."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from runner.model.cursors import JobState
from runner.model.definitions import Job, Workflow
from runner.model.records import EarlierAttempt, Run, TaskRun
from runner.operations.views import AttemptView, JobView, NodeView, RunView, TaskView
from runner.timing import Schedule, iso


def time_view(moment: float | None, zone: str) -> str | None:
    return None if moment is None else iso(moment, zone)


def seconds_taken(record: Run | TaskRun) -> float | None:
    return None if record.started is None or record.ended is None else round(max(record.ended - record.started, 0), 3)


def run_view(run: Run, tasks: Iterable[TaskRun] = (), attempts: Sequence[EarlierAttempt] = ()) -> RunView:
    zone = run.timezone
    earlier: defaultdict[str, list[AttemptView]] = defaultdict(list)
    for attempt in attempts:
        earlier[attempt.task].append(
            {
                "attempt": attempt.attempt,
                "reason": attempt.reason,
                "exit_code": attempt.exit_code,
                "started": time_view(attempt.started, zone),
                "ended": time_view(attempt.ended, zone),
            }
        )
    return {
        "id": str(run.id),
        "workflow": run.workflow,
        "job": run.job,
        "cause": run.cause,
        "slot": time_view(run.slot, zone),
        "slots": run.slots,
        "last_slot": time_view(run.last_slot, zone),
        "state": run.state,
        "reason": run.reason,
        "created": iso(run.created, zone),
        "started": time_view(run.started, zone),
        "ended": time_view(run.ended, zone),
        "seconds": seconds_taken(run),
        "tasks": [_task_view(task, zone, earlier.get(task.name, [])) for task in tasks],
    }


def _task_view(task: TaskRun, zone: str, earlier: list[AttemptView]) -> TaskView:
    return {
        "name": task.name,
        "state": task.state,
        "reason": task.reason,
        "attempts": task.attempts,
        "exit_code": task.exit_code,
        "started": time_view(task.started, zone),
        "ended": time_view(task.ended, zone),
        "seconds": seconds_taken(task),
        "output": None,
        "earlier_attempts": earlier,
    }


def schedule_of(job: Job, state: JobState | None, now: float) -> Schedule | None:
    return (state or JobState(job.name, now, now, [])).schedule(job.rule, now)


def job_view(workflow: Workflow, job: Job, now: float, state: JobState | None, last: Run | None = None) -> JobView:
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
        "rule": schedule.describe() if schedule else "only by hand",
        "timezone": job.timezone,
        "notes": schedule.notes(now) if schedule else [],
        "task_count": len(job.tasks),
        "next": time_view(schedule.after(now), job.timezone) if schedule and workflow.enabled else None,
        "last": run_view(last) if last else None,
    }


def node_views(workflow: Workflow, names: Iterable[str], usual: Mapping[str, float]) -> list[NodeView]:
    stages: dict[str, int] = {}
    nodes: list[NodeView] = []
    for name in names:
        task = workflow.tasks[name]
        stages[name] = 1 + max((stages.get(need, -1) for need in task.needs), default=-1)
        nodes.append(
            {
                "name": name,
                "description": task.description,
                "action": task.run if isinstance(task.run, str) else " ".join(task.run or ()),
                "needs": list(task.needs),
                "upon": task.upon,
                "stage": stages[name],
                "usual_seconds": usual.get(name),
            }
        )
    return nodes
