"""A project's files as they were read. Loading again takes nothing new from the disk unless it is put in here."""

import errno
import os
import time
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from runner.loading.definitions.result import Compiled
from runner.loading.discovery import SETTINGS_FILE, Listing, read_file, workflow_files

# A file that has not changed for this long is assumed to be complete.
SETTLE_SECONDS = 1.1

Stamp = tuple[int, ...]  # differs whenever the content may
ABSENT: Stamp = ()
UNSURE: Stamp = (0,)  # equals no real stamp, so the file is checked again
_UNFINISHED = errno.EBUSY, "it is still being written"
_MAX_READS = 3


class Entry(NamedTuple):
    stamp: Stamp
    content: bytes | tuple[int | None, str | None]  # or the number and text of the error


class Snapshot:
    def __init__(self, root: str, is_open: Callable[[str], bool] | None = None) -> None:
        """With `is_open`, a file that is open for writing cannot be read."""
        self.root, self._is_open = root, is_open
        self.open_files: frozenset[str] = frozenset()  # that the last load could not read for that reason
        self.waiting: frozenset[str] = frozenset()  # those, and the files that cannot be loaded without them
        self.entries: dict[str, Entry] = {}  # workflow files, settings and bases
        self.compiled: dict[str, tuple[bytes, str, Compiled]] = {}  # with the content and settings that it came from
        self.is_loaded = False
        self._used: set[str] = set()

    @cached_property
    def listing(self) -> Listing:
        return workflow_files(self.root)

    def holds(self, path: str) -> bool:
        return self._entry(path).stamp != ABSENT

    def read(self, path: str) -> bytes:
        """Raises OSError."""
        if isinstance(content := self._entry(path).content, bytes):
            return content
        raise OSError(*content)

    def finish_load(self) -> None:
        """Forget the files that this load did not use."""
        self.entries = {path: self.entries[path] for path in self._used}
        self.compiled = {path: each for path, each in self.compiled.items() if path in self._used}
        self._used, self.is_loaded = set(), True
        self.open_files = frozenset(path for path, entry in self.entries.items() if entry.content == _UNFINISHED)
        self.waiting = self._with_dependents(self.open_files)

    def _with_dependents(self, paths: frozenset[str]) -> frozenset[str]:
        if os.path.join(self.root, SETTINGS_FILE) in paths:
            return frozenset(self.entries)
        chains = ((path, *compiled.bases) for path, (_, _, compiled) in self.compiled.items()) if paths else ()
        return paths.union(*(chain for chain in chains if not paths.isdisjoint(chain)))

    def _entry(self, path: str) -> Entry:
        self._used.add(path)
        if path not in self.entries:
            entry = _read_whole(path, self._is_open) if self._is_open else read_entry(path)
            if len(entry.stamp) > 1 and abs(time.time() - entry.stamp[-1] / 1e9) < SETTLE_SECONDS:
                # Timestamps are coarse, so one more write might leave the stamp as it is.
                entry = Entry(UNSURE, _UNFINISHED if self.is_loaded else entry.content)
            self.entries[path] = entry
        return self.entries[path]


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError as error:
        return (error.errno or 1,) if os.path.lexists(path) else ABSENT
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_entry(path: str) -> Entry:
    stamp = stamp_of(path)
    try:
        return Entry(stamp, read_file(path))
    except OSError as error:
        return Entry(stamp, (error.errno, error.strerror))


def _read_whole(path: str, is_open: Callable[[str], bool]) -> Entry:
    for _ in range(_MAX_READS):
        entry = read_entry(path)
        if is_open(path):
            break
        if stamp_of(path) == entry.stamp:  # Otherwise a writer finished after the read.
            return entry
    return Entry(UNSURE, _UNFINISHED)
