"""The small JSON files of a state folder, and among them the record of which project it belongs to."""

import fcntl
import json
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

_FILE = "project.json"
_FILE_OF_0_1 = "project-paths.json"  # every path that had written to the state, whichever project it led to

# From statx(2), which Python does not wrap.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BTIME_OFFSET = 80


def read_json(path: str) -> Any:
    """None if the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def write_json(path: str, value: object) -> None:
    """No reader sees it half written."""
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(value, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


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
