"""Start the jobs that have no schedule: when their condition is true, or when their needs have new outcomes."""

from functools import partial
from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from runner.conditions import Condition
from runner.conditions.facts import Answer
from runner.engine.runs.overlap import OverlapPolicy, UnfinishedRun
from runner.engine.state.facts import ConditionFacts, keys_of
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, ScheduledJob
from runner.engine.state.messages import ForeignWork
from runner.engine.state.work_queue import Listener
from runner.engine.waiting.trigger_state import TriggerCause, grounds_to_start, not_before, rearm, use_up
from runner.engine.waiting.watches import OpenProbes, Watch
from runner.model.job_state import JobState
from runner.model.outcomes import combined, verdict
from runner.model.records import Summary, job_key, task_key
from runner.model.states import Cause, Outcome

if TYPE_CHECKING:
    from runner.conditions.logic import Branches


class ConditionDecision(NamedTuple):
    verdict: Literal["start", "not_true", "overlap", "already_ran", "too_soon"]
    waits_for: UnfinishedRun | None = None
    cause: TriggerCause | None = None  # for "start" and "too_soon"
    not_before: float = inf  # for those too


class NeedsDecision(NamedTuple):
    verdict: Literal["start", "not_met", "overlap"]
    waits_for: UnfinishedRun | None
    outcomes: dict[str, Outcome | None]  # how each need has ended since the job last started, if it has
    summaries: dict[str, list[Summary]]  # by need


def decide_by_condition(
    condition: Condition, facts: ConditionFacts, branches: "Branches", state: JobState, other: UnfinishedRun | None
) -> tuple[ConditionDecision, bool]:
    """Whether a job's `when` starts it now, and whether that changed `state`. `other` is an overlapping run."""
    # A run may itself turn a check false, as with a lock file, and must not be repeated for the same files.
    has_changed = state.holding and not (other and condition.file_checks) and rearm(condition, facts, branches, state)
    if not branches.answer.value:
        decision = ConditionDecision("not_true")
    elif other := other or _child_run(facts):
        decision = ConditionDecision("overlap", other)
    elif cause := grounds_to_start(facts, branches, state):
        due = not_before(facts, cause, state)
        decision = ConditionDecision("too_soon" if due > facts.now else "start", None, cause, due)
    else:
        decision = ConditionDecision("already_ran")
    return decision, has_changed


def _child_run(facts: ConditionFacts) -> UnfinishedRun | None:
    """It takes no part in `overlap`, but it may be waiting for this very condition."""
    history, workflow = facts.history, facts.workflow.name
    runs: list[UnfinishedRun] = [*history.live[workflow].values(), *history.foreign.values()]
    return next((run for run in runs if run.cause == "child" and run.workflow == workflow), None)


def decide_by_needs(facts: ConditionFacts, other: UnfinishedRun | None) -> NeedsDecision:
    """Whether new outcomes of its first task's needs start a job now. `other` is an overlapping run."""
    history, workflow, job = facts.history, facts.workflow, facts.job
    baseline = max(facts.baseline(), history.summary(task_key(workflow.name, job.head)).started_serial)
    task, outcomes, summaries = workflow.tasks[job.head], {}, {}
    for need in task.needs:
        summaries[need] = [history.summary(key) for key in keys_of(need, workflow.name, history.workflows)]
        results = [each.outcome if each.ended_serial > baseline else None for each in summaries[need]]
        if task.upon.endswith("failure") and any(each.failed_serial > baseline for each in summaries[need]):
            results = ["failure"]  # though a success may have followed it
        outcomes[need] = combined(results)
    counts = (sum(each == kind for each in outcomes.values()) for kind in ("success", "failure", "neither"))
    if verdict(task.upon, len(outcomes), *counts) != "run":
        return NeedsDecision("not_met", None, outcomes, summaries)
    # Skipping would lose the outcomes, and a manual run may be about to use them itself.
    if other and (job.overlap == "skip" or other.cause == "hand"):
        return NeedsDecision("overlap", other, outcomes, summaries)
    return NeedsDecision("start", None, outcomes, summaries)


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
        decision, has_changed = decide_by_condition(
            watch.condition, watch.facts, watch.branches, job_state, overlapping
        )
        if has_changed:
            self.state.changes.jobs[job_state.name] = job_state
        if overlapping and (answer.value or watch.condition.file_checks):
            self.overlap.when_gone(overlapping, watch.look_afresh)
        cause = decision.cause
        # A tick must end, so it starts a job again only for files that were there when it began.
        if cause is None or (entry.has_fired and cause.oldest_file > self.state.tick_started):
            return
        if decision.verdict == "too_soon":
            watch.wake_at(min(decision.not_before, answer.changes_at))
            return
        if not watch.are_files_current():
            return
        last = self.history.summary(job_key(entry.job.name))
        has_failed, entry.has_fired = last.outcome == "failure", True
        job_state.repeats = job_state.repeats + 1 if has_failed and not cause.is_prompt else 0
        run = self._open(entry, "statement", self.state.now // 1)
        run.repeats = last.ended_run if has_failed and cause.is_repeat else None
        use_up(self.history, watch.condition, watch.facts, run)
        self.overlap.arrive(run)

    def _look_at_needs(self, entry: ScheduledJob) -> None:
        job, listener = entry.job, entry.listener
        assert listener
        facts = ConditionFacts(self.history, self.state.now, entry.workflow, job)
        decision = decide_by_needs(facts, self.overlap.first_overlapping_run(entry.workflow.name, job.tasks))
        listener.listen(summary.key for summaries in decision.summaries.values() for summary in summaries)
        if self.state.stopping or decision.verdict == "not_met":
            return
        fresh = [
            summary for need, result in decision.outcomes.items() if result for summary in decision.summaries[need]
        ]
        slot = max((summary.ended or 0.0) // 1 if summary.slot is None else summary.slot for summary in fresh)
        if slot > self.state.job_ends.get(entry.job.name, inf):
            return
        if decision.waits_for:
            self.overlap.when_gone(decision.waits_for, listener.notify)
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
