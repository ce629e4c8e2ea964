"""Start the jobs that have no schedule: when their statement is true, or when their needs have new outcomes."""

from functools import partial

from runner.engine.admission import Admission
from runner.engine.circumstances import Circumstances, keys_of
from runner.engine.ledger import Ledger
from runner.engine.listeners import Listener
from runner.engine.memory import Memory
from runner.engine.roster import Entry, Roster
from runner.engine.upon import combined, verdict
from runner.engine.watches import Questions, Watch
from runner.model.definitions import Job, Workflow
from runner.model.records import Summary, job_key, task_key
from runner.model.states import Cause, Outcome
from runner.statements import Answer

# A statement that its own run does not make false, or two that set each other off, must not spin.
SHORTEST_GAP = 1.0
LONGEST_GAP = 300.0  # the gap doubles up to this for as long as the runs fail
MOST_CHANGES_RETRACED = 2000


def new_outcomes(memory: Memory, workflow: Workflow, job: Job) -> dict[str, tuple[Outcome | None, list[Summary]]]:
    """For each need of the task that heads a job: how it has ended since that last started, if it has."""
    head = memory.summary(task_key(workflow.name, job.head))
    baseline = max(Circumstances(memory, workflow, job).baseline(), head.started_serial)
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
        self, ledger: Ledger, memory: Memory, questions: Questions, admission: Admission, roster: Roster
    ) -> None:
        self.roster = roster
        self.ledger, self.memory, self.questions, self.admission = ledger, memory, questions, admission

    def take_up(self, entry: Entry) -> None:
        if not entry.is_on:
            return
        if entry.job.trigger:
            facts = Circumstances(self.memory, entry.workflow, entry.job)
            entry.listener = Watch(self.questions, entry.job.trigger, facts, partial(self._answered, entry))
        elif entry.job.follows_needs:
            entry.listener = Listener(self.ledger, partial(self._look_at_needs, entry))
            entry.listener.poke()

    def _answered(self, entry: Entry, answer: Answer) -> None:
        ledger, state, watch = self.ledger, entry.state, entry.listener
        assert isinstance(watch, Watch)
        if ledger.stopping or ledger.now > entry.horizon:
            watch.close()
            return
        matches = {match for finding in watch.facts.findings.values() for match in finding.matches}
        if state.holding:
            self._follow_while_holding(entry, watch, answer, matches)
        is_spent = state.holding and not watch.statement.paced and matches.issubset(state.matches)
        if not answer.value or is_spent or (entry.has_fired and self.roster.horizon < float("inf")):
            return
        if rival := self.admission.first_rival(entry.workflow.name, entry.job.tasks):
            self.admission.when_gone(rival, watch.look_afresh)
        elif self._may_start(entry, watch, spinning=state.holding and watch.statement.paced):
            state.holding, state.holds_until = True, _finite(answer.changes_at)
            state.matches = [] if watch.statement.paced else sorted(matches)
            entry.has_fired = True
            self._open(entry, "statement", ledger.now // 1)
            watch.poke()

    def _follow_while_holding(self, entry: Entry, watch: Watch, answer: Answer, matches: set[str]) -> None:
        """Keep track of whether the statement has been false since it last started a run, and of files that went."""
        state = entry.state
        before = state.holding, state.holds_until, len(state.matches)
        if answer.value is False or self._lapsed_unseen(watch, state.holds_until):
            state.holding, state.holds_until, state.matches = False, None, []
        elif answer.value:
            state.holds_until = _finite(answer.changes_at)
            state.matches = [match for match in state.matches if match in matches]
        if before != (state.holding, state.holds_until, len(state.matches)):
            self.ledger.changes.jobs[state.name] = state

    def _lapsed_unseen(self, watch: Watch, moment: float | None) -> bool:
        """Whether the clock made the statement false while nobody was looking."""
        known = watch.facts
        facts = Circumstances(self.memory, known.workflow, known.job)
        for _ in range(MOST_CHANGES_RETRACED):
            if moment is None or moment >= self.ledger.now:
                break
            facts.now = moment
            answer = watch.statement.evaluate(facts)
            if answer.value is False:
                return True
            moment = answer.changes_at
        return False

    def _look_at_needs(self, entry: Entry) -> None:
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
        rival = self.admission.first_rival(entry.workflow.name, job.tasks)
        # Skipping would lose the outcomes, and a run by hand may be about to use them itself.
        if rival and (job.overlap == "skip" or rival.cause == "hand"):
            self.admission.when_gone(rival, listener.poke)
        else:
            self._open(entry, "needs", slot, {summary.key: summary.ended_run or 0 for summary in fresh})

    def _may_start(self, entry: Entry, watch: Watch, *, spinning: bool) -> bool:
        last, now = entry.state.triggered, self.ledger.now
        has_failed = spinning and self.memory.summary(job_key(entry.job.name)).outcome == "failure"
        gap = min(2 * entry.gap, LONGEST_GAP) if has_failed and entry.gap else SHORTEST_GAP
        if last is not None and (last == now or (spinning and last < now < last + gap)):
            watch.wake_at(last + gap)
            return False
        entry.gap = gap
        return True

    def _open(self, entry: Entry, cause: Cause, slot: float, sources: dict[str, int] | None = None) -> None:
        ledger, state = self.ledger, entry.state
        state.triggered, state.triggered_serial = ledger.now, ledger.serial
        ledger.changes.jobs[state.name] = state
        run = ledger.open_run(entry.workflow, entry.job, cause, slot)
        run.previous_slot, run.sources = self.memory.summary(job_key(entry.job.name)).slot, sources
        self.admission.arrive(run)


def _finite(moment: float) -> float | None:
    return moment if moment < float("inf") else None
