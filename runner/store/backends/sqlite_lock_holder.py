"""Which process holds the write lock of a SQLite database. Only Linux tells, and only within one PID namespace."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from runner.store.backends.base import LockHolder

# Lines for waiters have an arrow before the kind.
_LOCK = re.compile(r"^\d+: (POSIX|FLOCK) +\w+ +(\w+) +(\d+) (\w+):(\w+):(\d+) ", re.MULTILINE)


def find_holder(path: str, lock_file: str) -> LockHolder | None:
    # SQLite's own locks come first, since whoever waits for those has ours meanwhile.
    pid = _pid_locking([f"{path}-shm", path, lock_file])
    return _describe(pid, _last_commit(path)) if pid else None


def is_stopped_holder(pid: str, lock_file: str) -> bool:
    """The list of locks is slow to read, so it only confirms that the pid means the same process here."""
    return _program_of(pid)[1] and _pid_locking([lock_file]) == pid


def _pid_locking(files: Sequence[str]) -> str | None:
    try:
        with open("/proc/locks", encoding="ascii") as file:
            locks = _LOCK.findall(file.read())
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


def _last_commit(path: str) -> int:
    try:
        return os.stat(f"{path}-wal").st_mtime_ns
    except OSError:
        return 0


def _program_of(pid: str) -> tuple[str, bool]:
    """Its name, and whether it is stopped."""
    with suppress(OSError), open(f"/proc/{pid}/stat", encoding="utf-8", errors="replace") as file:
        program, _, rest = file.read().partition("(")[2].rpartition(") ")
        return program, rest[:1] in ("T", "t")
    return "", False


def _describe(pid: str, transaction: int) -> LockHolder:
    """By its program's name alone, since arguments may hold secrets."""
    program, is_stopped = _program_of(pid)
    name = f"pid {pid} ({program})" if program else f"pid {pid}"
    if is_stopped:
        return LockHolder(f"{name}, which is stopped", f"continue it with `kill -CONT {pid}`, or end it", transaction)
    return LockHolder(name, "end its transaction, or that process", transaction)
