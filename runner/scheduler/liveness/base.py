"""What liveness and leadership mean, whether file locks or rows in PostgreSQL keep track of them."""

import os
from collections.abc import Collection
from typing import NamedTuple, Protocol

from runner.store.reader import Reader

ABANDONED = "the process that ran it went away"
HANDOVER_TIMEOUT = 40.0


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


class Liveness(Protocol):
    def living(self, owners: Collection[str | None]) -> set[str]:
        """Those of them that are alive."""

    def settle(self, owners: Collection[str | None]) -> set[str]:
        """The same, but the others can never write again. Call with the write lock held."""

    def was_killed(self, owner: str | None) -> bool:
        """False after a clean exit, which leaves no record."""

    def lingers(self, owner: str | None) -> bool:
        """Whether one that has been declared dead is in fact frozen on this machine."""

    def forget(self, owner: str | None) -> None: ...

    def forget_departed(self, older_than: float) -> None:
        """All dead owners but those of unfinished runs."""

    def last_scheduler(self) -> SchedulerInfo | None: ...

    def standbys(self) -> list[StandbyInfo]: ...


def new_name() -> str:
    return f"{os.getpid()}-{os.urandom(4).hex()}"


def this_host() -> str:
    return os.uname().nodename
