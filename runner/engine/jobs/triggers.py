"""Start the jobs that have no schedule: when their condition is true, or when their needs have new outcomes."""

from functools import partial
from math import inf

from runner.conditions import Answer
from runner.engine.jobs.registry import JobRegistry, ScheduledJob
from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.state.facts import ConditionFacts, keys_of
from runner.engine.state.history import HistoryCache
from runner.engine.state.listeners import Listener
from runner.engine.state.live import LiveRun
from runner.engine.state.messages import ForeignRun, ForeignWork
from runner.engine.state.state import EngineState
from runner.engine.waiting.trigger_state import TriggerCause, grounds_to_start, not_before, rearm, use_up
from runner.engine.waiting.watches import OpenProbes, Watch
from runner.model.definitions import Job, Workflow
from runner.model.outcomes import combined, verdict
from runner.model.records import Summary, job_key, task_key
from runner.model.states import Cause, Outcome


def new_outcomes(memory: HistoryCache, workflow: Workflow, job: Job) -> dict[str, tuple[Outcome | None, list[Summary]]]:
    """For each need of the task that heads a job: how it has ended since that last started, if it has."""
    head = memory.summary(task_key(workflow.name, job.head))
    baseline = max(ConditionFacts(memory, workflow, job).baseline(), head.started_serial)
    task, found = workflow.tasks[job.head], {}
    for need in task.needs:
        summaries = [memory.summary(key) for key in keys_of(need, workflow.name, memory.workflows)]
        results = [each.outcome if each.ended_serial > baseline else None for each in summaries]
        if task.upon.endswith("failure") and any(each.failed_serial > baseline for each in summaries):
            results = ["failure"]  # though a success may have followed it
        found[need] = combined(results), summaries
    return found


class Triggers:
    def __init__(
        self,
        ledger: EngineState,
        memory: HistoryCache,
        questions: OpenProbes,
        admission: OverlapPolicy,
        roster: JobRegistry,
    ) -> None:
        self.roster = roster
        self.ledger, self.memory, self.questions, self.admission = ledger, memory, questions, admission

    def take_up(self, entry: ScheduledJob) -> None:
        if not entry.is_on:
            return
        if entry.job.trigger:
            facts = ConditionFacts(self.memory, entry.workflow, entry.job)
            entry.listener = Watch(self.questions, entry.job.trigger, facts, partial(self._answered, entry))
        elif entry.job.follows_needs:
            entry.listener = Listener(self.ledger, partial(self._look_at_needs, entry))
            entry.listener.poke()

    def see(self, event: ForeignWork) -> None:
        """A run by hand in another process may have used a job's condition up."""
        for summary in event.summaries:
            entry = self.roster.entries.get(summary.key.removesuffix("/")) if summary.key.endswith("/") else None
            if entry and entry.job.trigger and (stored := self.memory.history.job_state(entry.job.name)):
                state = entry.state
                state.holding, state.holds_until, state.rearmed = stored.holding, stored.holds_until, stored.rearmed

    def _answered(self, entry: ScheduledJob, answer: Answer) -> None:
        ledger, state, watch = self.ledger, entry.state, entry.listener
        assert isinstance(watch, Watch) and watch.branches
        if ledger.stopping or ledger.now > entry.horizon:
            watch.close()
            return
        rival = self.admission.first_overlapping_run(entry.workflow.name, entry.job.tasks)
        # A run may itself turn a term false, as with a lock file, and must not be repeated for the same files.
        may_rearm = state.holding and not (rival and watch.condition.file_checks)
        if may_rearm and rearm(watch.condition, watch.facts, watch.branches, state):
            ledger.changes.jobs[state.name] = state
        if rival and (answer.value or watch.condition.file_checks):
            self.admission.when_gone(rival, watch.look_afresh)
        if rival or not answer.value or self._has_child_run(entry.workflow.name):
            return
        grounds = grounds_to_start(watch.facts, watch.branches, state)
        if not grounds or self._is_left_for_next_tick(entry, grounds):
            return
        if (due := not_before(watch.facts, grounds, state)) > ledger.now:
            watch.wake_at(min(due, answer.changes_at))
            return
        if not watch.are_files_current():
            return
        last = self.memory.summary(job_key(entry.job.name))
        has_failed, entry.has_fired = last.outcome == "failure", True
        state.repeats = state.repeats + 1 if has_failed and not grounds.is_prompt else 0
        run = self._open(entry, "statement", ledger.now // 1)
        run.repeats = last.ended_run if has_failed and grounds.is_repeat else None
        use_up(watch.condition, watch.facts, run)
        self.admission.arrive(run)

    def _has_child_run(self, workflow: str) -> bool:
        """It takes no part in `overlap`, but it may be waiting for this very condition."""
        runs: list[LiveRun | ForeignRun] = [*self.memory.live[workflow].values(), *self.memory.foreign.values()]
        return any(run.cause == "child" and run.workflow == workflow for run in runs)

    def _is_left_for_next_tick(self, entry: ScheduledJob, grounds: TriggerCause) -> bool:
        """A tick must end, so it starts a job again only for files that were there when it began."""
        return entry.has_fired and self.roster.horizon < inf and grounds.oldest_file > self.roster.horizon

    def _look_at_needs(self, entry: ScheduledJob) -> None:
        ledger, job, listener = self.ledger, entry.job, entry.listener
        assert listener
        found = new_outcomes(self.memory, entry.workflow, job)
        listener.listen(summary.key for _, summaries in found.values() for summary in summaries)
        results = [result for result, _ in found.values()]
        counts = (results.count(kind) for kind in ("success", "failure", "neither"))
        if ledger.stopping or verdict(entry.workflow.tasks[job.head].upon, len(results), *counts) != "run":
            return
        fresh = [summary for result, summaries in found.values() if result for summary in summaries]
        slot = max((summary.ended or 0.0) // 1 if summary.slot is None else summary.slot for summary in fresh)
        if slot > entry.horizon:
            return
        rival = self.admission.first_overlapping_run(entry.workflow.name, job.tasks)
        # Skipping would lose the outcomes, and a run by hand may be about to use them itself.
        if rival and (job.overlap == "skip" or rival.cause == "hand"):
            self.admission.when_gone(rival, listener.poke)
        else:
            run = self._open(entry, "needs", slot)
            run.sources = {summary.key: summary.ended_run or 0 for summary in fresh}
            self.admission.arrive(run)

    def _open(self, entry: ScheduledJob, cause: Cause, slot: float) -> LiveRun:
        ledger, state = self.ledger, entry.state
        state.triggered, state.triggered_serial = ledger.now, ledger.serial
        ledger.changes.jobs[state.name] = state
        run = ledger.open_run(entry.workflow, entry.job, cause, slot)
        run.previous_slot = self.memory.summary(job_key(entry.job.name)).slot
        return run
