"""`file_exists` and `file_changed`: which files match, their versions, and whether each is complete."""

import fcntl
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.datetimes import read_duration
from runner.conditions.facts import Facts, FileMatch, Probe, ProbeResult, digest
from runner.external_checks.base import ProbeRequest, ThreadCheck
from runner.open_files import is_open_for_writing

ABSENT = (FileNotFoundError, NotADirectoryError)
MAX_ALTERNATIVES = 1000
_SETTLE = 2.0
MAX_CACHED_PATTERNS = 10_000
MAX_ENTRIES_IN_FOLDER = 10_000  # that are read to tell whether it has settled
FS_IOC_GETVERSION = 0x80087601  # Linux


class FileCheck(ThreadCheck):
    """True once one of its files has settled, and unknown while there are only some that have not."""

    parameter = "glob"
    options = (*ThreadCheck.options, "settle")
    is_about_files = True
    pool = "files"
    verbs = "", ""  # for one file, and for several

    def __init__(self, call: CheckCall) -> None:
        super().__init__(call)
        self._settle = float(call.read("settle", read_duration).total) if "settle" in call else None

    @classmethod
    def make_probe(cls) -> Callable[[ProbeRequest], ProbeResult]:
        files = FileProbes()
        return lambda request: files.look(request.probe, request.context.cwd)

    def matches(self, facts: Facts, probe: Probe, result: ProbeResult) -> Collection[FileMatch]:
        return facts.new_files(probe, result) if self.needs_change else result.files.values()

    def settle(self, facts: Facts) -> float:
        return _SETTLE if self._settle is None else self._settle

    def holds(self, facts: Facts, probe: Probe, result: ProbeResult) -> bool | None:
        matches = self.matches(facts, probe, result)
        return any(match.is_settled for match in matches) or (None if matches else False)

    def describe(self, facts: Facts, probe: Probe, result: ProbeResult) -> str:
        matches = self.matches(facts, probe, result)
        if settled := [match for match in matches if match.is_settled]:
            return f"{self._named(settled)} {self.verbs[len(settled) > 1]}"
        if not matches:
            return "no match has changed since it was last handled" if result.files else "no file matches"
        doing = "still being written" if result.settles_in else "still open for writing (settle=0 ignores that)"
        return f"{self._named(matches)} {'are' if len(matches) > 1 else 'is'} {doing}"

    def _named(self, matches: Collection[FileMatch]) -> str:
        """A path that is made from values may hold a secret."""
        first = repr(min(match.path for match in matches)) if self._is_literal else "a file"
        return first + (f" and {len(matches) - 1:,} more" if len(matches) > 1 else "")


class FileExists(FileCheck):
    verbs = "matches", "match"

    def settle(self, facts: Facts) -> float:
        """`if` and `stop_when` ask whether it is there now."""
        return super().settle(facts) if facts.clause == "when" else self._settle or 0.0


class FileChanged(FileCheck):
    verbs = "has changed", "have changed"
    needs_change = True


class Found(NamedTuple):
    status: os.stat_result  # of a link's target
    link_made: int = 0  # in nanoseconds, if the path is a link


class _Observation(NamedTuple):
    match: FileMatch
    stamp: tuple[int, ...]  # while this stays the same, so does the version
    since: float  # when this version was first seen, on the monotonic clock


class FileProbes:
    """Remembers its last scan of each pattern, so that a file which has settled is not opened again."""

    def __init__(self) -> None:
        self._last_scan: Callable[[Probe, str], dict[str, _Observation]]
        self._last_scan = lru_cache(maxsize=MAX_CACHED_PATTERNS)(lambda probe, cwd: {})

    def look(self, probe: Probe, cwd: str) -> ProbeResult:
        try:
            return self._look(probe, cwd)
        except OSError as error:
            return ProbeResult(error=f"cannot read {error.filename!r}: {error.strerror}")
        except PatternError as error:
            return ProbeResult(error=str(error))

    def _look(self, probe: Probe, cwd: str) -> ProbeResult:
        files, earlier = find_files(probe.target, cwd), self._last_scan(probe, cwd)
        now, prefix, moved_at = time.monotonic(), os.path.join(cwd, ""), _move_times(cwd)
        observations, wait = {}, 0.0
        for path, found in files.items():
            name, is_delivery = path.removeprefix(prefix), _is_delivery(probe, found.status)
            seen = earlier.get(key := digest(name))
            stamp = found.status.st_ino, found.status.st_size, found.status.st_ctime_ns, found.link_made
            if seen is None or seen.stamp != stamp:
                version = _version(probe, path, found, is_delivery=is_delivery)
                arrived = max(found.status.st_ctime, found.link_made / 1e9, moved_at(os.path.dirname(path)))
                seen = _Observation(FileMatch(name, version, arrived, not (is_delivery and probe.settle)), stamp, now)
            if not seen.match.is_settled:
                left = _time_to_settle(path, found.status, probe.settle, now - seen.since)
                wait = max(wait, left or 0.0)
                seen = seen._replace(match=seen.match._replace(is_settled=left is None))
            observations[key] = seen
        earlier.clear()
        earlier.update(observations)
        return ProbeResult(files={key: seen.match for key, seen in observations.items()}, settles_in=wait or None)


def _version(probe: Probe, path: str, found: Found, *, is_delivery: bool) -> str:
    """An inode is reused at once and a copy may keep its mtime, but nothing can set ctime back."""
    status, is_folder = found.status, stat.S_ISDIR(found.status.st_mode)
    content = [status.st_ino, found.link_made, _generation(path) if is_folder or stat.S_ISREG(status.st_mode) else 0]
    if is_delivery and not (is_folder and not probe.needs_change):  # A task may leave results in its folder.
        content += [status.st_size, status.st_mtime_ns]
    return f"{digest(str(content))}.{status.st_ctime_ns if is_delivery else 0:x}"


def _generation(path: str) -> int:
    """Where the file system has one, it tells a file or folder from an earlier one with the same inode."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return int.from_bytes(fcntl.ioctl(descriptor, FS_IOC_GETVERSION, bytes(8)))
        finally:
            os.close(descriptor)
    return 0


def _is_delivery(probe: Probe, status: os.stat_result) -> bool:
    """For `file_exists`, a socket, a pipe or a folder named without a wildcard only has to exist."""
    if probe.needs_change or stat.S_ISREG(status.st_mode):
        return True
    return stat.S_ISDIR(status.st_mode) and _has_wildcard(probe.target)


def _time_to_settle(path: str, status: os.stat_result, settle: float, watched_for: float) -> float | None:
    """None once it has settled, and 0 if it only remains open."""
    changes = {path: status.st_ctime}
    if stat.S_ISDIR(status.st_mode):
        changes.update(islice(_changes_inside(path), MAX_ENTRIES_IN_FOLDER))
    age = time.time() - max(changes.values())
    left = settle - (watched_for if age < 0 else age)  # Its times may come from a clock that is ahead.
    return left if left > 0 else 0.0 if any(map(is_open_for_writing, changes)) else None


def _changes_inside(folder: str) -> Iterator[tuple[str, float]]:
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            with suppress(*ABSENT):
                yield path, os.lstat(path).st_ctime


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


class PatternError(Exception):
    pass


def find_files(pattern: str, cwd: str) -> dict[str, Found]:
    """Raises OSError or PatternError. The standard `glob` would report an unreadable folder as empty."""
    found = {}
    try:
        for path in {path for each in _alternatives(pattern) if each for path in _paths(each, cwd)}:
            with suppress(*ABSENT):
                status = os.lstat(path)
                found[path] = (
                    Found(os.stat(path), status.st_mtime_ns) if stat.S_ISLNK(status.st_mode) else Found(status)
                )
    except ValueError:
        raise PatternError("the pattern has a NUL or another character that no path can hold") from None
    return found


def _has_wildcard(pattern: str) -> bool:
    return any(wildcard in pattern for wildcard in "*?[")


def _alternatives(pattern: str) -> set[str]:
    """The pattern itself is one, since a name may hold braces."""
    if "{" not in pattern:
        return {pattern}
    import bracex

    try:
        return {pattern, *bracex.iexpand(pattern, keep_escapes=True, limit=MAX_ALTERNATIVES)}
    except bracex.ExpansionLimitException:
        raise PatternError(f"the braces in the pattern give more than {MAX_ALTERNATIVES:,} alternatives") from None


def _paths(pattern: str, cwd: str) -> set[str]:
    parts = pattern.split("/")
    start = os.path.expanduser(parts[0]) if parts[0] else "/"
    if start != parts[0]:
        cwd, parts = start, parts[1:]
    if parts[-1:] == ["**"]:
        parts.append("*")
    paths = {cwd}
    for part in parts:
        if part == "**":
            paths = {folder for path in paths for folder in _folders(path)}
        elif _has_wildcard(part):
            paths = {entry.path for path in paths for entry in _entries(path, part)}
        else:
            paths = {os.path.join(path, part) for path in paths}
    return paths


def _folders(root: str) -> Iterator[str]:
    """Links are not followed, since they can form a loop."""
    pending = [root]
    while pending:
        yield (folder := pending.pop())
        pending += [entry.path for entry in _entries(folder, "*") if entry.is_dir(follow_symlinks=False)]


def _entries(folder: str, pattern: str) -> list[os.DirEntry[str]]:
    """As in a shell, a wildcard skips hidden names, such as that of a file that rsync is still writing."""
    hidden_too = pattern.startswith(".")
    try:
        with os.scandir(folder) as entries:
            return [each for each in entries if (hidden_too or each.name[0] != ".") and fnmatchcase(each.name, pattern)]
    except ABSENT:
        return []
