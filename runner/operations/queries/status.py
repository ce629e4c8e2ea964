"""A project at a glance: its jobs, its health and its graphs."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from math import inf
from typing import Literal, NamedTuple

from runner.model.definitions import Job, Workflow
from runner.model.errors import FlowrunError
from runner.model.job_state import JobState
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.model.text import counted
from runner.operations.project.claim import refuse_if_not_ours
from runner.operations.project.last_good import with_last_good
from runner.operations.project.open_files import left_open
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import as_it_stands, last_run, note_approvals, present_view
from runner.operations.views import ApprovalView, GraphView, JobView, PoolView, SchedulerView, StatusView, WorkerView
from runner.operations.views.build import awaited_approval, job_view, next_run, node_views, run_view
from runner.scheduler.liveness.base import SchedulerInfo
from runner.scheduler.liveness.lookup import abandoned, liveness
from runner.store.backends.base import LockedError
from runner.store.backends.lock_waits import lasting_holder
from runner.store.backends.sqlite_locks import is_stopped_holder
from runner.store.reader import Reader
from runner.timing import format_duration, iso

STALL_TIMEOUT = 30.0
TICK_GRACE = 300.0  # how overdue work may be while ticks count as a scheduler
TICK_TIMEOUT = 3900.0  # an hourly one, with time to spare
UPCOMING = 5


class KnownJob(NamedTuple):
    workflow: Workflow
    job: Job
    state: JobState | None
    last: Run | None


@redacted
def list_jobs(workspace: Workspace) -> list[JobView]:
    now, workspace = time.time(), with_last_good(workspace)
    with workspace.reading() as store:
        return [job_row(workspace, store, known, now) for known in _known_jobs(workspace, store)]


def _known_jobs(workspace: Workspace, store: Reader | None) -> list[KnownJob]:
    states = store.job_states() if store else {}
    return [
        KnownJob(workflow, job, states.get(job.name), last_run(store, job) if store else None)
        for workflow in workspace.chosen()
        for job in workflow.jobs
    ]


def job_row(workspace: Workspace, store: Reader | None, known: KnownJob, now: float) -> JobView:
    workflow, job, state, last = known
    view = job_view(workflow, job, now, state, store, last)
    if store and last and last.ended is None:
        view["last"] = present_view(workspace, store, as_it_stands(workspace, last, store), with_tasks=False)
    return view


def _soonest(store: Reader | None, jobs: Sequence[KnownJob], now: float) -> list[KnownJob]:
    times = ((next_run(each.workflow, each.job, now, each.state, store), at) for at, each in enumerate(jobs))
    return [jobs[at] for _, at in nsmallest(UPCOMING, (pair for pair in times if pair[0] is not None))]


@redacted
def status(workspace: Workspace) -> StatusView:
    scheduled, zone = with_last_good(workspace), workspace.catalog.settings.timezone
    with workspace.reading() as store:
        now, jobs = time.time(), _known_jobs(scheduled, store)
        upcoming = [job_row(scheduled, store, known, now) for known in _soonest(store, jobs, now)]
        unfinished = [run for run in store.unfinished() if not abandoned(workspace.layout, store, run)] if store else []
        late = [run for run in unfinished if store and _late_from(store, run) < now]
        approvals = [each for run in unfinished if store for each in _approvals(store, run)]
        pools = pools_in_use(store) if store else []
        views = [present_view(workspace, store, run, with_tasks=False) for run in unfinished if store]
        info = acting_scheduler(workspace, store, now)
        others = liveness(workspace.layout, store)
        last, standbys = info or others.last_scheduler(), others.standbys()
        workers, unserved = _workers(store)
        unreadable = _unreadable_files(scheduled, store, jobs, now)
        stalls = _lock_complaints(store) + _stopped_owners(workspace.layout, unfinished)
        stalls += unserved + unreadable + left_open(workspace)
    complaints = []
    scheduler: SchedulerView | None = None
    if info:
        scheduler = {
            "command": info.command,
            "host": info.host,
            "pid": info.pid,
            "since": iso(info.since, zone),
            "heartbeat": iso(info.heartbeat, zone),
            "running": info.alive,
        }
        if info.alive and (silence := now - info.heartbeat) > STALL_TIMEOUT:
            complaints.append(f"the scheduler (pid {info.pid}) has made no progress for {format_duration(silence)}")
    elif last and last.command == "tick":
        silence = (now - last.heartbeat) // 1
        complaints.append(f"no scheduler is running, and no tick has for {format_duration(silence)}")
    else:
        complaints.append("no scheduler is running")
    try:
        refuse_if_not_ours(workspace)
    except FlowrunError as error:
        complaints.append(error.message)
    complaints += stalls + _late_complaints(late)
    if broken := sorted(workspace.catalog.broken):
        complaints.append(f"errors in {counted(len(broken), 'file')}")
    return {
        "healthy": not complaints,
        "complaints": complaints,
        "stalls": stalls,
        "project": workspace.root,
        "state": workspace.state_dir,
        "scheduler": scheduler,
        "database": store.database.name if store and store.database.is_postgres else None,
        "standbys": [{"host": each.host, "pid": each.pid, "since": iso(each.since, zone)} for each in standbys],
        "workers": workers,
        "broken": broken,
        "job_count": len(jobs),
        "unfinished": views,
        "late": [str(run.id) for run in late],
        "approvals": approvals,
        "pools": pools,
        "paused": [each.job.name for each in jobs if each.state and each.state.paused],
        "failing": [run_view(each.last) for each in jobs if each.last and each.last.state == "failed"],
        "upcoming": upcoming,
    }


def acting_scheduler(workspace: Workspace, store: Reader | None, now: float) -> SchedulerInfo | None:
    """One that is running, or a `tick` that has run lately: just now, or a while ago if nothing is overdue."""
    info = liveness(workspace.layout, store).last_scheduler()
    if info is None or info.alive:
        return info
    if info.command != "tick" or now - info.heartbeat > TICK_TIMEOUT:
        return None
    if store and now - info.heartbeat > TICK_GRACE:
        states = store.job_states()
        known = (states.get(job.name) for workflow in workspace.chosen() for job in workflow.jobs)
        if any((state.slot_after(state.cursor) or inf) < now - TICK_GRACE for state in known if state):
            return None
        from runner.operations.queries.waiting_files import oldest_waiting_file

        if oldest_waiting_file(workspace, store, states, now) < now - TICK_GRACE:
            return None
    return info


def pools_in_use(store: Reader) -> list[PoolView]:
    pools: dict[str, PoolView] = {}
    for (run_id, name), places in sorted(Counter(store.pool_holders()).items()):
        run = store.run(run_id)
        assert run
        workflow = store.definition(run.definition)
        records = (store.task(run_id, task.name) for task in workflow.tasks.values() if task.pool == name)
        tasks = [record.name for record in records if record and record.state == "running"]
        pool = pools.setdefault(name, {"name": name, "size": workflow.pools[name], "holders": []})
        pool["holders"].append({"run": str(run_id), "job": run.job, "tasks": tasks, "places": places})
    return list(pools.values())


def _lock_complaints(store: Reader | None) -> list[str]:
    if store is None or (holder := lasting_holder(store.database)) is None:
        return []
    error = LockedError(store.database.name, holder)
    return [f"{error.message}; {error.hint}"]


def _stopped_owners(layout: Layout, unfinished: Sequence[Run]) -> list[str]:
    """Such a run holds up the others of its job for as long as its process is stopped."""
    first_runs = {run.owner: run for run in reversed(unfinished) if run.owner}
    return [
        f"run {run.id} of '{run.job}' is held up, since its process is stopped; use `fg` or `kill -CONT {pid}`"
        for owner, run in first_runs.items()
        if is_stopped_holder(pid := owner.partition("-")[0], f"{layout.owners}/{owner}")
    ]


def _unreadable_files(workspace: Workspace, store: Reader | None, jobs: Sequence[KnownJob], now: float) -> list[str]:
    states = {each.job.name: each.state for each in jobs if each.state and each.job.trigger}
    if not (store and states):
        return []
    from runner.operations.queries.waiting_files import unreadable_files

    return list(unreadable_files(workspace, store, states, now))


def _approvals(store: Reader, run: Run) -> Iterator[ApprovalView]:
    tasks = store.definition(run.definition).tasks
    records = [
        record for name, task in tasks.items() if task.approval is not None and (record := store.task(run.id, name))
    ]
    note_approvals(store, run, records)
    for record in records:
        if (text := awaited_approval(record, tasks[record.name])) is not None:
            yield {"run": str(run.id), "job": run.job, "task": record.name, "text": text}


def _late_from(store: Reader, run: Run) -> float:
    notify = store.definition(run.definition).notify_of(run.job)
    return inf if notify is None or notify.late is None or run.is_rerun else run.due + notify.late


def _late_complaints(runs: Sequence[Run]) -> list[str]:
    if len(runs) > 1:
        return [f"{len(runs):,} runs are late, the oldest being run {runs[0].id} of '{runs[0].job}'"]
    return [f"run {run.id} of '{run.job}' is late" for run in runs]


@redacted
def graph(workspace: Workspace, name: str | None) -> list[GraphView]:
    if name is None:
        workspace.require_workflows()
    workflows = workspace.chosen() if name is None else [workspace.workflow(name)]
    return [{"workflow": workflow.name, "tasks": node_views(workflow, workflow.tasks, {})} for workflow in workflows]


def _workers(store: Reader | None) -> tuple[list[WorkerView], list[str]]:
    """Those of a PostgreSQL state, and complaints about them and about queues that have work but no worker."""
    if not (store and store.database.is_postgres):
        return [], []
    from runner.execution.executor import UNSERVED
    from runner.store.cluster import attempts

    database = store.database
    workers, now, load = attempts.workers(database), database.now(), attempts.load(database)
    running: Counter[str | None] = Counter()
    complaints = []
    for queue, name, count in load:
        running[name] += count
        if name is None and not any(worker.serves(queue, now) for worker in workers):
            complaints.append(f"{UNSERVED}'{queue}', which has {counted(count, 'task')} waiting")
    views: list[WorkerView] = []
    for worker in workers:
        is_heard, count = worker.is_heard(now), running[worker.name]
        if count and not is_heard:
            complaints.append(f"nothing is heard from the worker {worker.label}, which has {counted(count, 'task')}")
        is_failing = is_heard and not worker.draining and worker.error is not None
        if is_failing:
            complaints.append(f"the worker {worker.label} cannot fetch from its queues: {worker.error}")
        state: Literal["silent", "draining", "serving"]
        state = "silent" if not is_heard else "draining" if worker.draining else "serving"
        views.append(
            {
                "name": worker.label,
                "state": "failing" if is_failing else state,
                "queues": list(worker.queues),
                "jobs": worker.jobs,
                "running": count,
                "since": iso(worker.since, "UTC"),
                "heartbeat": iso(worker.heartbeat, "UTC"),
            }
        )
    return views, complaints
