"""What the store asks of a database. SQL is written once, with `?` for each value."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from runner.model.errors import Command, FlowrunError, Text
from runner.secrets.redactor import Gate

# These tables identify a database as flowrun's, in every format.
MARKER_TABLES = ("migrations", "counters", "queue_migrations")
USE_OWN_SCHEMA = "give flowrun a database of its own, or an empty schema: add ?options=-csearch_path%3DNAME to the URL"


class LockHolder(NamedTuple):
    name: str
    remedy: str
    transaction: object  # differs once it has committed


class StoreError(FlowrunError):
    """The database could not be read or written."""


class LockedError(StoreError):
    def __init__(self, database: str, holder: LockHolder | None) -> None:
        super().__init__(
            f"the database {database} is locked by {holder.name if holder else 'another process'}",
            holder.remedy if holder else "look for a stopped flowrun, or a program with an open transaction",
        )


class StateGoneError(FlowrunError):
    """Not a StoreError, since waiting will not fix it."""


class DisplacedError(FlowrunError):
    """Other processes have declared this one dead, so it may write nothing more."""

    def __init__(self) -> None:
        super().__init__(
            "this process could not reach the database for too long, so it has stopped its tasks",
            Text(Command("history"), " shows what became of its runs, and ", Command("retry"), " continues one"),
        )


class MissingExtraError(FlowrunError):
    def __init__(self) -> None:
        super().__init__(
            "$FLOWRUN_DATABASE is set, but flowrun was installed without what it needs for PostgreSQL",
            "install it with the extra `cluster`: in its checkout, `pip install '.[cluster]'`",
        )


class DiskFullError(StoreError):
    def __init__(self, path: str) -> None:
        super().__init__(f"the disk that holds {path} is full", "free some space, or run `flowrun prune`")


class Database(Protocol):
    name: str  # for messages, so it holds no password
    is_postgres: bool  # whether other machines may be using it
    project: str  # on PostgreSQL, the root of this machine's checkout
    may_fill_disk: bool  # whether to write even when the disk is almost full
    secrets: Gate  # for all users' text that is written to it or read back

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]: ...

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """In a transaction these may be held back, to travel with the next query or with the commit."""

    def writing(self) -> AbstractContextManager[None]:
        """A transaction that holds the one write lock."""

    def reading(self) -> AbstractContextManager[None]:
        """One consistent view for several queries."""

    def migrating(self) -> AbstractContextManager[None]:
        """Like `writing`, where there may be no tables yet."""

    def ddl(self, script: str) -> str:
        """A migration in this database's dialect. It may use `{id}`, `{bytes}` and `{clustered}`."""

    def has_table(self, name: str) -> bool:
        """Another program's table of that name does not count."""

    def lock_holder(self) -> LockHolder | None:
        """Who has the write lock now, if that can be told."""

    def now(self) -> float:
        """The database's own clock, in epoch seconds."""

    def check_present(self) -> None:
        """Raises StateGoneError if commits would go nowhere."""

    def scrub(self) -> None:
        """Leave no copy of what was erased, as far as a client can ensure that."""

    def size(self) -> int:
        """The bytes that hold data."""

    def shrink(self, pages: int) -> bool:
        """Give some unused pages back to the file system. True if there are more."""

    def empty_log(self) -> None: ...

    def close(self) -> None: ...
