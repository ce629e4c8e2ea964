"""Whether the outcomes of a task's needs let it run."""

from collections.abc import Sequence
from typing import Literal

from runner.model.definitions import Task, Upon
from runner.model.records import Run
from runner.model.states import TASK_UNFINISHED, Outcome, TaskState

Verdict = Literal["run", "wait", "blocked", "skipped"]


def outcome(state: TaskState, task: Task | None) -> Outcome | None:
    """How a task counts for those that need it; None while it is unfinished."""
    if state in TASK_UNFINISHED:
        return None
    if state == "success" or (state == "failed" and task is not None and task.allow_failure):
        return "success"
    return "neither" if state == "skipped" else "failure"


def run_outcome(run: Run) -> Outcome | None:
    """None if the run is unfinished, was missed, or was replaced by another."""
    if run.state == "skipped":
        return None if run.stand_in or run.stand_in_slot else "neither"
    return "success" if run.state == "success" else "failure" if run.state in ("failed", "cancelled") else None


def combined(outcomes: Sequence[Outcome | None]) -> Outcome | None:
    """How a workflow counts, given its jobs."""
    return next(each for each in (None, "failure", "success", "neither") if each in outcomes)


def verdict(upon: Upon, needs: int, succeeded: int, failed: int, skipped: int) -> Verdict:
    if not needs:
        return "run"
    done = succeeded + failed + skipped
    match upon:
        case "all_success":
            # After a skip it waits for the rest, since a failure among them would block it.
            holds, cannot_hold = succeeded == needs, failed > 0 or done == needs
        case "any_success":
            holds, cannot_hold = succeeded > 0, done == needs
        case "none_failed":
            holds, cannot_hold = done == needs and not failed, failed > 0
        case "all_failure":
            holds, cannot_hold = failed == needs, done > failed
        case "any_failure":
            holds, cannot_hold = failed > 0, done == needs
        case "all_done":
            holds, cannot_hold = done == needs, False
        case "any_done":
            holds, cannot_hold = done > 0, False
    if holds:
        return "run"
    if not cannot_hold:
        return "wait"
    return "blocked" if failed and not upon.endswith("failure") else "skipped"
