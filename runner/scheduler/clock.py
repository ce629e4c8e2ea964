"""The wall clock as the loop reads it."""

import time

MIN_JUMP = 30.0


class Clock:
    def __init__(self, start: float | None = None) -> None:
        self.offset = 0.0 if start is None else start - time.time()
        self._gap = time.time() - time.monotonic()

    def now(self) -> float:
        return time.time() + self.offset

    def jump(self) -> float:
        """How far the clock was set, or the machine slept, since the last call; 0 for a small correction."""
        before, self._gap = self._gap, time.time() - time.monotonic()
        return self._gap - before if abs(self._gap - before) > MIN_JUMP else 0.0
