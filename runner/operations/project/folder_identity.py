"""Recognise a folder after it has been moved."""

import os
import struct

# From statx(2), which Python does not wrap.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BTIME_OFFSET = 80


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
