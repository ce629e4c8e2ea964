"""Tell whether a program still has a file open for writing."""

import fcntl
import os
import signal
import stat
import sys
from contextlib import suppress

from runner.store.backends.disk import network_file_system

WARN_IF_OPEN_FOR = 5.0


def still_open(path: str) -> str:
    return f"{path} is still open for writing, and is not loaded until the program that writes it has closed it"


def is_open_for_writing(path: str) -> bool:
    """Linux refuses a read lease on such a file. False where there is no telling, as for another user's file."""
    if sys.platform != "linux":
        return False
    with suppress(OSError):
        # Opening a pipe or a device has effects of its own.
        if stat.S_ISREG(os.stat(path).st_mode) and _refuses_lease(path):
            return not network_file_system(path)  # which may refuse every lease
    return False


def _refuses_lease(path: str) -> bool:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # A writer arriving now would send a fatal SIGIO.
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
