"""Events in words, for `up` and `run` alike."""

from collections.abc import Sequence

from runner.cli.ansi import one_line, paint
from runner.cli.render import formatting
from runner.operations.runtime.events import Notice, RunChanged, TaskChanged

_RETRYING = paint("↻ retrying", "warn")
_STARTED = paint("▶ started", "dim")


def is_news(change: TaskChanged) -> bool:
    """Waiting for a free place is not news; waiting for anything else is."""
    is_held = change.held or change.queue is not None or change.approval is not None
    return change.state != "waiting" or change.retrying or is_held


def approval_command(change: TaskChanged, flags: Sequence[str]) -> list[str]:
    """On a line of its own and never wrapped, so that it can be pasted."""
    return [] if change.approval is None else [f"  {formatting.approval_command(change.run, change.task, flags)}"]


def describe_task(change: TaskChanged) -> str:
    if change.approval is not None:
        return f"{formatting.STATES['waiting']} for approval: {one_line(change.approval)}"
    if change.state == "running":
        if change.items and change.item_of is None:
            return f"{_STARTED} {one_line(change.reason)}"
        return _STARTED if change.attempts <= 1 else f"{_STARTED} attempt {change.attempts}"
    if change.queue is not None:
        return f"{formatting.STATES['waiting']} for a worker of the queue '{one_line(change.queue)}'"
    if change.held:
        return f"{formatting.SIGNS['waiting']} {one_line(change.reason)}"
    if change.state == "waiting":
        return f"{_RETRYING}: {one_line(change.reason)}"
    return _outcome(change)


def describe_run(change: RunChanged) -> str:
    if change.state == "running":
        reason = f"called by #{change.parent}" if change.parent else one_line(change.reason)
        return paint("▶ started", "accent") + (f": {reason}" if reason else "")
    return _outcome(change)


def _outcome(change: RunChanged | TaskChanged) -> str:
    text = formatting.STATES[change.state]
    if change.seconds is not None:
        text += f" in {formatting.took(change.seconds)}"
    is_group = isinstance(change, TaskChanged) and change.items and change.item_of is None
    is_plain = change.state == "success" and not is_group
    remark = change.remark if isinstance(change, TaskChanged) else ""
    reason = one_line(remark if is_plain else change.reason)
    return f"{text}: {reason}" if reason else text


def describe_notice(notice: Notice) -> str:
    return (paint("warning: ", "warn") if notice.warning else "") + one_line(notice.text)
