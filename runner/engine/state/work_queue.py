"""What the engine still has to do: now, at a time, or when a named task or job changes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from enum import IntEnum
from heapq import heapify, heappop, heappush
from itertools import count
from math import inf

OTHERS = ""  # a key for whatever other processes or an edit may have changed


class Rank(IntEnum):
    """The order of timers that are due at one instant: ends come before starts."""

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


class WorkQueue:
    def __init__(self) -> None:
        self.now = 0.0
        self.timers = Timers()
        # Consequences are queued rather than called, or a long chain would overflow the stack.
        self.pending: deque[Callable[[], None]] = deque()
        # These wait until all else that is due has happened, so that a condition never sees half of an instant.
        self.deferred: deque[Callable[[], None]] = deque()
        self.listeners: dict[str, dict[Listener, None]] = {}

    def announce(self, key: str) -> None:
        for listener in self.listeners.get(key, ()):
            listener.notify()

    def settle(self) -> None:
        """Do all that is due, and all that follows from it."""
        pending, later = self.pending, self.deferred
        while action := pending.popleft() if pending else self.timers.take_due(self.now) or (later and later.popleft()):
            action()


class Listener:
    def __init__(self, queue: WorkQueue, action: Callable[[], None]) -> None:
        self.queue, self._action = queue, action
        self._keys: frozenset[str] = frozenset()
        self._timer: Timer | None = None
        self._notified = self._closed = False

    def listen(self, keys: Iterable[str]) -> None:
        listeners, wanted = self.queue.listeners, frozenset(keys)
        for key in self._keys - wanted:
            del listeners[key][self]
            if not listeners[key]:
                del listeners[key]
        for key in wanted - self._keys:
            listeners.setdefault(key, {})[self] = None
        self._keys = wanted

    def wake_at(self, due: float) -> None:
        self.queue.timers.cancel(self._timer)
        self._timer = self.queue.timers.set(due, Rank.LOOK, self.notify) if due < inf else None

    def notify(self) -> None:
        if not self._notified:
            self._notified = True
            self.queue.deferred.append(self._act)

    def close(self) -> None:
        self._closed = True
        self.listen(())
        self.wake_at(inf)

    def _act(self) -> None:
        self._notified = False
        if not self._closed:
            self._action()
