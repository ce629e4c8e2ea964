"""Who is at work on PostgreSQL, as its rows have it."""

import time
from collections.abc import Collection

from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import SchedulerInfo, StandbyInfo
from runner.scheduler.liveness.file_locks import FileLockLiveness
from runner.store.backends.postgres import PostgresDatabase
from runner.store.cluster import leases
from runner.store.reader import Reader


class PostgresLiveness:
    def __init__(self, layout: Layout, store: Reader | None) -> None:
        """With no store there are no tables yet, and so nobody."""
        self._here = FileLockLiveness(layout, store)
        self._database = store.database if store and isinstance(store.database, PostgresDatabase) else None

    def living(self, owners: Collection[str | None]) -> set[str]:
        return {name for name, is_alive in self._among(owners).items() if is_alive}

    def settle(self, owners: Collection[str | None]) -> set[str]:
        found = self._among(owners)
        if not self._database:
            return set()
        return {name for name, is_alive in found.items() if is_alive or not leases.declare_dead(self._database, name)}

    def was_killed(self, owner: str | None) -> bool:
        return False in self._among([owner]).values()

    def lingers(self, owner: str | None) -> bool:
        return bool(self._here.living([owner]))

    def forget(self, owner: str | None) -> None:
        if self._database and owner:
            leases.remove_owner(self._database, owner)

    def forget_departed(self, older_than: float) -> None:
        self._here.forget_departed(older_than)
        if self._database:
            leases.remove_departed(self._database, older_than)

    def last_scheduler(self) -> SchedulerInfo | None:
        if not self._database or not (last := leases.holder(self._database)):
            return None
        now = time.time()
        return SchedulerInfo(
            last.command, last.host, last.pid, now - last.held_for, now - last.silent_for, last.is_alive
        )

    def standbys(self) -> list[StandbyInfo]:
        found = leases.standbys(self._database) if self._database else []
        here = self._here.living([name for name, *_ in found])
        return [StandbyInfo(host, pid, time.time() - seconds, name in here) for name, host, pid, seconds in found]

    def _among(self, owners: Collection[str | None]) -> dict[str, bool]:
        everyone = leases.owners(self._database) if self._database and any(owners) else {}
        return {name: is_alive for name, is_alive in everyone.items() if name in owners}
