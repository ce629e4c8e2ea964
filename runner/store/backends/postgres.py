"""All that is particular to PostgreSQL: the write lock, fencing, reconnecting and its DDL dialect.

psycopg binds values on this side, so that many statements can travel as one message. Its pipeline mode would do that
too, but the server never times out a client that freezes in the middle of a pipeline, holding the write lock.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from math import inf
from typing import Any

import psycopg
from psycopg import errors

from runner.secrets.redactor import Gate
from runner.store.backends.base import (
    MARKER_TABLES,
    USE_OWN_SCHEMA,
    DisplacedError,
    LockedError,
    LockHolder,
    StoreError,
)
from runner.store.backends.job_control import stops_deferred
from runner.store.backends.lock_waits import LockWait
from runner.store.backends.postgres_catalog import Schema, find_holder, find_schema, make_schema
from runner.store.backends.postgres_url import PostgresUrl, first_line

# The server's wait for a lock lets no signal through, so it is short. Between transactions it is repeated.
LOCK_TRY_MS = 1000
LOCK_TIMEOUT_IN_TRANSACTION_MS = 5000
MAX_HELD_BACK = 2**20  # characters
SCHEMA_LOCK = int.from_bytes(b"flowrun")
SAMPLED_ROWS = 500
ROW_OVERHEAD = 100  # bytes, for its entries in indexes
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class _LockTimeout(StoreError):
    pass


class PostgresDatabase:
    is_postgres = True
    secrets = Gate()
    may_fill_disk = False

    def __init__(self, url: str, lease: float, project: str) -> None:
        self.address = PostgresUrl(url)
        self.name, self.lease, self.project = self.address.name, lease, project
        # A query and its values. `writing` raises DisplacedError unless it finds a row.
        self.fence: tuple[str, Sequence[Any]] | None = None
        self.schema: Schema | None = None  # until flowrun's tables have been made
        self._wait = LockWait(self)
        self._held_back: list[str] = []
        self._held_size = 0
        self._in_transaction = False
        self._disrupted_at = -inf
        self._connect()
        try:
            self.schema = find_schema(self._connection, self.name)
        except BaseException as error:
            self.close()
            if isinstance(error, psycopg.Error):
                raise self._explain(error) from error
            raise
        # The name tells those who wait who has the lock.
        name = self._bind("SET LOCAL application_name = ?", [f"flowrun, pid {os.getpid()} on {os.uname().nodename}"])
        # A process that freezes with the write lock must lose it before its lease runs out.
        self._as_writer = f"{name}; SET LOCAL idle_in_transaction_session_timeout = {round(lease * 1000 * 2 / 3)}"

    @property
    def connect_options(self) -> dict[str, Any]:
        """For a library's own connections, so that they find the same tables."""
        options = self.address.options
        if self.schema is None or self.schema.is_default:
            return options
        path = re.sub(r"([\s\\])", r"\\\1", self.schema.quoted)
        return {**options, "options": f"{options.get('options', os.environ.get('PGOPTIONS', ''))} -csearch_path={path}"}

    @property
    def is_steady(self) -> bool:
        """False for one lease period after an outage or a stall, which may have kept others from renewing too."""
        return time.monotonic() > self._disrupted_at + self.lease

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
            if self._held_size > MAX_HELD_BACK:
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
        with self._transaction(f"{self._as_writer}; SELECT 1 FROM counters FOR UPDATE{fence}") as found:
            if not found:
                raise DisplacedError
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._transaction(None):
            yield

    @contextmanager
    def migrating(self) -> Iterator[None]:
        before = self.schema
        try:
            with self._transaction(f"{self._as_writer}; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"):
                if before is None:  # Another process may have come first.
                    self.rows("SET LOCAL search_path TO DEFAULT")
                    self.schema = find_schema(self._connection, self.name) or make_schema(self._connection, self.name)
                    self.rows(f"SET LOCAL search_path = {self.schema.quoted}")
                yield
        except BaseException:
            self.schema = before
            raise

    def ddl(self, script: str) -> str:
        """Text sorts by its bytes, as in SQLite: look-ups by a name's prefix rely on that."""
        words = {"id": "BIGINT", "bytes": "BYTEA", "clustered": ""}
        return re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', script.format_map(words))

    def has_table(self, name: str) -> bool:
        sql = "SELECT count(*) FROM pg_tables WHERE schemaname = ? AND tablename = ANY(?::name[])"
        wanted = list({name, *MARKER_TABLES})
        return self.schema is not None and self.rows(sql, [self.schema.name, wanted])[0][0] == len(wanted)

    def lock_holder(self) -> LockHolder | None:
        try:
            return find_holder(self._connection, self.schema, SCHEMA_LOCK)
        except psycopg.Error as error:
            raise self._explain(error) from error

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
    def _transaction(self, locking: str | None) -> Iterator[list[Any]]:
        """`locking` takes a lock; without it the transaction only reads."""
        if self._in_transaction:
            raise RuntimeError("a transaction is open already")
        deferral = ExitStack()
        try:
            found = self._begin(locking, deferral)
            self._in_transaction = True
            yield found
            if self._connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                raise StoreError(f"cannot use the database {self.name}: a statement failed")  # COMMIT would not say
            self._send("COMMIT")
        except BaseException as error:
            with suppress(psycopg.Error):
                self._connection.rollback()
            self._in_transaction = False
            if isinstance(error, _LockTimeout):
                raise LockedError(self.name, self.lock_holder()) from error
            if isinstance(error, psycopg.Error):
                raise self._explain(error) from error
            raise
        finally:
            self._in_transaction, self._held_back, self._held_size = False, [], 0
            deferral.close()

    def _begin(self, locking: str | None, deferral: ExitStack) -> list[Any]:
        level = "READ COMMITTED" if locking else "REPEATABLE READ READ ONLY"
        timeout = f"SET LOCAL lock_timeout = {LOCK_TIMEOUT_IN_TRANSACTION_MS}"
        message = f"BEGIN ISOLATION LEVEL {level}; {self._settings()}{locking + '; ' if locking else ''}{timeout}"
        began = time.monotonic()
        while True:
            if locking:  # from before the wait, since the server would grant the lock to a stopped process too
                deferral.enter_context(stops_deferred())
            try:
                found = self._execute(message, is_repeatable=True)
            except _LockTimeout:
                deferral.close()
                self._refused(began)
            else:
                if locking:
                    self._note_stall(began)
                    self._wait.granted()
                return found

    def _settings(self) -> str:
        """Sent with each transaction, since a pooler does not keep a session's settings."""
        settings = f"SET LOCAL lock_timeout = {LOCK_TRY_MS}; "
        if self.schema is None:
            return settings + "SET LOCAL search_path = ''; "
        return settings if self.schema.is_default else f"{settings}SET LOCAL search_path = {self.schema.quoted}; "

    def _refused(self, began: float) -> None:
        with suppress(psycopg.Error):
            self._connection.rollback()
        self._note_stall(began)
        self._wait.refused(began)

    def _note_stall(self, began: float) -> None:
        if (now := time.monotonic()) - began > self.lease * 2 / 3:
            self._disrupted_at = now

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
        message, self._held_back, self._held_size = ";\n".join([*self._held_back, statement]), [], 0
        if self._in_transaction:
            return self._execute(message, is_repeatable=False)
        began, was_refused = time.monotonic(), False
        while True:
            try:
                found = self._execute(self._settings() + message, is_repeatable=is_repeatable)
            except _LockTimeout:  # One message is one transaction, so none of it has been done.
                was_refused = True
                self._refused(began)
            else:
                if was_refused:
                    self._wait.granted()
                return found

    def _execute(self, message: str, *, is_repeatable: bool) -> list[Any]:
        """The rows of the last statement that gives any."""
        self._reconnect_if_lost()
        try:
            began = time.monotonic()
            cursor = self._cursor.execute(message)
            self._note_stall(began)
            found: list[Any] = []
            while True:
                if cursor.rownumber is not None:
                    found = cursor.fetchall()
                if not cursor.nextset():
                    return found
        except psycopg.Error as error:
            if is_repeatable and self._connection.broken:
                return self._execute(message, is_repeatable=False)  # The server may have restarted long ago.
            raise self._explain(error) from error

    def _connect(self) -> None:
        self._connection = self.address.connect()
        self._cursor = psycopg.ClientCursor(self._connection)

    def _reconnect_if_lost(self) -> None:
        if self._connection.broken and not self._in_transaction:
            self._connect()
            self._disrupted_at = time.monotonic()

    def _explain(self, error: psycopg.Error) -> StoreError:
        message = f"cannot use the database {self.name}: {first_line(error)}"
        if isinstance(error, errors.LockNotAvailable):
            return _LockTimeout(message)
        if isinstance(error, errors.DuplicateTable | errors.DuplicateObject | errors.DuplicateFunction):
            return StoreError(f"{message}, and is not flowrun's", USE_OWN_SCHEMA)
        if isinstance(error, errors.InsufficientPrivilege):
            return StoreError(message, "connect as the role that made flowrun's tables, or as a member of that role")
        return StoreError(message)


def _storable(values: Sequence[Any]) -> list[Any]:
    return [_UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value for value in values]


@lru_cache(maxsize=512)
def _with_placeholders(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")
