"""How far the work has come, and the lines that say so at the foot of a terminal."""

import time
from itertools import islice

from runner.cli.ansi import one_line, paint
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.model.states import TASK_UNFINISHED
from runner.operations.runtime.events import TaskChanged

BAR_WIDTH = 24
MAX_ACTIVE = 5


class Progress:
    """The caller updates `total`, `done` and `failed`, which count tasks or slots."""

    def __init__(self, total: int = 0) -> None:
        self.total, self.done, self.failed = total, 0, 0
        self._active: dict[str, TaskChanged] = {}  # by label
        self._items: dict[str, TaskChanged] = {}  # the latest change in each unfinished `foreach`
        self._began = time.monotonic()

    def record(self, prefix: str, change: TaskChanged) -> None:
        """`prefix` tells its run from the others."""
        label = prefix + (change.task if change.item_of is None else change.item_of)
        if change.item_of is None and change.state not in TASK_UNFINISHED:
            self._active.pop(label, None)
            self._items.pop(label, None)
            return
        if change.item_of is None:
            self._active[label] = change
        if change.items and label in self._active:
            self._items[label] = change

    def footer(self, terminal: Terminal, *, of_tasks: bool) -> bytes:
        """Called on the writer's thread, so it works on copies."""
        active, items = self._active.copy(), self._items.copy()
        partly = sum(1 - each.items_left / each.items for each in items.values()) if of_tasks else 0
        filled = min(int(BAR_WIDTH * (self.done + partly) / max(self.total, 1)), BAR_WIDTH)
        bar = paint("━" * filled, "good") + paint("─" * (BAR_WIDTH - filled), "dim")
        summary = formatting.dotted(
            f"{self.done:,} of {self.total:,}" + ("" if of_tasks else " slots"),
            f"{len(active):,} under way" if len(active) > MAX_ACTIVE else "",
            paint(f"{self.failed:,} failed", "bad") if self.failed else "",
            _elapsed(time.monotonic() - self._began),
        )
        lines = [_line(label, change, items.get(label)) for label, change in islice(active.items(), MAX_ACTIVE)]
        # A line that wrapped would throw off the count of lines to erase.
        width = terminal.width - 1
        return terminal.encode(terminal.crop(line, width) for line in [*lines, f"{bar} {summary}"])


def _line(label: str, change: TaskChanged, latest: TaskChanged | None) -> str:
    note = formatting.dotted(
        f"{latest.items - latest.items_left:,} of {latest.items:,} items" if latest else "",
        "" if change.approval is None else "needs approval",
        paint(_elapsed(time.time() - change.at), "dim"),
    )
    return f"{formatting.SIGNS[change.state]} {one_line(label)}  {note}"


def _elapsed(seconds: float) -> str:
    return formatting.took(max(int(seconds), 0))
