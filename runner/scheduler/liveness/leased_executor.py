"""The local executor of an owner on PostgreSQL, whose tasks must not outlast its lease.

The supervisor kills them at a deadline, which each renewal extends. So they are gone before another process can declare
a frozen or cut-off owner dead and start them again.
"""

import time
from collections.abc import Sequence
from math import inf
from threading import Lock

from runner.execution.local import Event, LocalExecutor
from runner.execution.supervisor.protocol import CUT_OFF
from runner.model.launch import Ended, Launch, NeverBegan

WAKE_INTERVAL = 0.01
KILLED = "interrupted: the flowrun process that ran it was suspended or cut off from the database for too long"


class LeasedExecutor(LocalExecutor):
    """`extend` comes from the thread that renews, so that a loop that is blocked on its output keeps its tasks."""

    def __init__(self, folder: str, *, outlive_owner: bool, follow: bool) -> None:
        super().__init__(folder, outlive_owner=outlive_owner, follow=follow)
        self._lock = Lock()
        self._until = 0.0
        self._postponed: dict[str, Launch] = {}  # came after the deadline, and wait for the next renewal
        self._withdrawn: list[Event] = []

    def extend(self, deadline: float) -> None:
        """Safe from another thread."""
        while not self._lock.acquire(timeout=WAKE_INTERVAL):
            self.wake()  # `poll` holds the lock while it waits.
        try:
            if deadline <= self._until:
                return
            self._until = deadline
            self.kill_all_at(deadline)
            while self._postponed and time.monotonic() < deadline:
                super().start(self._postponed.pop(next(iter(self._postponed))))
            super().release()
        finally:
            self._lock.release()

    def start(self, launch: Launch) -> None:
        with self._lock:
            if time.monotonic() < self._until:
                super().start(launch)
            else:
                self._postponed[launch.attempt] = launch

    def stop(self, attempt: str, why: str) -> None:
        with self._lock:
            if self._postponed.pop(attempt, None):
                self._withdrawn.append(NeverBegan(attempt))
            super().stop(attempt, why)

    def acknowledge(self, attempts: Sequence[str]) -> None:
        with self._lock:
            super().acknowledge(attempts)

    def adopt(self, supervisor: str, attempts: Sequence[str]) -> None:
        with self._lock:
            super().adopt(supervisor, [attempt for attempt in attempts if attempt not in self._postponed])

    def release(self) -> None:
        with self._lock:
            super().release()

    def poll(self, timeout: float) -> list[Event]:
        with self._lock:
            withdrawn, self._withdrawn = self._withdrawn, []
            events = super().poll(0.0 if withdrawn else timeout)
        return withdrawn + [_explained(event) for event in events]

    def close(self) -> None:
        with self._lock:
            self._until = inf  # A late renewal has nothing to extend.
            super().close()


def _explained(event: Event) -> Event:
    if isinstance(event, Ended) and event.stopped == CUT_OFF:
        return Ended(event.attempt, event.at, error=KILLED)
    return event
