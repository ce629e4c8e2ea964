"""Why a run began, why a task will not run, and how a run ended."""

from itertools import chain

from runner.engine.state.live import LiveRun, LiveTask, NeedStatus
from runner.model.outcomes import outcome
from runner.model.reasons import Reason, ReasonCode, mention
from runner.model.states import Cause, RunState, TaskState
from runner.model.text import counted, ended_so, listed
from runner.timing import iso

_START_TEXTS: dict[Cause, str] = {
    "schedule": "its slot was due",
    "catchup": "catching up",
    "immediately": "the scheduler loaded it for the first time",
    "boot": "the machine has booted",
    "statement": "its `when` was true",
    "needs": "the tasks that it needs have ended",
    "hand": "started manually",
    "backfill": "backfilling",
    "child": "called by another run",
}
_START_CODES: dict[Cause, ReasonCode] = {"schedule": "due", "hand": "manual"}
_OTHER_STATES: dict[TaskState, str] = {"failed": "failed as allowed", "skipped": "skipped", "blocked": "blocked"}


def why_begun(run: LiveRun, now: float) -> Reason:
    if run.reopened is not None:
        return Reason("being retried", "started")
    if run.repeats is not None and run.cause == "statement":
        return Reason.of("started", "retrying after ", mention(run.repeats), " failed")
    if run.slot is not None and now - run.slot >= 1 and run.cause in ("schedule", "catchup", "backfill"):
        return Reason(f"{_START_TEXTS[run.cause]} ({iso(run.slot, run.timezone)})", "started")
    return Reason(_START_TEXTS[run.cause], _START_CODES.get(run.cause, "started"))


def why_not(task: LiveTask, *, blocked: bool) -> Reason:
    upon, siblings = task.definition.upon, task.live_run.tasks
    if upon == "any_failure":
        return Reason("none of its needs failed", "needs_not_met")
    if upon == "any_success":
        return Reason("none of its needs succeeded", "needs_not_met")
    to_blame = ("failure",) if blocked else ("neither", "success") if upon == "all_failure" else ("neither",)
    needs = (siblings[name] for name in task.definition.needs if name in siblings)
    inside = (NeedStatus(outcome(n.state, n.definition), f"'{n.name}', which {ended_so(n.state)}") for n in needs)
    words = next(need.words for need in chain(task.outside_ended, inside) if need.outcome in to_blame)
    return Reason.of("needs_not_met", "it needs ", words, " (upon: all_failure)" if upon == "all_failure" else "")


def how_ended(run: LiveRun) -> tuple[RunState, Reason]:
    if run.ending:
        return run.ending, run.reason
    states = [task.state for task in run.tasks.values()]
    parts = [f"{counted(succeeded := states.count('success'), 'task')} succeeded"]
    if succeeded == len(states):
        return "success", Reason(parts[0], "succeeded")
    failed = [task for task in run.tasks.values() if task.fails_its_run]
    if len(failed) == 1:
        name, state, reason = failed[0].name, failed[0].state, failed[0].reason
        return "failed", Reason.of("task_failed", f"'{name}' {ended_so(state)}: ", reason, task=name)
    if failed:
        return "failed", Reason(f"{listed([task.name for task in failed])} failed", "tasks_failed")
    parts += [f"{states.count(state):,} {words}" for state, words in _OTHER_STATES.items() if state in states]
    return "success", Reason(", ".join(parts), "succeeded")
