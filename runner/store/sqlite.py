"""All that is particular to SQLite: connecting, locking and two words of DDL."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runner.model.errors import FlowrunError

URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


class StoreError(FlowrunError):
    """The database could not be read or written."""


class Database:
    ddl = {"id": "INTEGER", "clustered": "WITHOUT ROWID"}

    def __init__(self, path: str, *, writable: bool) -> None:
        self.path = path
        # SQLite before 3.51.3 can corrupt a WAL when one connection writes while another checkpoints.
        self._write_lock = os.open(path + ".lock", os.O_RDWR | os.O_CREAT, 0o600) if writable else None
        with self._exclusive():
            if writable and not os.path.exists(path):
                os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            # A reader is opened read-only, because any other connection checkpoints when it closes.
            target = f"file:{path.translate(URI_ESCAPES)}?mode={'rw' if writable else 'ro'}"
            self._connection = sqlite3.connect(target, uri=True, timeout=30, isolation_level=None)
            if writable:
                # With NORMAL a power loss can undo a commit, and a slot would fire twice.
                for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
                    self._connection.execute(f"PRAGMA {pragma}")

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._exclusive(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view for several queries."""
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def scrub(self) -> None:
        """Leave no copy of what was erased in the write-ahead log."""
        with self._exclusive():
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._exclusive():
            self._connection.close()
        if self._write_lock is not None:
            os.close(self._write_lock)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        if self._write_lock is not None:
            fcntl.flock(self._write_lock, fcntl.LOCK_EX)
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error
        finally:
            if self._write_lock is not None:
                fcntl.flock(self._write_lock, fcntl.LOCK_UN)

    def _explain(self, error: sqlite3.Error) -> StoreError:
        return StoreError(f"cannot use the database {self.path}: {error}")
