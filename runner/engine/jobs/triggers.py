"""Start the jobs that have no schedule: when their condition is true, or when their needs have new outcomes."""

from functools import partial
from math import inf

from runner.conditions import Answer
from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.state.facts import ConditionFacts, keys_of
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, ScheduledJob
from runner.engine.state.messages import ForeignRun, ForeignWork
from runner.engine.state.work_queue import Listener
from runner.engine.waiting.trigger_state import TriggerCause, grounds_to_start, not_before, rearm, use_up
from runner.engine.waiting.watches import OpenProbes, Watch
from runner.model.outcomes import combined, verdict
from runner.model.records import Summary, job_key, task_key
from runner.model.states import Cause, Outcome


def new_outcomes(facts: ConditionFacts) -> dict[str, tuple[Outcome | None, list[Summary]]]:
    """For each need of the task that heads a job: how it has ended since that last started, if it has."""
    history, workflow, job = facts.history, facts.workflow, facts.job
    head = history.summary(task_key(workflow.name, job.head))
    baseline = max(facts.baseline(), head.started_serial)
    task, found = workflow.tasks[job.head], {}
    for need in task.needs:
        summaries = [history.summary(key) for key in keys_of(need, workflow.name, history.workflows)]
        results = [each.outcome if each.ended_serial > baseline else None for each in summaries]
        if task.upon.endswith("failure") and any(each.failed_serial > baseline for each in summaries):
            results = ["failure"]  # though a success may have followed it
        found[need] = combined(results), summaries
    return found


class Triggers:
    def __init__(self, history: HistoryCache, probes: OpenProbes, overlap: OverlapPolicy) -> None:
        self.state, self.history, self.probes, self.overlap = history.state, history, probes, overlap

    def schedule(self, entry: ScheduledJob) -> None:
        if not entry.is_on:
            return
        if entry.job.trigger:
            facts = ConditionFacts(self.history, self.state.now, entry.workflow, entry.job)
            entry.listener = Watch(self.probes, entry.job.trigger, facts, partial(self._answered, entry))
        elif entry.job.follows_needs:
            entry.listener = Listener(self.state, partial(self._look_at_needs, entry))
            entry.listener.notify()

    def see(self, event: ForeignWork) -> None:
        """A manual run in another process may have used a job's condition up."""
        for summary in event.summaries:
            entry = self.state.jobs.get(summary.key.removesuffix("/")) if summary.key.endswith("/") else None
            if entry and entry.job.trigger and (stored := self.history.stored.job_state(entry.job.name)):
                job_state = entry.state
                job_state.holding, job_state.holds_until, job_state.rearmed = (
                    stored.holding,
                    stored.holds_until,
                    stored.rearmed,
                )

    def _answered(self, entry: ScheduledJob, answer: Answer) -> None:
        job_state, watch = entry.state, entry.listener
        assert isinstance(watch, Watch) and watch.branches
        if self.state.stopping or self.state.now > self.state.job_ends.get(entry.job.name, inf):
            watch.close()
            return
        overlapping = self.overlap.first_overlapping_run(entry.workflow.name, entry.job.tasks)
        # A run may itself turn a check false, as with a lock file, and must not be repeated for the same files.
        may_rearm = job_state.holding and not (overlapping and watch.condition.file_checks)
        if may_rearm and rearm(watch.condition, watch.facts, watch.branches, job_state):
            self.state.changes.jobs[job_state.name] = job_state
        if overlapping and (answer.value or watch.condition.file_checks):
            self.overlap.when_gone(overlapping, watch.look_afresh)
        if overlapping or not answer.value or self._has_child_run(entry.workflow.name):
            return
        grounds = grounds_to_start(watch.facts, watch.branches, job_state)
        if not grounds or self._is_left_for_next_tick(entry, grounds):
            return
        if (due := not_before(watch.facts, grounds, job_state)) > self.state.now:
            watch.wake_at(min(due, answer.changes_at))
            return
        if not watch.are_files_current():
            return
        last = self.history.summary(job_key(entry.job.name))
        has_failed, entry.has_fired = last.outcome == "failure", True
        job_state.repeats = job_state.repeats + 1 if has_failed and not grounds.is_prompt else 0
        run = self._open(entry, "statement", self.state.now // 1)
        run.repeats = last.ended_run if has_failed and grounds.is_repeat else None
        use_up(self.history, watch.condition, watch.facts, run)
        self.overlap.arrive(run)

    def _has_child_run(self, workflow: str) -> bool:
        """It takes no part in `overlap`, but it may be waiting for this very condition."""
        runs: list[LiveRun | ForeignRun] = [*self.history.live[workflow].values(), *self.history.foreign.values()]
        return any(run.cause == "child" and run.workflow == workflow for run in runs)

    def _is_left_for_next_tick(self, entry: ScheduledJob, grounds: TriggerCause) -> bool:
        """A tick must end, so it starts a job again only for files that were there when it began."""
        return entry.has_fired and grounds.oldest_file > self.state.tick_started

    def _look_at_needs(self, entry: ScheduledJob) -> None:
        job, listener = entry.job, entry.listener
        assert listener
        found = new_outcomes(ConditionFacts(self.history, self.state.now, entry.workflow, job))
        listener.listen(summary.key for _, summaries in found.values() for summary in summaries)
        results = [result for result, _ in found.values()]
        counts = (results.count(kind) for kind in ("success", "failure", "neither"))
        if self.state.stopping or verdict(entry.workflow.tasks[job.head].upon, len(results), *counts) != "run":
            return
        fresh = [summary for result, summaries in found.values() if result for summary in summaries]
        slot = max((summary.ended or 0.0) // 1 if summary.slot is None else summary.slot for summary in fresh)
        if slot > self.state.job_ends.get(entry.job.name, inf):
            return
        overlapping = self.overlap.first_overlapping_run(entry.workflow.name, job.tasks)
        # Skipping would lose the outcomes, and a manual run may be about to use them itself.
        if overlapping and (job.overlap == "skip" or overlapping.cause == "hand"):
            self.overlap.when_gone(overlapping, listener.notify)
        else:
            run = self._open(entry, "needs", slot)
            run.sources = {summary.key: summary.ended_run or 0 for summary in fresh}
            self.overlap.arrive(run)

    def _open(self, entry: ScheduledJob, cause: Cause, slot: float) -> LiveRun:
        job_state = entry.state
        job_state.triggered, job_state.triggered_serial = self.state.now, self.state.serial
        self.state.changes.jobs[job_state.name] = job_state
        run = self.state.open_run(entry.workflow, entry.job, cause, slot)
        run.previous_slot = self.history.summary(job_key(entry.job.name)).slot
        return run
