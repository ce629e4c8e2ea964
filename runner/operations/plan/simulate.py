"""Set a simulation up from the stored state and the assumptions, and let it run."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.conditions.facts import FileMatch, ProbeResult
from runner.engine import (
    Engine,
    EngineCounters,
    EngineSettings,
    LiveRun,
    OutcomesAssumed,
    SlotsAssumed,
    StartProbe,
    Workflows,
)
from runner.execution.launch.environment import environment
from runner.execution.supervisor.processes import boot_id
from runner.model.definitions import Workflow
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.gc_pause import collector_paused
from runner.model.history import NoHistory
from runner.model.job_state import MOMENT
from runner.model.records import TaskRun, task_key
from runner.operations.plan.lookahead import Lookahead
from runner.operations.plan.request import Span
from runner.operations.plan.stored_history import StoredHistory
from runner.operations.plan.what_if import WhatIf
from runner.operations.views.build import task_name
from runner.scheduler.simulation import MAX_TASK_RUNS, SimulatedExit, Simulation

Seconds = Mapping[str, Mapping[str, float]]  # workflow -> task -> how long it takes


class PlanInput(NamedTuple):
    workflows: Mapping[str, Workflow]  # all that are simulated
    chosen: Sequence[Workflow]  # those that are shown
    jobs: int
    span: Span
    what_if: WhatIf


class SimulatedRuns(NamedTuple):
    runs: list[LiveRun]  # those to show, by slot
    every_run: Mapping[int, LiveRun]


def task_seconds(plan: PlanInput, past: StoredHistory | None) -> Seconds:
    seconds = {name: past.usual_seconds(workflow) if past else {} for name, workflow in plan.workflows.items()}
    for key, assumed in plan.what_if.takes.items():
        workflow, _, task = key.partition("/")
        seconds.setdefault(workflow, {}).update({task: assumed, f"{task}/": assumed})
    return seconds


def simulate(plan: PlanInput, seconds: Seconds, past: StoredHistory | None) -> SimulatedRuns:
    first, last, what_if = plan.span.first, plan.span.last, plan.what_if
    _refuse_if_huge(plan)
    change = first + MOMENT

    def exit_of(workflow: str, task: TaskRun) -> SimulatedExit:
        name, usual = task_name(task), seconds[workflow]
        takes = usual.get(name, 0.0)
        # The one item of a list that is not known stands for them all, so it takes as long as they do together.
        if task.item not in (None, "null"):
            takes = usual.get(task.name, usual.get(f"{name}/", 0.0))
        return SimulatedExit(takes, int(any(task_key(workflow, each) in what_if.failing for each in (name, task.name))))

    def answer_probe(ask: StartProbe) -> ProbeResult:
        holds = what_if.holds(ask.probe.text, ask.probe.kind)
        if not ask.probe.is_about_files:
            return ProbeResult(holds)
        is_there = holds and (not ask.probe.needs_change or simulation.now >= change)
        return ProbeResult(files={"assumed": FileMatch(ask.probe.target, "assumed", change)} if is_there else {})

    engine = Engine(EngineSettings("plan", plan.jobs, environment, is_simulated=True), past or NoHistory())
    simulation = Simulation(engine, first, exit_of, answer_probe)
    simulation.probes_settle_at = change
    if past:
        _take_over(simulation, plan, past)
    first_id = simulation.counters.next_run
    shown = {job.name for workflow in plan.chosen for job in workflow.jobs}
    with collector_paused():
        simulation.step([Workflows(plan.workflows, list(plan.workflows), boot_id())])
        runs = Lookahead(simulation, last, shown, first_runs=plan.span.looks_ahead).reach()
    runs = [run for run in runs if run.id >= first_id]
    runs.sort(key=lambda run: run.created if run.slot is None else run.slot)
    return SimulatedRuns(runs, simulation.runs)


def _take_over(simulation: Simulation, plan: PlanInput, past: StoredHistory) -> None:
    """Continue from the stored state, as if a scheduler had dealt with every slot up to the plan's start."""
    first = plan.span.first
    simulation.counters = EngineCounters(past.counters.next_run, past.counters.serial)
    now = simulation.now = min(first, time.time())
    simulation.step([Workflows(plan.workflows), SlotsAssumed(first)])
    simulation.adopt(list(past.unfinished()))
    simulation.run_until(first)
    if first > now:
        # Whatever has ended by now will have had its effect long before the plan begins.
        simulation.step([OutcomesAssumed()])


def _refuse_if_huge(plan: PlanInput) -> None:
    first, last = plan.span.first, plan.span.last
    sizes = {
        job.name: job.schedule.anchored(first).count(first, last) * len(job.tasks)
        for workflow in plan.workflows.values()
        for job in workflow.jobs
        if job.schedule and workflow.enabled
    }
    if (total := sum(sizes.values())) > MAX_TASK_RUNS:
        largest = max(sizes, key=sizes.__getitem__)
        raise FlowrunError(
            f"this plan holds {total:,} task runs ({sizes[largest]:,} of them in '{largest}'); "
            f"the limit is {MAX_TASK_RUNS:,}",
            Text("plan a shorter time with ", Argument("for"), ", or fewer workflows"),
        )
