"""The dry run."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from runner.engine.live import LiveRun
from runner.engine.messages import Workflows
from runner.execution.simulated import Fate
from runner.execution.supervisor.processes import boot_id
from runner.model.cursors import MOMENT, JobState
from runner.model.definitions import Job, Workflow
from runner.model.errors import FlowrunError
from runner.model.words import counted
from runner.operations.describing import job_view, node_views, run_view
from runner.operations.moments import read_time
from runner.operations.views import PlannedJobView, PlanView
from runner.operations.workspace import Workspace
from runner.scheduler.simulation import Simulation
from runner.store.reader import Reader
from runner.timing import iso

DAY = 86400.0
LAST_MOMENT = 253370764800.0
RUNS_REMEMBERED = 5
MOST_TASK_RUNS = 1_000_000

Usual = Mapping[str, Mapping[str, float]]  # workflow -> task -> seconds


def plan(
    workspace: Workspace, start: str | None, end: str | None, duration: float | None, *, with_tasks: bool
) -> PlanView:
    workspace.require_workflows()
    settings, workflows = workspace.settings, workspace.chosen()
    zones = {job.timezone for workflow in workflows for job in workflow.jobs if job.rule}
    zone = zones.pop() if len(zones) == 1 else settings.timezone
    first = float(int(time.time())) if start is None else read_time(start, zone, "--from")
    last = read_time(end, zone, "--to") if end is not None else first + (DAY if duration is None else duration)
    if last > LAST_MOMENT:
        raise FlowrunError("a plan must end before the year 9999")
    if last <= first:
        raise FlowrunError(f"a plan must end after it begins, but this is from {iso(first, zone)} to {iso(last, zone)}")
    _refuse_if_huge(workflows, first, last)
    with workspace.reading() as store:
        usual = {workflow.name: _usual_seconds(store, workflow) if store else {} for workflow in workflows}
        states = store.job_states() if store else {}
    states = {name: state for name, state in states.items() if state.first_seen < first + 1}
    jobs = [_planned_job(flow, job, first, states, usual[flow.name]) for flow in workflows for job in flow.jobs]

    gc.disable()  # it would only walk over the growing list of runs again and again
    try:
        runs = _simulate(workflows, states, first, last, settings.jobs, usual)
        if end is None and duration is None:
            runs += _first_later_runs(workflows, states, runs, last, settings.jobs, usual)
        runs.sort(key=lambda run: (run.slot, run.id))
        return {
            "from": iso(first, zone),
            "to": iso(last, zone),
            "timezone": zone,
            "jobs": jobs,
            "runs": [run_view(run, run.tasks.values() if with_tasks else ()) for run in runs],
            "warnings": _warnings(runs),
        }
    finally:
        gc.enable()


def _simulate(
    workflows: Sequence[Workflow], states: dict[str, JobState], first: float, last: float, jobs: int, usual: Usual
) -> list[LiveRun]:
    simulation = Simulation(first, jobs, lambda workflow, task: Fate(usual[workflow].get(task.name, 0.0)))
    for job in (job for workflow in workflows for job in workflow.jobs):
        states.setdefault(job.name, JobState(job.name, first, first, [])).cursor = first
    simulation.step([Workflows({workflow.name: workflow for workflow in workflows}, states, boot_id())])
    simulation.finish(last)
    return list(simulation.runs.values())


def _first_later_runs(
    workflows: Sequence[Workflow],
    states: dict[str, JobState],
    runs: Sequence[LiveRun],
    after: float,
    jobs: int,
    usual: Usual,
) -> list[LiveRun]:
    seen = {run.job for run in runs}
    later = []
    for workflow in workflows:
        for job in workflow.jobs:
            if job.name not in seen and (slot := states[job.name].slot_after(after)) is not None:
                later += _simulate([workflow._replace(jobs=[job])], states, slot - MOMENT, slot, jobs, usual)
    for number, run in enumerate(later, len(runs) + 1):
        run.id = number
    return later


def _refuse_if_huge(workflows: Sequence[Workflow], first: float, last: float) -> None:
    sizes = {
        job.name: job.schedule.anchored(first).count(first, last) * len(job.tasks)
        for workflow in workflows
        for job in workflow.jobs
        if job.schedule and workflow.enabled
    }
    if (total := sum(sizes.values())) > MOST_TASK_RUNS:
        largest = max(sizes, key=sizes.__getitem__)
        raise FlowrunError(
            f"this plan holds {total:,} task runs ({sizes[largest]:,} of them in '{largest}'); "
            f"the limit is {MOST_TASK_RUNS:,}",
            "plan a shorter time with --for, or a single file",
        )


def _usual_seconds(store: Reader, workflow: Workflow) -> dict[str, float]:
    samples = defaultdict(list)
    for job in workflow.jobs:
        for name, seconds in store.recent_durations(job.name, RUNS_REMEMBERED):
            samples[name].append(seconds)
    return {name: round(sorted(seconds)[len(seconds) // 2], 3) for name, seconds in samples.items()}


def _planned_job(
    workflow: Workflow, job: Job, first: float, states: Mapping[str, JobState], usual: Mapping[str, float]
) -> PlannedJobView:
    return {
        **job_view(workflow, job, first, states.get(job.name)),
        "overlap": job.overlap,
        "max_parallel": workflow.max_parallel,
        "tasks": node_views(workflow, job.tasks, usual),
    }


def _warnings(runs: Sequence[LiveRun]) -> list[str]:
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], LiveRun] = {}
    for run in runs:
        if run.state != "success":
            counts[run.job, run.state] += run.slots
            examples.setdefault((run.job, run.state), run)
    return [
        f"{job}: {counted(counts[job, state], 'run')} {'will fail' if state == 'failed' else f'will be {state}'}, "
        f"first at {iso(run.slot or run.created, run.timezone)}: {run.reason}"
        for (job, state), run in examples.items()
    ]
