"""Copy the log files of attempts into the database as they grow. The supervisor has masked and capped them."""

import os
import time
from contextlib import suppress
from functools import partial

from runner.execution.log_tail import CUT_AT, find_cut
from runner.model.state_paths import Layout
from runner.store.backends.base import Database
from runner.store.cluster import logs

SHIP_EVERY = 0.1
MOST_PIECES_A_TURN = 8  # so that one flood holds up neither other logs nor a heartbeat
LEFTOVERS_KEPT_FOR = 7 * 86400.0


class Outbox:
    """The folder in which logs lie until they have been shipped."""

    def __init__(self, layout: Layout) -> None:
        self._folder = os.path.join(os.path.dirname(layout.logs), "outgoing")

    def path(self, attempt: str) -> str:
        return f"{self._folder}/{attempt}.log"

    def discard(self, attempt: str) -> None:
        with suppress(OSError):
            os.unlink(self.path(attempt))

    def sweep(self) -> None:
        """Remove what killed processes left behind. A quiet task's file looks the same, so only very old ones go."""
        with suppress(OSError):
            for entry in list(os.scandir(self._folder)):
                if entry.stat().st_mtime < time.time() - LEFTOVERS_KEPT_FOR:
                    os.unlink(entry.path)


class Shipment:
    """One log on its way."""

    __slots__ = ("_cut", "_cut_at", "_key", "_path", "_shipped")

    def __init__(self, attempt: str, path: str, cut_at: int = CUT_AT) -> None:
        self._key, self._path, self._cut_at = logs.key_of(attempt), path, cut_at
        self._shipped = 0
        self._cut = 0  # the bytes that were missing from the middle when its end was shipped

    @property
    def has_begun(self) -> bool:
        return os.path.exists(self._path)

    def ship(self, database: Database) -> int:
        """How many pieces went. There may be more if that is MOST_PIECES_A_TURN."""
        with logs.open_file(self._path) as file:
            read_at, pieces = partial(logs.read_now, file), 0
            while pieces < MOST_PIECES_A_TURN:
                start, cut = self._shipped, self._cut
                if start < self._cut_at:
                    data = read_at(min(logs.PIECE, self._cut_at - start), start)
                else:
                    if (cut := find_cut(read_at, self._cut_at)[0]) != self._cut:
                        start = self._cut_at
                    data = read_at(logs.PIECE, start)
                    if find_cut(read_at, self._cut_at)[0] != cut:
                        continue
                if not data:
                    break
                logs.write(database, self._key, start, data)
                self._shipped, self._cut, pieces = start + len(data), cut, pieces + 1
        return pieces
