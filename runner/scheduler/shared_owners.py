"""This process's own presence on PostgreSQL: as an owner, as the holder of the lease, or as a standby."""

import os
import time
from contextlib import ExitStack, closing, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

from runner.model.layout import Layout
from runner.scheduler.presence import new_name, this_host
from runner.store import leases
from runner.store.database import StoreError
from runner.store.opening import open_shared

if TYPE_CHECKING:
    from runner.store.postgres import PostgresDatabase

# As shares of the lease.
RENEW_EVERY = 1 / 3
TRY_AGAIN_AFTER = 1 / 30
PATIENCE_AT_CLOSE = 2.0


class SharedOwner:
    """Renews its row from a thread, which takes over the connection."""

    def __init__(self, database: "PostgresDatabase", name: str, epoch: int | None = None) -> None:
        self.name, self.fence = name, leases.fence(name, epoch)
        self._database, self._closing = database, Event()
        self._thread = Thread(target=self._stay_present, name="flowrun-heartbeat", daemon=True)
        self._thread.start()

    @staticmethod
    def join(layout: Layout) -> "SharedOwner":
        database, name = open_shared(layout), new_name()
        leases.add_owner(database, name)
        return SharedOwner(database, name)

    def close(self) -> None:
        """If the database cannot be told, the row lapses by itself."""
        self._closing.set()
        self._thread.join(PATIENCE_AT_CLOSE)

    def _stay_present(self) -> None:
        database, share = self._database, RENEW_EVERY
        with closing(database):
            while not self._closing.wait(share * database.lease):
                share = TRY_AGAIN_AFTER
                with suppress(StoreError):
                    share = RENEW_EVERY if self._renew() else share
            with suppress(StoreError):
                self._leave()

    def _renew(self) -> bool:
        """False to be asked again soon."""
        leases.renew_owner(self._database, self.name)
        return True

    def _leave(self) -> None:
        leases.remove_owner(self._database, self.name)


class Lease(SharedOwner):
    """Renewed for as long as the scheduler's loop makes progress. It ends with its owner's row."""

    def __init__(self, database: "PostgresDatabase", name: str, epoch: int) -> None:
        self._epoch, self._has_progressed = epoch, True
        super().__init__(database, name, epoch)

    @classmethod
    def take(cls, layout: Layout, command: str) -> "Lease | None":
        with ExitStack() as stack:
            database, name = stack.enter_context(closing(open_shared(layout))), new_name()
            if not leases.is_free(database):  # which is known without waiting for the write lock
                return None
            if (epoch := leases.take(database, name, command, this_host(), os.getpid())) is None:
                return None
            stack.pop_all()
        return cls(database, name, epoch)

    def beat(self) -> None:
        self._has_progressed = True

    def _renew(self) -> bool:
        if not leases.renew_owner(self._database, self.name) or not self._has_progressed:
            return False
        leases.renew(self._database, self._epoch)
        self._has_progressed = False
        return True

    def _leave(self) -> None:
        leases.renew(self._database, self._epoch)  # so that it shows when a `tick` last ran
        super()._leave()


class Standby:
    """An `up` that waits for the lease."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._name, self._next_renewal = layout, new_name(), 0.0
        self._database: PostgresDatabase | None = None

    def sees_a_vacancy(self) -> bool:
        database = self._database = self._database or open_shared(self._layout)
        if (now := time.monotonic()) >= self._next_renewal:
            leases.renew_standby(database, self._name, this_host(), os.getpid())
            self._next_renewal = now + RENEW_EVERY * database.lease
        return leases.is_free(database)

    def close(self) -> None:
        if self._database:
            with closing(self._database), suppress(StoreError):
                leases.remove_standby(self._database, self._name)
