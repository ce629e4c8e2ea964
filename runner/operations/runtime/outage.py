"""An owner's time without its database. On PostgreSQL, others may meanwhile take it for dead and retry its tasks."""

import time
from collections.abc import Iterable
from math import inf

from runner.execution.executor import CLUSTER
from runner.model.state_paths import Layout
from runner.scheduler.loop import Loop

# Of the lease: what is left of it just before a renewal.
SAFE_SHARE = 2 / 3


class Outage:
    def __init__(self, loop: Loop, layout: Layout, since: float) -> None:
        """`since` is monotonic. Make it at the first failure, while the engine still knows what is running."""
        self._loop, self._attempts = loop, local_attempts(loop)
        self._safe_for = layout.lease * SAFE_SHARE if layout.database_url else inf
        self.restart(since)

    def restart(self, since: float) -> None:
        self._safe_until = since + self._safe_for

    @property
    def is_too_long(self) -> bool:
        return time.monotonic() > self._safe_until

    def stop_tasks(self) -> int:
        """Those on this machine, once. Returns how many."""
        attempts, self._attempts = self._attempts, []
        interrupt(self._loop, attempts)
        return len(attempts)


def local_attempts(loop: Loop) -> list[str]:
    return [attempt for attempt, task in loop.engine.attempts.items() if task.supervisor != CLUSTER]


def interrupt(loop: Loop, attempts: Iterable[str]) -> None:
    """Without writing to the store."""
    for attempt in attempts:
        loop.executor.stop(attempt, "interrupt")
    loop.executor.release()
