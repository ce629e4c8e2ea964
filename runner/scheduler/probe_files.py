"""Answer `file_exists` and `file_changed`: which files match, their versions, and whether each is complete."""

import os
import stat
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from runner.scheduler.globbing import ABSENT, PatternError, find_files, has_wildcard
from runner.scheduler.open_files import is_open_for_writing
from runner.statements.facts import FileMatch, Finding, Probe, digest

MAX_PATTERNS_REMEMBERED = 10_000


class _Sighting(NamedTuple):
    match: FileMatch
    since: float  # when this version was first seen, on the monotonic clock


class FileProbes:
    """Remembers its last look at each pattern, so that a file which has settled is not opened again."""

    def __init__(self) -> None:
        self._last_look: Callable[[Probe, str], dict[str, _Sighting]]
        self._last_look = lru_cache(maxsize=MAX_PATTERNS_REMEMBERED)(lambda probe, cwd: {})

    def look(self, probe: Probe, cwd: str) -> Finding:
        try:
            return self._look(probe, cwd)
        except OSError as error:
            return Finding(error=f"cannot read {error.filename!r}: {error.strerror}")
        except PatternError as error:
            return Finding(error=str(error))

    def _look(self, probe: Probe, cwd: str) -> Finding:
        found, earlier = find_files(probe.target, cwd), self._last_look(probe, cwd)
        wall, now, prefix = time.time(), time.monotonic(), os.path.join(cwd, "")
        moved_at = _move_times(cwd)
        sightings, wait = {}, 0.0
        for path, status in found.items():
            name, is_delivery = path.removeprefix(prefix), _is_delivery(probe, status)
            version = digest(_version(status) if is_delivery else f"{status.st_ino:x}")
            seen = earlier.get(key := digest(name))
            if seen is None or seen.match.version != version:
                seen = _Sighting(FileMatch(name, version, max(status.st_ctime, moved_at(path)), is_settled=False), now)
            if not seen.match.is_settled:
                # The second measure serves a file whose times are in the future.
                left = probe.settle - max(wall - status.st_ctime, now - seen.since) if is_delivery else 0.0
                wait = max(wait, left)
                if not probe.settle or (left <= 0 and not is_open_for_writing(path)):
                    seen = _Sighting(seen.match._replace(is_settled=True), seen.since)
            sightings[key] = seen
        earlier.clear()
        earlier.update(sightings)
        return Finding(files={key: seen.match for key, seen in sightings.items()}, settles_in=wait or None)


def _version(status: os.stat_result) -> str:
    """An inode is reused at once and a copy may keep its mtime, but nothing can set ctime back."""
    return f"{status.st_ino:x}.{status.st_size:x}.{status.st_mtime_ns:x}.{status.st_ctime_ns:x}"


def _is_delivery(probe: Probe, status: os.stat_result) -> bool:
    """For `file_exists`, a socket, a pipe or a folder named outright is simply there, whatever goes on in it."""
    if probe.kind == "file_changed" or stat.S_ISREG(status.st_mode):
        return True
    return stat.S_ISDIR(status.st_mode) and has_wildcard(probe.target)


def _move_times(cwd: str) -> Callable[[str], float]:
    """When a link on a path was last swapped, or a folder on it moved, neither of which changes the file's times."""

    @cache
    def moved_at(path: str) -> float:
        folder = os.path.dirname(path)
        if path in (cwd, folder):
            return 0.0
        try:
            status = os.lstat(path)
        except ABSENT:
            return 0.0
        # Adding to a folder sets both of its times, and moving it only ctime.
        was_moved = stat.S_ISLNK(status.st_mode) or status.st_ctime_ns != status.st_mtime_ns
        return max(status.st_ctime if was_moved else 0.0, moved_at(folder))

    return moved_at
