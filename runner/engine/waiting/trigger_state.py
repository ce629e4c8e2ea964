"""Whether a condition that is true has yet to start its job, or has been used up by an earlier run."""

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from runner.conditions import Condition
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun
from runner.model.job_state import JobState, RuleVersion

if TYPE_CHECKING:
    from runner.conditions.logic import Branches

# A condition that its own run does not make false, or two that set each other off, must not spin.
MIN_GAP = 1.0
MAX_GAP = 300.0  # the gap doubles up to this for as long as the runs fail
MAX_CHANGES_RETRACED = 2000


class TriggerCause(NamedTuple):
    """Why a job is to start."""

    is_prompt: bool  # by a new file or by its pace, so it need not wait after a failure
    is_repeat: bool  # only that its last run left its pace due
    oldest_file: float = inf  # when the first of its new files arrived


def grounds_to_start(facts: ConditionFacts, branches: "Branches", state: JobState) -> TriggerCause | None:
    arrivals: list[float] = []
    is_due = is_prompt = became_true = has_failed_files = False
    has_files = any(check.files for check in branches.true)
    for check in (check for check in branches.true if not (has_files and check.is_guard)):
        if check.files:
            new, failed = facts.files.waiting(check.files, facts.findings[check.files])
            arrivals += [match.arrived for match in new]
            is_prompt, has_failed_files = is_prompt or bool(new), has_failed_files or bool(failed)
        elif not state.holding or check.text in state.rearmed:
            is_prompt, became_true = is_prompt or check.paced, True
        else:
            is_due |= check.paced
    if not (is_prompt or became_true or is_due or has_failed_files):
        return None
    return TriggerCause(is_prompt, is_due and not (is_prompt or became_true), min(arrivals, default=inf))


def not_before(facts: ConditionFacts, grounds: TriggerCause, state: JobState) -> float:
    now, last = facts.now, facts.history.summary(facts.key)
    if (state.triggered or 0) > now:  # The clock was set back.
        return now
    if not grounds.is_prompt and last.outcome == "failure" and last.ended is not None and last.ended <= now:
        return last.ended + min(MIN_GAP * float(1 << min(state.repeats, 30)), MAX_GAP)
    return (
        now if state.triggered is None or (grounds.is_prompt and state.triggered < now) else state.triggered + MIN_GAP
    )


def use_up(history: HistoryCache, condition: Condition, facts: ConditionFacts, run: LiveRun) -> None:
    """The condition is true and lets this run, or a task of it, go."""
    for probe, finding in facts.findings.items():
        if facts.remembers(probe) and (failed_in := facts.files.take(history, probe, finding, run.id)):
            run.repeats = failed_in
            history.state.touch(run)
    if not facts.is_trigger:
        return
    name = facts.job.name
    history.change(facts.files.key)  # which tells the scheduler, if this is another process
    if (state := history.state.changes.jobs.get(name) or history.job_state(name)) is None:
        state = JobState(name, facts.now, facts.now, [RuleVersion(facts.now, None)], first_serial=history.state.serial)
    branches = condition.branches(facts)
    armed = branches.false.union(state.rearmed if state.holding else branches.unknown)
    state.rearmed = sorted(armed.difference(check.text for check in branches.true))
    state.holding, state.holds_until = True, _finite(branches.answer.changes_at)
    history.state.changes.jobs[name] = state


def rearm(condition: Condition, facts: ConditionFacts, branches: "Branches", state: JobState) -> bool:
    """Note the checks that have been false since the condition was used up. True if that changes the state."""
    before = state.holds_until, state.rearmed
    rearmed = branches.false.union(state.rearmed, _false_while_unwatched(condition, facts, state.holds_until))
    if rearmed >= branches.false | branches.unknown | {check.text for check in branches.true}:
        state.holding, state.holds_until, state.rearmed = False, None, []
        return True
    state.rearmed = sorted(rearmed)
    if branches.answer.value or (state.holds_until or inf) <= facts.now:
        state.holds_until = _finite(branches.answer.changes_at)
    return before != (state.holds_until, state.rearmed)


def _false_while_unwatched(condition: Condition, known: ConditionFacts, moment: float | None) -> set[str]:
    """The checks that the clock made false between that moment and now."""
    facts, found = ConditionFacts(known.history, known.now, known.workflow, known.job), set()
    for _ in range(MAX_CHANGES_RETRACED):
        if moment is None or moment >= known.now:
            break
        facts.now = moment
        branches = condition.branches(facts)
        found |= branches.false
        if branches.answer.value is False:
            break
        moment = branches.answer.changes_at
    return found


def _finite(moment: float) -> float | None:
    return moment if moment < inf else None
