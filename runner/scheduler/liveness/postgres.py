"""Liveness on PostgreSQL: this process's rows as an owner, as the leader or as a standby, and those of others."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, cast

from runner.execution.locks import is_locked
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import SchedulerInfo, StandbyInfo, new_name, this_host
from runner.scheduler.liveness.file_locks import FileLockLiveness, Owner
from runner.store.backends.base import Database, StoreError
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


class PostgresOwner:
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
    def join(layout: Layout) -> "PostgresOwner":
        database, name, since = open_postgres(layout), new_name(), time.monotonic()
        leases.add_owner(database, name)
        return PostgresOwner(database, name, since)

    def report_deadlines(self, to: Callable[[float], None]) -> None:
        """Tell it now, and after each renewal, the monotonic time until which nobody can declare this owner dead."""
        self._on_renewal = lambda sent: to(sent + KILL_AFTER * self._database.lease)
        self._on_renewal(self._renewed)

    def close(self) -> None:
        """If the database cannot be told, the row expires by itself."""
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
        """False if it should be retried soon."""
        return leases.renew_owner(self._database, self.name)

    def _leave(self) -> None:
        leases.remove_owner(self._database, self.name)


class Lease(PostgresOwner):
    """Renewed for as long as the scheduler's loop makes progress. It ends with its owner's row."""

    def __init__(self, database: "PostgresDatabase", name: str, since: float, command: str) -> None:
        self._command, self._is_held, self._has_progressed = command, True, True
        super().__init__(database, name, since)

    def beat(self) -> None:
        self._has_progressed = True

    def is_wanted(self, store: Reader) -> bool:
        return bool(leases.standbys(_postgres(store)))

    def give_up(self, store: Reader) -> None:
        leases.give_up(_postgres(store), self.name)
        self._is_held = False

    def take_again(self, store: Reader) -> bool:
        self._is_held = _take_if_free(_postgres(store), self.name, self._command)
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


def _postgres(store: Reader) -> "PostgresDatabase":
    return cast("PostgresDatabase", store.database)


class PostgresLiveness:
    def __init__(self, layout: Layout, store: Reader | None) -> None:
        """With no store there are no tables yet, and so no owners."""
        self._here = FileLockLiveness(layout, store)
        self._database = _postgres(store) if store and store.database.is_postgres else None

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


def claim_folder(layout: Layout, database: Database) -> None:
    """Keep a state folder to one database at a time, since its files are named by run ids, which two would share.

    Raises if another database has work or scratch files in it. The address may change, so it is not compared.
    """
    [(name, table)] = database.rows("SELECT current_database(), 'counters'::regclass::oid")
    ours, theirs = f"{name}#{table}", None
    with suppress(FileNotFoundError):
        theirs = os.readlink(layout.database_mark)  # A link is made whole or not at all.
    if theirs == ours:
        return
    owners = (os.path.join(layout.owners, name) for name in os.listdir(layout.owners))
    if theirs and (os.listdir(layout.scratches) or any(map(is_locked, owners))):
        raise FlowrunError(
            f"the state folder {layout.root} has runs of another database, '{theirs.rpartition('#')[0]}'",
            Text(
                "give each database its own folder with ",
                Argument("state"),
                f" or $FLOWRUN_STATE; if this is that database, restored from a dump, delete {layout.database_mark}",
            ),
        )
    with suppress(FileNotFoundError):
        os.unlink(layout.database_mark)
    with suppress(FileExistsError):
        os.symlink(ours, layout.database_mark)
