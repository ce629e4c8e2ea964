"""What the end of an attempt means for its task."""

from signal import Signals
from typing import Literal, NamedTuple

from runner.actions import action_of
from runner.model.definitions import Task
from runner.model.launch import Ended
from runner.model.outputs import not_kept_note, read_output
from runner.model.reasons import Reason, mention
from runner.model.records import Run, TaskRun
from runner.model.states import TaskState
from runner.timing import format_duration

SHELL_CODES = {126: " (not executable)", 127: " (command not found)"}
CLOSED_PIPE = 141  # as a shell reports SIGPIPE
MAX_RETRY_AFTER = 86400  # A run that waited longer would hold up its job's later ones.
_SUCCEEDED = Reason("exit code 0", "succeeded")
_CLOSED_PIPE_HINT = (
    " (a command wrote to a closed pipe, which fails under pipefail;"
    " in place of `| head -n 5` write `| sed -n 1,5p`, and in place of `| grep -q x` write `| grep x >/dev/null`)"
)


class Exit(NamedTuple):
    state: Literal["success", "failed", "cancelled"]
    reason: Reason
    output: str | None = None  # as JSON


def read_exit(task: Task, event: Ended, if_interrupted: Exit | None = None) -> Exit:
    """Before `retry` and `allow_failure` apply. `if_interrupted` is from a caller that knows why it was cut short."""
    if event.stopped == "timeout":
        return Exit("failed", Reason(f"timed out after {format_duration(task.timeout or 0)}", "timeout"))
    if event.stopped == "satisfied":
        return Exit("success", Reason("stopped, since its `stop_when` was true", "stop_when"))
    if if_interrupted and (event.stopped or event.code is None):
        return if_interrupted
    if event.stopped:
        return Exit("failed", Reason("interrupted: flowrun was stopped while it ran", "interrupted"))
    if task.retry.times and event.retry_after > MAX_RETRY_AFTER:
        limit = f"a retry waits at most {format_duration(MAX_RETRY_AFTER)} for a server"
        return Exit("failed", Reason(f"{event.error}; {limit}", "error"))
    if isinstance(event.error, Reason):  # from a child run
        return Exit("failed", event.error)
    if event.error or event.code is None:
        return Exit("failed", Reason(event.error or "lost", "error"))
    if event.code < 0:
        return Exit("failed", Reason.of("signal", f"killed by {signal_name(-event.code)}", signal=-event.code))
    is_returned = action_of(task).output == "returned"
    if event.code:
        hint = _CLOSED_PIPE_HINT if event.code == CLOSED_PIPE and not is_returned else SHELL_CODES.get(event.code, "")
        return Exit("failed", Reason.of("exit_code", f"exit code {event.code}{hint}", exit_code=event.code))
    try:
        output = None if event.output is None else read_output(task.output, event.output, is_returned=is_returned)
    except ValueError as error:
        return Exit("failed", Reason(str(error), "error"))
    return Exit("success", _SUCCEEDED.with_remark(not_kept_note(output)), output)


def read_ending(run: Run, task: TaskRun, definition: Task, event: Ended) -> tuple[TaskState, Reason, str | None]:
    with_run = Exit("cancelled" if run.ending == "cancelled" else "failed", run.reason) if run.ending else None
    state, reason, output = read_exit(definition, event, with_run)
    if state == "success" and task.child is not None and not event.stopped:
        reason = Reason.of("succeeded", mention(task.child), " succeeded").with_remark(not_kept_note(output))
    return state, reason, output


def final_failure(task: TaskRun, definition: Task, reason: Reason) -> Reason:
    tries = f", after {task.tries} attempts" if task.tries > 1 else ""
    return Reason.of(reason.code, reason, tries, "; failure is allowed" if definition.allow_failure else "")


def may_retry(run: Run, task: TaskRun, definition: Task, event: Ended) -> bool:
    retry = definition.retry
    if run.ending or task.tries > retry.times or event.may_be_running:
        return False
    if event.retry_after > MAX_RETRY_AFTER:
        return False
    # `exit_codes` sorts the failures that the task reported itself; a timeout or a crash reported none.
    reported = not event.stopped and event.code is not None and event.code > 0
    return not (retry.exit_codes and reported) or event.code in retry.exit_codes


def signal_name(number: int) -> str:
    return next((each.name for each in Signals if each == number), f"signal {number}")
