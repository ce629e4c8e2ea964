"""Copy the log files of attempts into the database as they grow. The supervisor has masked and capped them."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from runner.execution.log_tail import CUT_AT, find_cut
from runner.model.errors import FlowrunError
from runner.model.launch import Ended
from runner.model.state_paths import Layout
from runner.store.backends.base import Database
from runner.store.cluster import logs
from runner.store.connect import connect_postgres

UPLOAD_INTERVAL = 0.1
MAX_PIECES_PER_TURN = 8  # so that one flood holds up neither other logs nor a heartbeat
MAX_LEFTOVER_AGE = 7 * 86400.0


class LogFolder:
    """The folder in which logs stay until they have been uploaded."""

    def __init__(self, layout: Layout) -> None:
        self._folder = os.path.join(os.path.dirname(layout.logs), "outgoing")

    def path(self, attempt: str) -> str:
        return f"{self._folder}/{attempt}.log"

    def discard(self, attempt: str) -> None:
        with suppress(OSError):
            os.unlink(self.path(attempt))

    def sweep(self) -> None:
        """Remove what killed processes left behind. A quiet task's file looks the same, so only very old ones."""
        with suppress(OSError):
            for entry in list(os.scandir(self._folder)):
                if entry.stat().st_mtime < time.time() - MAX_LEFTOVER_AGE:
                    os.unlink(entry.path)


class LogUpload:
    """The upload of one log."""

    def __init__(self, attempt: str, path: str, cut_at: int = CUT_AT) -> None:
        self._key, self._path, self._cut_at = logs.key_of(attempt), path, cut_at
        self._uploaded = 0
        self._cut = 0  # the bytes that were missing from the middle when its end was uploaded

    @property
    def has_begun(self) -> bool:
        return os.path.exists(self._path)

    def send(self, database: Database) -> int:
        """Returns how many pieces it sent. There may be more if that is MAX_PIECES_PER_TURN."""
        with logs.open_file(self._path) as file:
            read_at, pieces = partial(logs.read_now, file), 0
            while pieces < MAX_PIECES_PER_TURN:
                start, cut = self._uploaded, self._cut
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
                self._uploaded, self._cut, pieces = start + len(data), cut, pieces + 1
        return pieces


class LogUploader:
    """An attempt's end is held back until its log is whole, so that whoever learns of the end can read it all."""

    def __init__(self, layout: Layout, folder: LogFolder, deliver: Callable[[Ended], None]) -> None:
        self._layout, self._folder, self._deliver = layout, folder, deliver
        self._uploads: dict[str, LogUpload] = {}
        self._ends: dict[str, Ended] = {}
        self._database: Database | None = None
        self._has_work, self._hurry = threading.Event(), threading.Event()
        self._closed = False
        threading.Thread(target=self._work, name="log uploader", daemon=True).start()

    def follow(self, attempt: str) -> None:
        self._uploads.setdefault(attempt, LogUpload(attempt, self._folder.path(attempt)))
        self._has_work.set()

    def forget(self, attempt: str) -> None:
        self._uploads.pop(attempt, None)

    def hold_back(self, end: Ended) -> bool:
        """False if there is nothing to upload."""
        if not ((upload := self._uploads.get(end.attempt)) and upload.has_begun):
            self.forget(end.attempt)
            return False
        self._ends[end.attempt] = end
        self._hurry.set()
        return True

    def close(self) -> None:
        self._closed = True
        self._has_work.set()

    def _work(self) -> None:
        while self._has_work.wait() and not self._closed:
            self._hurry.wait(UPLOAD_INTERVAL)
            self._hurry.clear()
            self._has_work.clear()
            with suppress(FlowrunError, OSError):  # The loop reports outages, so only retry here.
                self._upload_all()
            if self._uploads or self._closed:
                self._has_work.set()
        if self._database:
            self._database.close()

    def _upload_all(self) -> None:
        for attempt, upload in self._uploads.copy().items():
            end = self._ends.get(attempt)  # looked at first, so that the file is complete when it is read
            if not upload.has_begun and end is None:
                continue
            self._database = self._database or connect_postgres(self._layout)
            if upload.send(self._database) == MAX_PIECES_PER_TURN:
                self._hurry.set()
            elif end:
                self.forget(attempt)
                self._deliver(self._ends.pop(attempt))
