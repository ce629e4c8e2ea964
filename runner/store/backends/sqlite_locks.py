"""The `flock` at which SQLite's writers take turns, and which process holds a database's write lock."""

import fcntl
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from runner.store.backends.base import LockHolder

MIN_PAUSE = 0.0001
MAX_PAUSE = 0.002
OVERDUE_AFTER = 0.005
CLAIM_LASTS = 0.01
# Lines for waiters have an arrow before the kind.
_LOCK = r"(?m)^\d+: (POSIX|FLOCK) +\w+ +(\w+) +(\d+) (\w+):(\w+):(\d+) "


class LockFile:
    """A blocking `flock` has no timeout, so a waiter polls.

    One that has waited for a while sets the file's time a little into the future, and newcomers let it go first.
    That claim expires by itself, so a stopped waiter holds up nobody.
    """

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


def find_holder(path: str, lock_file: str) -> LockHolder | None:
    """Only Linux tells, and only within one PID namespace."""
    # SQLite's own locks come first, since whoever waits for those has ours meanwhile.
    if not (pid := _pid_locking([f"{path}-shm", path, lock_file])):
        return None
    last_commit = 0
    with suppress(OSError):
        last_commit = os.stat(f"{path}-wal").st_mtime_ns
    program, is_stopped = _program_of(pid)
    name = f"pid {pid} ({program})" if program else f"pid {pid}"  # not its arguments, which may hold secrets
    if is_stopped:
        return LockHolder(f"{name}, which is stopped", f"continue it with `kill -CONT {pid}`, or end it", last_commit)
    return LockHolder(name, "end its transaction, or that process", last_commit)


def is_stopped_holder(pid: str, lock_file: str) -> bool:
    """The list of locks is slow to read, so it only confirms that the pid means the same process here."""
    return _program_of(pid)[1] and _pid_locking([lock_file]) == pid


def _pid_locking(files: Sequence[str]) -> str | None:
    try:
        with open("/proc/locks", encoding="ascii") as file:
            locks = re.findall(_LOCK, file.read())
    except OSError:
        return None
    for name in files:
        with suppress(OSError):
            locked = os.stat(name)
            for kind, mode, pid, major, minor, inode in locks:
                if int(inode) != locked.st_ino or (kind, mode) == ("POSIX", "READ"):
                    continue
                # btrfs and overlayfs give `stat` another device than they list here.
                if os.makedev(int(major, 16), int(minor, 16)) == locked.st_dev or _has_open(pid, locked):
                    return str(pid)
    return None


def _has_open(pid: str, file: os.stat_result) -> bool:
    with suppress(OSError):
        for entry in list(os.scandir(f"/proc/{pid}/fd")):
            with suppress(OSError):
                if os.path.samestat(entry.stat(), file):
                    return True
    return False


def _program_of(pid: str) -> tuple[str, bool]:
    """Its name, and whether it is stopped."""
    with suppress(OSError), open(f"/proc/{pid}/stat", encoding="utf-8", errors="replace") as file:
        program, _, rest = file.read().partition("(")[2].rpartition(") ")
        return program, rest[:1] in ("T", "t")
    return "", False
