"""End a simulation at a time, without letting that end change the results of the runs before it.

A run that is unfinished by then may wait for a later one, or be replaced by one. So the jobs that it depends on
continue unseen, as do those behind a first run that falls later. A budget bounds that work.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from math import inf

from runner.engine import Event, JobsEnd, LiveRun, ScheduledJob
from runner.model.dependencies import sources_of
from runner.model.reasons import Reason
from runner.model.records import Changes
from runner.model.states import RUN_UNFINISHED
from runner.scheduler.simulation import Simulation

# How far past its end a plan looks for the first run of a job that has no schedule.
LOOKAHEAD = 400 * 86400.0
UNSEEN_RUNS = 2000  # shared by the jobs that continue and those that watch them
MIN_UNSEEN_RUNS = 40  # of each
MAX_STEPS = 20_000


class Lookahead:
    def __init__(self, simulation: Simulation, end: float, shown: Collection[str], *, first_runs: bool) -> None:
        self.simulation, self.end, self.shown, self.first_runs = simulation, end, shown, first_runs
        self.entries = simulation.engine.jobs
        workflows = simulation.engine.workflows
        self._sources = {name: sources_of(each.workflow, each.job, workflows) for name, each in self.entries.items()}
        for name, entry in self.entries.items():  # A job also depends on whatever the workflows that it calls do.
            called = filter(
                None, (workflows.get(entry.workflow.tasks[task].workflow or "") for task in entry.job.tasks)
            )
            self._sources[name].update(job.name for workflow in called for job in workflow.jobs)
        self._wanted: set[str] = set()  # jobs whose first run is still to come
        self._firsts: set[int] = set()
        self._unfinished: set[int] = set()  # of the runs to show
        self._overdue: set[str] = set()  # jobs with a slot before the end that jitter or a queue holds back
        self._allowance: Counter[str] = Counter()
        self._ends = dict.fromkeys(self.entries, inf)  # of each job's runs

    def reach(self) -> list[LiveRun]:
        """The shown jobs' runs up to the end, and if asked each other one's first, all finished."""
        simulation = self.simulation
        simulation.run_until(self.end)
        self._choose_job_ends()
        for _ in range(MAX_STEPS):
            if not (self._unfinished or self._wanted or self._overdue) or not simulation.advance():
                break
        self._allowance.clear()
        for name, entry in self.entries.items():
            if not (name in self._wanted and entry.job.rule):
                self._ends[name] = min(self._ends[name], simulation.now)
        simulation.step([JobsEnd(self._ends)])
        simulation.run_until(inf)
        return [self._marked_if_uncertain(run) for run in simulation.runs.values() if self._is_shown(run)]

    def _choose_job_ends(self) -> None:
        simulation, engine = self.simulation, self.simulation.engine
        shown = {name: self.entries[name] for name in self.shown if self.entries[name].is_on}
        self._overdue = {name for name, entry in shown.items() if self._has_slot_left(entry)}
        self._unfinished = {run.id for run in engine.runs.values() if self._is_shown(run)}
        if self.first_runs:
            startable = {name for name, entry in shown.items() if self._can_start(entry)}
            self._wanted = startable - self._overdue - {r.job for r in simulation.runs.values() if not r.parent_run}
        active = self._overdue | {run.job for run in engine.runs.values()}
        followers = {name for name, entry in shown.items() if entry.job.follows_needs and self._sources[name] & active}
        busy = active.intersection(shown) | followers
        continuing = busy | self._behind(busy | self._wanted)
        share = UNSEEN_RUNS // (len(continuing | self._wanted) or 1)
        self._allowance.update(dict.fromkeys(continuing, max(share, MIN_UNSEEN_RUNS)))
        for name, entry in self.entries.items():
            if name not in continuing and name not in self._wanted:
                self._ends[name] = self.end
            elif not entry.job.rule:
                self._ends[name] = self.end + LOOKAHEAD
        simulation.on_changes = self._note
        simulation.step([JobsEnd(self._ends)])

    def _note(self, changes: Changes) -> list[Event]:
        runs, ends = self.simulation.runs, {}
        for run in (runs[run_id] for run_id in changes.definitions):
            if run.cause != "child" and (end := self._opened(run)) < self._ends[run.job]:
                ends[run.job] = self._ends[run.job] = end
        for run in (record for record in changes.records if isinstance(record, LiveRun)):
            if run.state not in RUN_UNFINISHED:
                self._unfinished.discard(run.id)
            elif self._is_shown(run):
                self._unfinished.add(run.id)
        return [JobsEnd(ends)] if ends else []

    def _opened(self, run: LiveRun) -> float:
        """Count a new run, and return when its job is to end."""
        entry, slot = self.entries[run.job], run.nominal_slot
        if (entry.state.slot_after(slot) or inf) > self.end:
            self._overdue.discard(run.job)
        if run.job in self._wanted:
            self._wanted.remove(run.job)
            self._firsts.add(run.id)
            # It may be the very run that a later slot of its own replaces.
            self._allowance[run.job] += 2 * (entry.job.overlap == "replace")
        if slot > self.end or run.id in self._firsts:
            self._allowance[run.job] -= 1
            if self._allowance[run.job] <= 0:
                return max(slot, self.end)
        return inf

    def _marked_if_uncertain(self, run: LiveRun) -> LiveRun:
        """A copy that says so, if it may have expired only because the simulation ended a job that it waited for."""
        if run.state != "failed" or run.job not in self.entries or (run.ended or 0) <= self.end:
            return run
        if not (stopped := [name for name in self._behind([run.job]) if self._was_cut_short(name, run.ended or 0)]):
            return run

        def noted(reason: Reason) -> Reason:
            note = f" (uncertain: the plan does not follow '{min(stopped)}' that far)"
            return Reason.of(reason.code, reason, note) if reason.values.get("expired") else reason

        tasks = {name: replace(task, reason=noted(task.reason)) for name, task in run.tasks.items()}
        return replace(run, reason=noted(run.reason), tasks=tasks)

    def _was_cut_short(self, name: str, moment: float) -> bool:
        entry, end = self.entries[name], self._ends[name]
        following = (entry.state.slot_after(end) or inf) if entry.job.rule else end
        return self._can_start(entry) and following < moment

    def _is_shown(self, run: LiveRun) -> bool:
        if run.cause == "child":
            parent = self.simulation.runs.get(run.parent_run or 0)
            return parent is not None and self._is_shown(parent)
        return run.job in self.shown and (run.nominal_slot <= self.end or run.id in self._firsts)

    def _has_slot_left(self, entry: ScheduledJob) -> bool:
        return (entry.state.slot_after(entry.state.cursor) or inf) <= self.end

    def _can_start(self, entry: ScheduledJob) -> bool:
        job = entry.job
        return bool(job.trigger or job.follows_needs or entry.state.slot_after(entry.state.cursor))

    def _behind(self, jobs: Iterable[str]) -> set[str]:
        found: set[str] = set()
        queue = list(jobs)
        for name in queue:
            queue += self._sources[name] - found
            found |= self._sources[name]
        return found
