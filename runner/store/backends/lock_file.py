"""The `flock` that SQLite's writers take turns at.

A blocking `flock` has no timeout, so a waiter polls. One that has waited for a while sets the file's time a little into
the future, and newcomers let it go first. That claim lapses by itself, so a stopped waiter holds up nobody.
"""

import fcntl
import os
import time
from contextlib import suppress

MIN_PAUSE = 0.0001
MAX_PAUSE = 0.002
OVERDUE_AFTER = 0.005
CLAIM_LASTS = 0.01


class LockFile:
    def __init__(self, path: str, *, writable: bool) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT if writable else os.O_RDONLY, 0o600)
        self._mode = fcntl.LOCK_EX if writable else fcntl.LOCK_SH

    def try_lock(self, waited: float) -> bool:
        is_overdue = waited >= OVERDUE_AFTER
        if not is_overdue and 0 < os.fstat(self._descriptor).st_mtime - time.time() <= CLAIM_LASTS:
            return False
        try:
            fcntl.flock(self._descriptor, self._mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if is_overdue:
                self._claim(CLAIM_LASTS)
            return False
        if is_overdue:
            self._claim(0.0)
        return True

    def unlock(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._descriptor)

    def _claim(self, seconds: float) -> None:
        until = time.time() + seconds
        with suppress(OSError):  # It is only for fairness.
            os.utime(self._descriptor, (until, until))


def pause(waited: float) -> None:
    time.sleep(min(max(waited / 16, MIN_PAUSE), MAX_PAUSE))
