"""Keep a large `foreach`, and the runs that it calls, from flooding a display."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from runner.model.states import RUN_UNFINISHED
from runner.operations.runtime.events import Event, RunChanged, TaskChanged

MAX_ITEMS = 20  # of a `foreach` whose items each get their lines
MAX_CHILDREN = 20  # of one run
MAX_TROUBLES = 10  # lines about failures among the items of a larger one


class ForeachThrottle:
    """What is left out is summed up when the `foreach` ends. Approvals are never left out."""

    def __init__(self) -> None:
        self._children: Counter[str] = Counter()
        self._is_quiet: dict[str, bool] = {}  # by unfinished child run
        self._troubles: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by run and task

    def sift(self, events: Sequence[Event]) -> Iterator[tuple[Event, bool]]:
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
                for table in (self._children, self._is_quiet, self._troubles):
                    table.pop(run.run, None)

    def _is_shown(self, change: TaskChanged) -> bool:
        if self._is_quiet.get(change.run):
            return change.approval is not None
        if change.item_of is None or change.items <= MAX_ITEMS:
            return True
        if change.state != "failed" and not change.retrying:
            return False
        troubles = self._troubles[change.run]
        troubles[change.item_of] += 1
        return troubles[change.item_of] <= MAX_TROUBLES
