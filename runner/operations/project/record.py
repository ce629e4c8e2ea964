"""The file in a state folder that says which project it belongs to, and how that project is recognised after a move."""

import fcntl
import os
import struct
from collections.abc import Callable
from typing import NamedTuple

from runner.operations.project.json_files import read_json, write_json

_FILE = "project.json"
_FILE_OF_0_1 = "project-paths.json"  # every path that had written to the state, whichever project it led to

# From statx(2), which Python does not wrap.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BTIME_OFFSET = 80


class ProjectRecord(NamedTuple):
    paths: list[str]  # that lead or have led to the project, with links left as typed
    sharing: list[str]  # other folders that gave the same `project` name
    gone: list[str]  # folders that no longer exist, to which stored runs may still refer
    identity: str | None = None  # of the project's folder, for a default state
    state: str | None = None  # where the state folder was; None until `paths` have been checked


def read_record(state: str) -> ProjectRecord:
    if stored := read_json(os.path.join(state, _FILE)):
        return ProjectRecord(**{key: value for key, value in stored.items() if key in ProjectRecord._fields})
    return ProjectRecord(read_json(os.path.join(state, _FILE_OF_0_1)) or [], [], [])


def update_record(state: str, change: Callable[[ProjectRecord], ProjectRecord]) -> ProjectRecord:
    """Returns the new record. Nothing is written if `change` leaves it as it is."""
    if change(record := read_record(state)) == record:
        return record
    lock = os.open(state, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record = change(read_record(state))  # again, since another process may have come first
        write_json(os.path.join(state, _FILE), record._asdict())
    finally:
        os.close(lock)
    return record


def folder_identity(path: str) -> str | None:
    """A value that `mv` keeps, and that no copy or later folder has. None if the file system cannot tell.

    An inode number alone would not do, since ext4 reuses one at once. The device number can change at a reboot.
    """
    try:
        status = os.stat(path)
    except OSError:
        return None
    created = getattr(status, "st_birthtime", None) or _created_on_linux(path)
    return f"{status.st_ino}:{created}" if created else None


def _created_on_linux(path: str) -> int | None:
    """In nanoseconds."""
    try:
        import ctypes

        statx = ctypes.CDLL(None).statx
    except (ImportError, OSError, AttributeError):
        return None
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    (filled,), (seconds, nanoseconds) = struct.unpack_from("I", result), struct.unpack_from("qI", result, _BTIME_OFFSET)
    return seconds * 10**9 + nanoseconds if filled & _STATX_BTIME else None
