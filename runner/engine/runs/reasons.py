"""Why a run began, why a task will not run, and how a run ended, in words."""

from itertools import chain

from runner.engine.state.live import LiveRun, LiveTask, NeedStatus
from runner.model.outcomes import outcome
from runner.model.states import Cause, RunState, TaskState
from runner.model.text import counted, ended_so, listed
from runner.timing import iso

BEGAN_BECAUSE: dict[Cause, str] = {
    "schedule": "its slot was due",
    "catchup": "catching up",
    "immediately": "it was seen for the first time",
    "boot": "the machine has booted",
    "statement": "its `when` was true",
    "needs": "its needs had new outcomes",
    "hand": "started manually",
    "backfill": "backfilling",
    "child": "called by another run",
}
LESSER_ENDS: dict[TaskState, str] = {"failed": "failed as allowed", "skipped": "skipped", "blocked": "blocked"}


def why_begun(run: LiveRun, now: float) -> str:
    if run.reopened is not None:
        return "being retried"
    if run.repeats is not None and run.cause == "statement":
        return f"trying again what run {run.repeats} failed to do"
    shows_slot = run.slot is not None and now - run.slot >= 1 and run.cause in ("schedule", "catchup", "backfill")
    return BEGAN_BECAUSE[run.cause] + (f" ({iso(run.nominal_slot, run.timezone)})" if shows_slot else "")


def why_not(task: LiveTask, *, blocked: bool) -> str:
    upon, siblings = task.definition.upon, task.live_run.tasks
    if upon == "any_failure":
        return "none of its needs failed"
    if upon == "any_success":
        return "none of its needs succeeded"
    to_blame = ("failure",) if blocked else ("neither", "success") if upon == "all_failure" else ("neither",)
    needs = (siblings[name] for name in task.definition.needs if name in siblings)
    inside = (NeedStatus(outcome(n.state, n.definition), f"'{n.name}', which {ended_so(n.state)}") for n in needs)
    words = next(need.words for need in chain(task.outside_ended, inside) if need.outcome in to_blame)
    return f"it needs {words}" + (" (upon: all_failure)" if upon == "all_failure" else "")


def how_ended(run: LiveRun) -> tuple[RunState, str]:
    if run.ending:
        return run.ending, run.reason
    states = [task.state for task in run.tasks.values()]
    parts = [f"{counted(succeeded := states.count('success'), 'task')} succeeded"]
    if succeeded == len(states):
        return "success", parts[0]
    failed = [task for task in run.tasks.values() if task.fails_its_run]
    if len(failed) == 1:
        return "failed", f"'{failed[0].name}' {ended_so(failed[0].state)}: {failed[0].reason}"
    if failed:
        return "failed", f"{listed([task.name for task in failed])} failed"
    parts += [f"{states.count(state):,} {words}" for state, words in LESSER_ENDS.items() if state in states]
    return "success", ", ".join(parts)
