"""This process's own liveness on PostgreSQL: as an owner, as the holder of the lease, or as a standby."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, cast

from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import new_name, this_host
from runner.scheduler.liveness.file_locks import Owner
from runner.store.backends.base import StoreError
from runner.store.cluster import leases
from runner.store.connect import open_postgres
from runner.store.reader import Reader

if TYPE_CHECKING:
    from runner.store.backends.postgres import PostgresDatabase

# As shares of the lease.
RENEW_INTERVAL = 1 / 6
RETRY_INTERVAL = 1 / 30
KILL_AFTER = 0.85  # so that an owner's tasks are gone before anyone declares them lost

CLOSE_TIMEOUT = 2.0


class SharedOwner:
    """Renews its row from a thread, which takes over the connection."""

    def __init__(self, database: "PostgresDatabase", name: str, since: float) -> None:
        """`since` is a monotonic time from before its row was made."""
        self.name, self.fence = name, leases.fence(name)
        self._database, self._closing = database, Event()
        self._renewed = since
        self._on_renewal: Callable[[float], None] = lambda _: None
        self._thread = Thread(target=self._keep_renewing, name="flowrun-heartbeat", daemon=True)
        self._thread.start()

    @staticmethod
    def join(layout: Layout) -> "SharedOwner":
        database, name, since = open_postgres(layout), new_name(), time.monotonic()
        leases.add_owner(database, name)
        return SharedOwner(database, name, since)

    def report_deadlines(self, to: Callable[[float], None]) -> None:
        """Tell it now, and after each renewal, the monotonic time until which nobody can take this owner for dead."""
        self._on_renewal = lambda sent: to(sent + KILL_AFTER * self._database.lease)
        self._on_renewal(self._renewed)

    def close(self) -> None:
        """If the database cannot be told, the row lapses by itself."""
        self._closing.set()
        self._thread.join(CLOSE_TIMEOUT)

    def _keep_renewing(self) -> None:
        database, share = self._database, RENEW_INTERVAL
        with closing(database):
            while not self._closing.wait(share * database.lease):
                share, sent = RETRY_INTERVAL, time.monotonic()
                with suppress(StoreError):
                    if self._renew():
                        share, self._renewed = RENEW_INTERVAL, sent
                        self._on_renewal(sent)
            with suppress(StoreError):
                self._leave()

    def _renew(self) -> bool:
        """False to be asked again soon."""
        return leases.renew_owner(self._database, self.name)

    def _leave(self) -> None:
        leases.remove_owner(self._database, self.name)


class Lease(SharedOwner):
    """Renewed for as long as the scheduler's loop makes progress. It ends with its owner's row."""

    def __init__(self, database: "PostgresDatabase", name: str, since: float, command: str) -> None:
        self._command, self._is_held, self._has_progressed = command, True, True
        super().__init__(database, name, since)

    def beat(self) -> None:
        self._has_progressed = True

    def is_wanted(self, store: Reader) -> bool:
        return bool(leases.standbys(_shared(store)))

    def give_up(self, store: Reader) -> None:
        leases.give_up(_shared(store), self.name)
        self._is_held = False

    def take_again(self, store: Reader) -> bool:
        self._is_held = _take_if_free(_shared(store), self.name, self._command)
        return self._is_held

    def _renew(self) -> bool:
        if not super()._renew():
            return False
        if not self._is_held:
            return True
        has_renewed = self._has_progressed and leases.renew(self._database, self.name)
        self._has_progressed &= not has_renewed
        return has_renewed

    def _leave(self) -> None:
        leases.renew(self._database, self.name)  # so that it shows when a `tick` last ran
        super()._leave()


class Standby:
    """A scheduler that waits for the lease. A tick that holds it hands it over."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._name, self._next_renewal = layout, new_name(), 0.0
        self._connection: PostgresDatabase | None = None
        self._mark: Owner | None = None  # tells a leader on this machine that the standby is here too

    def take(self, command: str) -> Lease | None:
        database, name, since = self._database(), new_name(), time.monotonic()
        if not _take_if_free(database, name, command):
            return None
        self._withdraw()
        self._connection = None
        return Lease(database, name, since, command)

    def holder(self) -> str | None:
        last = leases.holder(self._database())
        return last.command if last else None

    def ask(self) -> None:
        if (now := time.monotonic()) >= self._next_renewal:
            self._mark = self._mark or Owner(self._layout, self._name)
            leases.renew_standby(self._database(), self._name, this_host(), os.getpid())
            self._next_renewal = now + RENEW_INTERVAL * self._layout.lease

    def sees_a_vacancy(self) -> bool:
        self.ask()
        return leases.is_free(self._database())

    def close(self) -> None:
        self._withdraw()
        if self._connection:
            self._connection.close()

    def _database(self) -> "PostgresDatabase":
        self._connection = self._connection or open_postgres(self._layout)
        return self._connection

    def _withdraw(self) -> None:
        if self._mark:
            self._mark.close()
            self._mark = None
            if self._connection:
                with suppress(StoreError):
                    leases.remove_standby(self._connection, self._name)


def _take_if_free(database: "PostgresDatabase", name: str, command: str) -> bool:
    # Whether it is free is known without waiting for the write lock.
    return leases.is_free(database) and leases.take(database, name, command, this_host(), os.getpid()) is not None


def _shared(store: Reader) -> "PostgresDatabase":
    return cast("PostgresDatabase", store.database)
