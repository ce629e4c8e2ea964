"""Logs in PostgreSQL, where every machine can read them. Each is a copy of its file, byte for byte."""

import io
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

from runner.model.state_paths import Layout
from runner.store.backends.base import Database

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

PIECE = 2**18
_OF_ONE_LOG = "run = ? AND number = ? AND attempt = ?"

LogKey = tuple[int, int, int]  # the run, the task's number in it, and the attempt


def key_of(attempt_id: str) -> LogKey:
    run, number, attempt = map(int, attempt_id.split("."))
    return run, number, attempt


def write(database: Database, key: LogKey, start: int, data: bytes) -> None:
    """Replace all from `start` on, which is where a piece begins or the log ends. It is safe to repeat."""
    sql = f"""
        DELETE FROM log_pieces WHERE {_OF_ONE_LOG} AND start >= ?;
        INSERT INTO log_pieces (run, number, attempt, start, data) VALUES (?, ?, ?, ?, ?)"""
    database.many(sql, [(*key, start, *key, start, data)])


def remove(database: Database, run_ids: Iterable[int]) -> None:
    database.many("DELETE FROM log_pieces WHERE run = ?", [(run,) for run in run_ids])


def size(database: Database) -> int:
    return int(database.rows("SELECT coalesce(sum(length(data)), 0) FROM log_pieces")[0][0])


def open_log(database: Database | None, layout: Layout, key: LogKey) -> BinaryIO:
    """An attempt's log, wherever this state keeps it. `database` is needed only on PostgreSQL."""
    return open_uploaded(database, key) if database and database.is_postgres else open_file(layout.log(*key))


def open_uploaded(database: Database, key: LogKey) -> BinaryIO:
    return io.BufferedReader(_UploadedLog(database, key), PIECE)


def open_file(path: str) -> BinaryIO:
    try:
        return open(path, "rb")
    except FileNotFoundError:  # it printed nothing
        return io.BytesIO()


def read_now(file: BinaryIO, most: int, start: int) -> bytes:
    """Bypasses any buffer, since a log changes when its middle is cut out."""
    raw = getattr(file, "raw", file)
    raw.seek(start)
    return raw.read(most) or b""


class _UploadedLog(io.RawIOBase):
    def __init__(self, database: Database, key: LogKey) -> None:
        self._database, self._key, self._position = database, key, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            sql = f"SELECT start + length(data) FROM log_pieces WHERE {_OF_ONE_LOG} ORDER BY start DESC LIMIT 1"
            offset += sum(end for (end,) in self._database.rows(sql, self._key))
        self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view, first = memoryview(buffer), self._position
        sql = f"""
            SELECT start, data FROM log_pieces WHERE {_OF_ONE_LOG} AND start < ?
                AND start >= (SELECT max(start) FROM log_pieces WHERE {_OF_ONE_LOG} AND start <= ?)
            ORDER BY start"""
        pieces = self._database.rows(sql, [*self._key, first + len(view), *self._key, first])
        skipped = first - pieces[0][0] if pieces else 0
        data = b"".join(piece for _, piece in pieces)[skipped : skipped + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
