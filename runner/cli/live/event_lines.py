"""Which events get a line, and what it says, for `up` and `run` alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from runner.cli.ansi import one_line, paint, warning_line
from runner.cli.render import formatting
from runner.model.states import RUN_UNFINISHED
from runner.operations.runtime.events import Event, Notice, RunChanged, TaskChanged

_RETRYING = paint("↻ retrying", "warn")
_STARTED = paint("▶ started", "dim")
MAX_ITEMS = 20  # of a `foreach` whose items each get their lines
MAX_CHILDREN = 20  # of one run
MAX_FAILURES = 10  # lines about failures among the items of a larger one


def is_news(change: TaskChanged) -> bool:
    """Whether it gets a line. A wait for capacity does not; any other wait does."""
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
    return warning_line(one_line(notice.text)) if notice.warning else one_line(notice.text)


class ForeachThrottle:
    """Keeps a large `foreach`, and the runs that it calls, from flooding a display.

    What is left out is summed up when the `foreach` ends. Approvals are never left out.
    """

    def __init__(self) -> None:
        self._children: Counter[str] = Counter()
        self._is_quiet: dict[str, bool] = {}  # by unfinished child run
        self._failures: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by run and task

    def mark(self, events: Sequence[Event]) -> Iterator[tuple[Event, bool]]:
        """Each event, and whether it gets a line."""
        runs = [event for event in events if isinstance(event, RunChanged)]
        for run in runs:
            if run.parent and run.run not in self._is_quiet:
                self._children[run.parent] += 1
                self._is_quiet[run.run] = self._is_quiet.get(run.parent) or self._children[run.parent] > MAX_CHILDREN
        for event in events:
            if isinstance(event, TaskChanged):
                yield event, self._is_shown(event)
            else:
                yield event, not (isinstance(event, RunChanged) and self._is_quiet.get(event.run))
        for run in runs:
            if run.state not in RUN_UNFINISHED:
                for table in (self._children, self._is_quiet, self._failures):
                    table.pop(run.run, None)

    def _is_shown(self, change: TaskChanged) -> bool:
        if self._is_quiet.get(change.run):
            return change.approval is not None
        if change.item_of is None or change.items <= MAX_ITEMS:
            return True
        if change.state != "failed" and not change.retrying:
            return False
        failures = self._failures[change.run]
        failures[change.item_of] += 1
        return failures[change.item_of] <= MAX_FAILURES
