"""A project at a glance: its jobs, its health and its graphs."""

import time
from datetime import datetime

from runner.model.words import counted
from runner.operations.describing import job_view, node_views, run_view
from runner.operations.views import GraphView, JobView, SchedulerView, StatusView
from runner.operations.workspace import Workspace
from runner.scheduler.presence import abandoned, last_scheduler
from runner.timing import format_duration, iso

STALLED_AFTER = 30.0
UPCOMING = 5


def names(workspace: Workspace) -> list[str]:
    return list(workspace.catalog.workflows)


def list_jobs(workspace: Workspace) -> list[JobView]:
    now = time.time()
    with workspace.reading() as store:
        states = store.job_states() if store else {}
        return [
            job_view(
                workflow, job, now, states.get(job.name), store.last_started(job.name, job_only=True) if store else None
            )
            for workflow in workspace.chosen()
            for job in workflow.jobs
        ]


def status(workspace: Workspace) -> StatusView:
    jobs, zone = list_jobs(workspace), workspace.catalog.settings.timezone
    with workspace.reading() as store:
        unfinished = [run for run in store.unfinished() if not abandoned(workspace.layout, run)] if store else []
    complaints = []
    scheduler: SchedulerView | None = None
    info = last_scheduler(workspace.layout)
    if info and info.alive:
        scheduler = {
            "command": info.command,
            "pid": info.pid,
            "since": iso(info.since, zone),
            "heartbeat": iso(info.heartbeat, zone),
        }
        if (silence := time.time() - info.heartbeat) > STALLED_AFTER:
            complaints.append(f"the scheduler (pid {info.pid}) has made no progress for {format_duration(silence)}")
    else:
        complaints.append("no scheduler is running")
    if broken := sorted(workspace.catalog.broken):
        complaints.append(f"errors in {counted(len(broken), 'file')}")
    upcoming = sorted((job for job in jobs if job["next"]), key=lambda job: datetime.fromisoformat(job["next"] or ""))
    return {
        "healthy": not complaints,
        "complaints": complaints,
        "project": workspace.root,
        "state": workspace.state_dir,
        "scheduler": scheduler,
        "broken": broken,
        "job_count": len(jobs),
        "unfinished": [run_view(run) for run in unfinished],
        "failing": [last for job in jobs if (last := job["last"]) and last["state"] == "failed"],
        "upcoming": upcoming[:UPCOMING],
    }


def graph(workspace: Workspace, name: str | None) -> list[GraphView]:
    if name is None:
        workspace.require_workflows()
    workflows = workspace.chosen() if name is None else [workspace.workflow(name)]
    return [{"workflow": workflow.name, "tasks": node_views(workflow, workflow.tasks, {})} for workflow in workflows]
