"""What the end of an attempt means for its task."""

from signal import Signals
from typing import Literal, NamedTuple

from runner.model.attempts import Ended
from runner.model.definitions import Task
from runner.model.outputs import read_output
from runner.timing import format_duration

SHELL_CODES = {126: " (not executable)", 127: " (command not found)"}


class Exit(NamedTuple):
    state: Literal["success", "failed"]
    reason: str
    output: str | None = None  # as JSON


def read_exit(task: Task, event: Ended) -> Exit:
    """Before `retry` and `allow_failure` apply."""
    if event.stopped == "timeout":
        return Exit("failed", f"timed out after {format_duration(task.timeout or 0)}")
    if event.stopped == "satisfied":
        return Exit("success", "stopped, since its `stop_when` was true")
    if event.stopped:
        return Exit("failed", "interrupted: flowrun was stopped while it ran")
    if event.error or event.code is None:
        return Exit("failed", event.error or "lost")
    if event.code < 0:
        return Exit("failed", f"killed by {signal_name(-event.code)}")
    if event.code:
        return Exit("failed", f"exit code {event.code}{SHELL_CODES.get(event.code, '')}")
    try:
        return Exit("success", "exit code 0", None if event.output is None else read_output(task, event.output))
    except ValueError as error:
        return Exit("failed", str(error))


def signal_name(number: int) -> str:
    return next((each.name for each in Signals if each == number), f"signal {number}")
