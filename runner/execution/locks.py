"""File locks that show which processes are alive: the kernel frees one when its last holder dies, however it dies."""

import fcntl
import os
import time
from contextlib import suppress


def try_lock(path: str) -> int | None:
    """Take the lock, making the file if need be, and return the descriptor that holds it; None if it is held."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        locked = False
        try:
            if _flock(descriptor, fcntl.LOCK_EX):
                # The last holder may have deleted the file, and a lock on a deleted file excludes nobody.
                with suppress(FileNotFoundError):
                    locked = os.path.samestat(os.fstat(descriptor), os.stat(path))
                if locked:
                    return descriptor
            elif not _flock(descriptor, fcntl.LOCK_SH):
                return None
        finally:
            if not locked:
                os.close(descriptor)
        time.sleep(0.001)  # Nobody holds it but `is_locked`, which shares the lock for an instant.


def is_locked(path: str) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _flock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _flock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
