"""How far a run has come, and the lines that say so at the foot of a terminal."""

import time
from collections import Counter

from runner.cli.render import words
from runner.cli.screen import Screen
from runner.cli.text import one_line, paint
from runner.model.states import TASK_UNFINISHED
from runner.operations.events import TaskChanged

BAR_WIDTH = 24
MOST_ACTIVE = 5


class Progress:
    def __init__(self) -> None:
        self.total = 0
        self.ended: Counter[str] = Counter()
        self.failures: list[TaskChanged] = []
        self._active: dict[str, TaskChanged] = {}
        self._began = time.monotonic()

    def record(self, change: TaskChanged) -> None:
        if change.state in TASK_UNFINISHED:
            self._active[change.task] = change
            return
        self._active.pop(change.task, None)
        self.ended[change.state] += 1
        if change.state == "failed":
            self.failures.append(change)

    def footer(self, screen: Screen) -> bytes:
        """Called on the writer's thread, so it works on copies."""
        active, done = list(self._active.copy().values()), sum(self.ended.copy().values())
        filled = BAR_WIDTH * done // max(self.total, done, 1)
        bar = paint("━" * filled, "good") + paint("─" * (BAR_WIDTH - filled), "dim")
        summary = words.dotted(
            f"{done:,} of {self.total:,}",
            f"{len(active):,} under way" if len(active) > MOST_ACTIVE else "",
            paint(f"{len(self.failures):,} failed", "bad") if self.failures else "",
            _elapsed(time.monotonic() - self._began),
        )
        lines = [
            f"{words.SIGNS[change.state]} {one_line(change.task)}  {paint(_elapsed(time.time() - change.at), 'dim')}"
            for change in active[:MOST_ACTIVE]
        ]
        # A line that wrapped would throw off the count of lines to erase.
        width = screen.width - 1
        return screen.encode(screen.crop(line, width) for line in [*lines, f"{bar} {summary}"])


def _elapsed(seconds: float) -> str:
    return words.took(max(int(seconds), 0))
