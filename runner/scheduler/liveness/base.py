"""Who is at work on a state. On one machine file locks tell; on PostgreSQL, rows that must be renewed."""

import os
import time
from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple, Protocol

from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.store.reader import Reader

ABANDONED = "the process that ran it went away"
HANDOVER_TIMEOUT = 40.0
HANDOVER_POLL = 0.03


class SchedulerInfo(NamedTuple):
    """Times are by this machine's clock."""

    command: str
    host: str
    pid: int
    since: float
    heartbeat: float
    alive: bool


class StandbyInfo(NamedTuple):
    host: str
    pid: int
    since: float
    is_here: bool  # it shares this state folder, and so can adopt the tasks that run here


class LeaderLock(Protocol):
    """Held by the one process that fires slots. A tick may give it up and take it again, and keeps its runs."""

    def beat(self) -> None:
        """Its loop has made progress."""

    def is_wanted(self, store: Reader) -> bool:
        """Whether another process is waiting for it."""

    def give_up(self, store: Reader) -> None: ...

    def take_again(self, store: Reader) -> bool:
        """False if another scheduler has it."""

    def close(self) -> None: ...


class LeaderCandidate(Protocol):
    """A process that wants the lead."""

    def take(self, command: str) -> LeaderLock | None: ...

    def holder(self) -> str | None:
        """The command that has the lead, if that is known."""

    def ask(self) -> None:
        """Let the holder know, until `close`."""

    def close(self) -> None: ...


class Liveness(Protocol):
    def living(self, owners: Collection[str | None]) -> set[str]:
        """Those of them that are alive."""

    def settle(self, owners: Collection[str | None]) -> set[str]:
        """The same, but the others can never write again. Call with the write lock held."""

    def was_killed(self, owner: str | None) -> bool:
        """One that ends in order leaves no trace."""

    def lingers(self, owner: str | None) -> bool:
        """Whether one that has been taken for dead is in fact frozen on this machine."""

    def forget(self, owner: str | None) -> None: ...

    def forget_departed(self, older_than: float) -> None:
        """All dead owners but those of unfinished runs."""

    def last_scheduler(self) -> SchedulerInfo | None: ...

    def standbys(self) -> list[StandbyInfo]: ...


def liveness(layout: Layout, store: Reader | None) -> Liveness:
    if layout.database_url:
        from runner.scheduler.liveness.postgres import PostgresLiveness

        return PostgresLiveness(layout, store)
    from runner.scheduler.liveness.file_locks import FileLockLiveness

    return FileLockLiveness(layout, store)


def take_the_lead(layout: Layout, command: str) -> LeaderLock | None:
    """None if another scheduler keeps it. A tick is asked to hand it over, and does unless it is stuck."""
    deadline, refusals = time.monotonic() + HANDOVER_TIMEOUT, 0
    with closing(_applicant(layout)) as applicant:
        while (lead := applicant.take(command)) is None:
            # Twice, since a process that has only just taken the lead may not have recorded that yet.
            refusals = 0 if applicant.holder() == "tick" else refusals + 1
            if refusals == 2 or time.monotonic() > deadline:
                return None
            if not refusals:
                applicant.ask()
            time.sleep(HANDOVER_POLL)
    return lead


def _applicant(layout: Layout) -> LeaderCandidate:
    if layout.database_url:
        from runner.scheduler.liveness.heartbeat import Standby

        return Standby(layout)
    from runner.scheduler.liveness.file_locks import LocalCandidate

    return LocalCandidate(layout)


def new_name() -> str:
    return f"{os.getpid()}-{os.urandom(4).hex()}"


def this_host() -> str:
    return os.uname().nodename


def owner_alive(layout: Layout, store: Reader | None, owner: str | None) -> bool:
    return bool(liveness(layout, store).living([owner]))


def scheduler_alive(layout: Layout, store: Reader | None) -> bool:
    return bool((scheduler := liveness(layout, store).last_scheduler()) and scheduler.alive)


def abandoned(layout: Layout, store: Reader | None, run: Run) -> bool:
    """Whether this is a foreground run whose process was killed."""
    return run.ended is None and not run.detached and liveness(layout, store).was_killed(run.owner)
