"""All that is particular to PostgreSQL: the write lock, fencing, reconnecting and a few words of DDL.

psycopg binds values on this side, so that many statements can travel as one message. Its pipeline mode would do that
too, but the server never times out a client that freezes in the middle of a pipeline, holding the write lock.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from math import inf
from typing import Any

import psycopg

from runner.store.database import DisplacedError, StoreError
from runner.store.postgres_address import Address, first_line

PATIENCE_MS = 30_000
MOST_HELD_BACK = 2**20  # characters
SCHEMA_LOCK = int.from_bytes(b"flowrun")
SAMPLED_ROWS = 500
ROW_OVERHEAD = 100  # bytes, for its entries in indexes
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class PostgresDatabase:
    is_shared = True
    may_use_last_room = False

    def __init__(self, url: str, lease: float, project: str) -> None:
        self.address = Address(url)
        self.name, self.lease, self.project = self.address.name, lease, project
        # A query and its values. `writing` raises DisplacedError unless it finds a row.
        self.fence: tuple[str, Sequence[Any]] | None = None
        # A process that freezes with the write lock must lose it before its lease runs out.
        self._begin = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {PATIENCE_MS}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {round(lease * 1000 * 2 / 3)}"
        )
        self._held_back: list[str] = []
        self._held_size = 0
        self._in_transaction = False
        self._troubled_at = -inf
        self._connect()

    @property
    def is_steady(self) -> bool:
        """False for a lease after an outage or a stall, which may have kept others from renewing too."""
        return time.monotonic() > self._troubled_at + self.lease

    @property
    def connection(self) -> psycopg.Connection[Any]:
        """For COPY and LISTEN. Ask each time, since an outage replaces it."""
        self._send_held_back()
        self._reconnect_if_lost()
        return self._connection

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self._send(self._bind(sql, values), is_repeatable=sql.lstrip().startswith("SELECT"))

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self._held_back.append(statement := self._bind(sql, row))
            self._held_size += len(statement)
            if self._held_size > MOST_HELD_BACK:
                self._send_held_back()
        if not self._in_transaction:
            self._send_held_back()

    def load(self, table: str, rows: Iterable[Sequence[Any]]) -> int:
        """Add rows in bulk to `name (columns)`, inside a transaction. Returns how many."""
        cursor = self.connection.cursor()
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(_storable(row))
        return cursor.rowcount

    @contextmanager
    def writing(self) -> Iterator[None]:
        # The fence is a statement of its own, so that it sees what the lock's last holder did.
        fence = f"; {self._bind(*self.fence)}" if self.fence else ""
        with self._transaction(f"{self._begin}; SELECT 1 FROM counters FOR UPDATE{fence}") as found:
            if not found:
                raise DisplacedError
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"):
            yield

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with self._transaction(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"):
            yield

    def ddl(self, script: str) -> str:
        """Text sorts by its bytes, as in SQLite: look-ups by a name's prefix rely on that."""
        words = {"id": "BIGINT", "bytes": "BYTEA", "clustered": ""}
        return re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', script.format_map(words))

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?", [name]))

    def now(self) -> float:
        return float(self.rows("SELECT date_part('epoch', clock_timestamp())")[0][0])

    def size(self) -> int:
        """An estimate from the live rows, since a table's files do not shrink when rows are deleted."""
        return sum(map(self._size_of, ("runs", "tasks", "earlier_attempts", "definitions")))

    def check_present(self) -> None:
        """A database that has been dropped takes no commits."""

    def scrub(self) -> None:
        """Old versions of rows and the write-ahead log are the server's to clear."""

    def shrink(self, pages: int) -> bool:
        return False

    def empty_log(self) -> None:
        """The server's own checkpoints do."""

    def close(self) -> None:
        self._connection.close()

    def _size_of(self, table: str) -> int:
        count = self.rows(f"SELECT count(*) FROM {table}")[0][0]
        share = min(100.0, 100 * SAMPLED_ROWS / (count or 1))
        sql = f"SELECT avg(pg_column_size(t.*)) FROM {table} t TABLESAMPLE BERNOULLI (?) REPEATABLE (0)"
        return int(count * (ROW_OVERHEAD + (self.rows(sql, [share])[0][0] or 0)))

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[list[Any]]:
        if self._in_transaction:
            raise RuntimeError("a transaction is open already")
        try:
            found = self._send(opening, is_repeatable=True)
            self._in_transaction = True
            yield found
            if self._connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                raise StoreError(f"cannot use the database {self.name}: a statement failed")  # COMMIT would not say
            self._send("COMMIT")
        except BaseException as error:
            with suppress(psycopg.Error):
                self._connection.rollback()
            if isinstance(error, psycopg.Error):
                raise self._explain(error) from error
            raise
        finally:
            self._in_transaction, self._held_back, self._held_size = False, [], 0

    def _bind(self, sql: str, values: Sequence[Any]) -> str:
        if not values:
            return sql
        try:
            self._reconnect_if_lost()
            return self._cursor.mogrify(_with_placeholders(sql), _storable(values))
        except psycopg.Error as error:
            raise self._explain(error) from error

    def _send_held_back(self) -> None:
        if self._held_back:
            self._send(self._held_back.pop())

    def _send(self, statement: str, *, is_repeatable: bool = False) -> list[Any]:
        """The rows of the last statement."""
        message, self._held_back, self._held_size = ";\n".join([*self._held_back, statement]), [], 0
        self._reconnect_if_lost()
        try:
            began = time.monotonic()
            cursor = self._cursor.execute(message)
            if (now := time.monotonic()) - began > self.lease * 2 / 3:
                self._troubled_at = now
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.rownumber is not None else []
        except psycopg.Error as error:
            if is_repeatable and self._connection.broken and not self._in_transaction:
                return self._send(message)  # The server may have restarted long ago.
            raise self._explain(error) from error

    def _connect(self) -> None:
        self._connection = self.address.connect()
        self._cursor = psycopg.ClientCursor(self._connection)

    def _reconnect_if_lost(self) -> None:
        if self._connection.broken and not self._in_transaction:
            self._connect()
            self._troubled_at = time.monotonic()

    def _explain(self, error: psycopg.Error) -> StoreError:
        return StoreError(f"cannot use the database {self.name}: {first_line(error)}")


def _storable(values: Sequence[Any]) -> list[Any]:
    return [_UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value for value in values]


@lru_cache(maxsize=512)
def _with_placeholders(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")
