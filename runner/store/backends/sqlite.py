"""All that is particular to SQLite: connecting, locking, space on the disk and its DDL dialect."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from math import inf
from typing import Any

from runner.model.errors import Argument, Text
from runner.secrets.redactor import Gate
from runner.store.backends import disk
from runner.store.backends.base import MARKER_TABLES, DiskFullError, LockedError, LockHolder, StateGoneError, StoreError
from runner.store.backends.job_control import stops_deferred
from runner.store.backends.lock_waits import LockWait
from runner.store.backends.sqlite_locks import LockFile, find_holder, pause

OLDEST_VERSION = (3, 25, 0)
MAX_IDLE_WAL = 4 * 2**20
BUSY_TIMEOUT = 0.05  # Longer waits are ours, since SQLite's own let no signal through.
TIDY_TIMEOUT = 1.0  # for work that may be skipped
SCRUB_AGAIN_AFTER = 1.0
SPACE_CHECK_INTERVAL = 0.01
WAL_INDEX = 32 * 2**10
MAX_PATH_BYTES = 504
ELSEWHERE = Text("give flowrun a state folder of its own, with ", Argument("state"), " or `state` in flowrun.yaml")
URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


class SqliteDatabase:
    is_postgres = False
    project = ""
    secrets = Gate()

    def __init__(self, path: str, *, writable: bool) -> None:
        self.path = self.name = path
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and flowrun needs {oldest} or newer",
                "install flowrun with a Python that brings its own SQLite, such as uv's or conda-forge's",
            )
        if len(os.fsencode(os.path.realpath(path))) > MAX_PATH_BYTES:
            raise StoreError(
                f"SQLite cannot open a database whose path is over {MAX_PATH_BYTES} bytes: {path}",
                Text("use ", Argument("state"), " to move it"),
            )
        self._folder = os.path.dirname(path) or os.curdir
        if writable and (kind := disk.network_file_system(self._folder)):
            raise StoreError(
                f"{path} is on a network file system ({kind}), where SQLite can lose or corrupt data",
                Text("keep the state on a local disk, with ", Argument("state"), " or `state` in flowrun.yaml"),
            )
        # SQLite before 3.51.3 can corrupt a WAL when one connection writes while another checkpoints.
        self._write_lock = LockFile(path + ".lock", writable=True) if writable else None
        self._read_lock: LockFile | None = None
        self._wait = LockWait(self)
        self._scrub_due = inf
        self._was_full, self._next_space_check = False, 0.0
        self.may_fill_disk = False
        try:
            self._connect(writable)
        except BaseException:
            self._close_locks()
            raise

    def _connect(self, writable: bool) -> None:
        path = self.path
        if writable:
            with suppress(FileExistsError):  # Closing a file that is in use would drop SQLite's locks on it.
                os.close(os.open(os.path.realpath(path), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
        # A reader is opened read-only, because any other connection checkpoints when it closes.
        mode = "rw" if writable else "ro&immutable=1" if self._freeze_if_full() else "ro"
        target = f"file:{path.translate(URI_ESCAPES)}?mode={mode}"
        try:
            self._connection = sqlite3.connect(target, uri=True, timeout=BUSY_TIMEOUT, isolation_level=None)
        except sqlite3.Error as error:
            raise self._explain(error) from error
        try:
            self._file = os.stat(path)
            # Even a reader's first query may take SQLite's write lock, to rebuild the index of the log.
            with self._exclusive(self._configure if writable else self._refuse_if_foreign):
                pass
        except BaseException:
            self._connection.close()
            raise

    def _refuse_if_foreign(self) -> None:
        names = {name for (name,) in self._connection.execute("SELECT name FROM sqlite_master")}
        if names and not names.issuperset(MARKER_TABLES):
            raise StoreError(f"{self.path} is another program's database", ELSEWHERE)

    def _configure(self) -> None:
        self._refuse_if_foreign()
        if not os.path.getsize(self.path):  # It can be chosen only before the first write.
            self._connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
        self._connection.execute(f"PRAGMA journal_size_limit={MAX_IDLE_WAL}")
        # With NORMAL a power loss can undo a commit, and a slot would fire twice.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
            self._connection.execute(f"PRAGMA {pragma}")

    def check_present(self) -> None:
        """Commits to a deleted database still succeed, while a second scheduler could be using a new one."""
        try:
            is_same = os.path.samestat(os.stat(self.path), self._file)
        except OSError:
            is_same = False
        if not is_same:
            raise StateGoneError(
                f"the database {self.path} has been deleted or replaced, so flowrun and its tasks have stopped",
                "restore it from a backup, or start again with no history",
            )
        if time.monotonic() > self._scrub_due and not self._connection.in_transaction:
            self._scrub_within(0.0)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        began = None
        while True:
            try:
                found = self._connection.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise self._explain(error) from error
                began = began or time.monotonic()
                self._wait.refused(began)
                pause(inf)
            else:
                if began:
                    self._wait.granted()
                return found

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

    def lock_holder(self) -> LockHolder | None:
        return find_holder(os.path.realpath(self.path), self.path + ".lock")

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.check_present()
        self._check_space()
        with self._exclusive(lambda: self._connection.execute("BEGIN IMMEDIATE")), self._connection:
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def scrub(self) -> None:
        """Leave no copy of what was erased in the write-ahead log. If a reader is in the way, it is retried later."""
        self._scrub_within(TIDY_TIMEOUT)

    def size(self) -> int:
        return (self._number("page_count") - self._number("freelist_count")) * self._number("page_size")

    def shrink(self, pages: int) -> bool:
        if before := self._number("freelist_count"):
            # `execute` would stop after one page.
            with self._exclusive(lambda: self._connection.executescript(f"PRAGMA incremental_vacuum({pages})")):
                pass
        return 0 < self._number("freelist_count") < before

    def empty_log(self) -> None:
        """Unlike `scrub`, it gives way to readers at once."""
        with self._exclusive():
            self._truncate_log()

    def close(self) -> None:
        try:
            if self._scrub_due < inf:
                with suppress(StoreError):
                    self.scrub()
            with suppress(LockedError), self._exclusive(timeout=TIDY_TIMEOUT):
                self._connection.close()
        finally:
            self._connection.close()  # It does not checkpoint while the lock's holder has the database open.
            self._close_locks()

    def _close_locks(self) -> None:
        for lock in (self._write_lock, self._read_lock):
            if lock is not None:
                lock.close()

    def _scrub_within(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._scrub_due = deadline + SCRUB_AGAIN_AFTER
        with suppress(LockedError):
            while self._scrub_due < inf:
                with self._exclusive(timeout=TIDY_TIMEOUT):
                    if self._truncate_log():
                        self._scrub_due = inf
                if time.monotonic() >= deadline:
                    break

    def _truncate_log(self) -> bool:
        return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]

    def _number(self, pragma: str) -> int:
        return int(self.rows(f"PRAGMA {pragma}")[0][0])

    def _check_space(self) -> None:
        """A commit may still fit into the write-ahead log of a full disk, but the work that it starts would not."""
        if not self.may_fill_disk and (self._was_full or time.monotonic() > self._next_space_check):
            self._next_space_check = time.monotonic() + SPACE_CHECK_INTERVAL
            space = disk.space(self._folder)
            self._was_full = space.is_nearly_full if self._was_full else space.is_full
            if self._was_full:
                raise DiskFullError(self.path)

    def _freeze_if_full(self) -> bool:
        """With no space for the index of a write-ahead log, read the file alone and keep writers out meanwhile."""
        if not disk.space(self._folder).is_full or not os.path.exists(self.path + ".lock"):
            return False
        lock, began = LockFile(self.path + ".lock", writable=False), time.monotonic()
        while not (is_locked := lock.try_lock(waited := time.monotonic() - began)) and waited < TIDY_TIMEOUT:
            pause(waited)
        if not is_locked or disk.file_size(self.path + "-wal") or disk.file_size(self.path + "-shm") >= WAL_INDEX:
            lock.close()
            return False
        self._read_lock = lock
        return True

    @contextmanager
    def _exclusive(self, first: Callable[[], object] = lambda: None, timeout: float | None = None) -> Iterator[None]:
        """`first` may need SQLite's own lock, which other programs take without ours."""
        lock, began, waited = self._write_lock, time.monotonic(), 0.0
        while True:
            with stops_deferred():
                try:
                    if (lock is None or lock.try_lock(waited)) and _succeeds_unless_busy(first):
                        if timeout is None:
                            self._wait.granted()
                        yield
                        return
                except sqlite3.Error as error:
                    raise self._explain(error) from error
                finally:
                    if lock:
                        lock.unlock()
            if timeout is None:
                self._wait.refused(began)
            elif waited >= timeout:
                raise LockedError(self.path, None)
            pause(waited)
            waited = time.monotonic() - began

    def _explain(self, error: sqlite3.Error) -> StoreError:
        code = _code(error)
        if code == sqlite3.SQLITE_NOTADB:
            return StoreError(f"{self.path} is not a SQLite database", Text("restore it from a backup, or ", ELSEWHERE))
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            self._was_full = code == sqlite3.SQLITE_FULL or disk.space(self._folder).is_nearly_full
            if self._was_full:
                return DiskFullError(self.path)
        return StoreError(f"cannot use the database {self.path}: {error}")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _succeeds_unless_busy(action: Callable[[], object]) -> bool:
    try:
        action()
    except sqlite3.Error as error:
        if _code(error) == sqlite3.SQLITE_BUSY:
            return False
        raise
    return True
