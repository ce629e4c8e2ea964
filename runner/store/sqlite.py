"""All that is particular to SQLite: connecting, locking, room on the disk and a few words of DDL."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from runner.store import disk
from runner.store.database import DiskFullError, StateGoneError, StoreError

LARGEST_IDLE_WAL = 4 * 2**20
PATIENCE_MS = 30_000
ROOM_KNOWN_FOR = 0.01
WAL_INDEX = 32 * 2**10
LONGEST_PATH = 504
URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


class SqliteDatabase:
    is_shared = False
    project = ""

    def __init__(self, path: str, *, writable: bool) -> None:
        self.path = self.name = path
        if len(os.fsencode(os.path.realpath(path))) > LONGEST_PATH:
            raise StoreError(
                f"SQLite cannot open a database whose path is over {LONGEST_PATH} bytes: {path}",
                "use --state to move it",
            )
        # SQLite before 3.51.3 can corrupt a WAL when one connection writes while another checkpoints.
        self._write_lock = _open_write_lock(path) if writable else None
        self._read_lock: int | None = None
        self._folder = os.path.dirname(path) or os.curdir
        self._was_full, self._room_known_until = False, 0.0
        self.may_use_last_room = False
        try:
            self._connect(writable)
        except BaseException:
            self._close_locks()
            raise

    def _connect(self, writable: bool) -> None:
        path = self.path
        with self._exclusive():
            if writable and not os.path.exists(path):
                os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            # A reader is opened read-only, because any other connection checkpoints when it closes.
            mode = "rw" if writable else "ro&immutable=1" if self._freeze_if_full() else "ro"
            target = f"file:{path.translate(URI_ESCAPES)}?mode={mode}"
            self._connection = sqlite3.connect(target, uri=True, timeout=PATIENCE_MS / 1000, isolation_level=None)
            self._file = os.stat(path)
            if writable:
                if not self._file.st_size:  # It can be chosen only before the first write.
                    self._connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
                self._connection.execute(f"PRAGMA journal_size_limit={LARGEST_IDLE_WAL}")
                # With NORMAL a power loss can undo a commit, and a slot would fire twice.
                for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
                    self._connection.execute(f"PRAGMA {pragma}")

    def check_present(self) -> None:
        """Commits to a deleted database still succeed, while a second scheduler could be at work on a new one."""
        try:
            is_same = os.path.samestat(os.stat(self.path), self._file)
        except OSError:
            is_same = False
        if not is_same:
            raise StateGoneError(
                f"the database {self.path} has been deleted or replaced, so flowrun and its tasks have stopped",
                "restore it from a backup, or start again with no history",
            )

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def stream(self, sql: str) -> Iterator[Any]:
        """For more rows than fit in memory."""
        try:
            yield from self._connection.execute(sql)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def migrating(self) -> AbstractContextManager[None]:
        return self.writing()

    def ddl(self, script: str) -> str:
        return script.format_map({"id": "INTEGER", "bytes": "BLOB", "clustered": "WITHOUT ROWID"})

    def now(self) -> float:
        return time.time()

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.check_present()
        self._check_room()
        with self._exclusive(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def scrub(self) -> None:
        """Leave no copy of what was erased in the write-ahead log."""
        with self._exclusive():
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def size(self) -> int:
        return (self._number("page_count") - self._number("freelist_count")) * self._number("page_size")

    def shrink(self, pages: int) -> bool:
        if before := self._number("freelist_count"):
            with self._exclusive():
                # `execute` would stop after one page.
                self._connection.executescript(f"PRAGMA incremental_vacuum({pages})")
        return 0 < self._number("freelist_count") < before

    def empty_log(self) -> None:
        """Unlike `scrub`, it gives way to readers, since writers would be kept waiting as well."""
        self.rows("PRAGMA busy_timeout=0")
        try:
            self.scrub()
        finally:
            self.rows(f"PRAGMA busy_timeout={PATIENCE_MS}")

    def close(self) -> None:
        with self._exclusive():
            self._connection.close()
        self._close_locks()

    def _close_locks(self) -> None:
        for lock in (self._write_lock, self._read_lock):
            if lock is not None:
                os.close(lock)

    def _number(self, pragma: str) -> int:
        return int(self.rows(f"PRAGMA {pragma}")[0][0])

    def _check_room(self) -> None:
        """A commit may still fit into the write-ahead log of a full disk, but the work that it starts would not."""
        if not self.may_use_last_room and (self._was_full or time.monotonic() > self._room_known_until):
            self._room_known_until = time.monotonic() + ROOM_KNOWN_FOR
            room = disk.room(self._folder)
            self._was_full = room.is_nearly_full if self._was_full else room.is_full
            if self._was_full:
                raise DiskFullError(self.path)

    def _freeze_if_full(self) -> bool:
        """With no room for the index of a write-ahead log, read the file alone and keep writers out meanwhile."""
        if not disk.room(self._folder).is_full or not os.path.exists(self.path + ".lock"):
            return False
        lock = os.open(self.path + ".lock", os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_SH)
        if disk.file_size(self.path + "-wal") or disk.file_size(self.path + "-shm") >= WAL_INDEX:
            os.close(lock)
            return False
        self._read_lock = lock
        return True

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
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            self._was_full = code == sqlite3.SQLITE_FULL or disk.room(self._folder).is_nearly_full
            if self._was_full:
                return DiskFullError(self.path)
        return StoreError(f"cannot use the database {self.path}: {error}")


def _open_write_lock(path: str) -> int:
    if kind := disk.network_file_system(os.path.dirname(path) or os.curdir):
        raise StoreError(
            f"{path} is on a network file system ({kind}), where SQLite can lose or corrupt data",
            "keep the state on a local disk, with --state or `state` in flowrun.yaml",
        )
    return os.open(path + ".lock", os.O_RDWR | os.O_CREAT, 0o600)
