"""Something to do again when a named task or job changes, or at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from math import inf

from runner.engine.state.timers import Rank, Timer, Timers

OTHERS = ""  # a key for whatever other processes or an edit may have changed


class WorkQueue:
    """All that is still to be done: now, at a time, or when something changes."""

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
