"""A heap of things to do at a time."""

from collections.abc import Callable
from enum import IntEnum
from heapq import heapify, heappop, heappush
from itertools import count
from math import inf


class Rank(IntEnum):
    """The order of timers that are due at one instant: what ends makes way for what begins."""

    END = 0
    RESUME = 1
    SLOT = 2
    LOOK = 3


class Timer:
    __slots__ = ("action",)

    def __init__(self, action: Callable[[], None]) -> None:
        self.action: Callable[[], None] | None = action


class Timers:
    def __init__(self) -> None:
        self._heap: list[tuple[float, Rank, int, Timer]] = []
        self._order = count()
        self._cancelled = 0

    def set(self, due: float, rank: Rank, action: Callable[[], None]) -> Timer:
        timer = Timer(action)
        heappush(self._heap, (due, rank, next(self._order), timer))
        return timer

    def cancel(self, timer: Timer | None) -> None:
        if timer is None or timer.action is None:
            return
        timer.action = None
        self._cancelled += 1
        if self._cancelled > 64 + len(self._heap) // 2:
            self._heap = [entry for entry in self._heap if entry[3].action]
            heapify(self._heap)
            self._cancelled = 0

    def move_back(self, seconds: float, now: float) -> None:
        """Conditions are looked at again at once, since they go by the time of day."""
        self._heap = [(now if entry[1] == Rank.LOOK else entry[0] - seconds, *entry[1:]) for entry in self._heap]
        heapify(self._heap)

    def next_due(self) -> float:
        heap = self._heap
        while heap and heap[0][3].action is None:
            heappop(heap)
            self._cancelled -= 1
        return heap[0][0] if heap else inf

    def take_due(self, now: float) -> Callable[[], None] | None:
        if self.next_due() > now:
            return None
        timer = heappop(self._heap)[3]
        action, timer.action = timer.action, None
        return action
