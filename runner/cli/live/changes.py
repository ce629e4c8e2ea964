"""Events in words, for `up` and `run` alike."""

from runner.cli.render import words
from runner.cli.text import one_line, paint
from runner.operations.events import Notice, RunChanged, TaskChanged

_RETRYING = paint("↻ retrying", "warn")
_STARTED = paint("▶ started", "dim")


def is_news(change: TaskChanged) -> bool:
    """Waiting for a free place is not news; waiting for another attempt is."""
    return change.state != "pending" and (change.state != "waiting" or change.attempts > 0)


def describe_task(change: TaskChanged) -> str:
    if change.state == "running":
        return _STARTED if change.attempts <= 1 else f"{_STARTED} attempt {change.attempts}"
    if change.state == "waiting":
        return f"{_RETRYING}: {one_line(change.reason)}"
    return _outcome(change)


def describe_run(change: RunChanged) -> str:
    if change.state == "running":
        return paint("▶ started", "accent") + (f": {one_line(change.reason)}" if change.reason else "")
    return _outcome(change)


def _outcome(change: RunChanged | TaskChanged) -> str:
    text = words.STATES[change.state]
    if change.seconds is not None:
        text += f" in {words.took(change.seconds)}"
    return f"{text}: {one_line(change.reason)}" if change.reason and change.state != "success" else text


def describe_notice(notice: Notice) -> str:
    return (paint("warning: ", "warn") if notice.warning else "") + one_line(notice.text)
