"""Answer `file_exists` and `file_changed`. The standard `glob` would pass off an unreadable folder as an empty one."""

import os
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from hashlib import blake2b

from runner.statements.facts import Finding, Probe

_LONGEST_SETTLING = 5.0
_ABSENT = (FileNotFoundError, NotADirectoryError)


def look_at_files(probe: Probe, cwd: str) -> Finding:
    try:
        found = _find(probe.target, cwd)
    except OSError as error:
        return Finding(error=f"cannot read {error.filename!r}: {error.strerror}")
    except ValueError:
        return Finding(error="the pattern has a NUL or another character that no path can hold")
    if probe.kind == "file_exists":
        return Finding(bool(found), matches=tuple(sorted(_identity(*match) for match in found.items())))
    # Unlike mtime, ctime also moves when an old file is moved or copied into place.
    latest = max((status.st_ctime for status in found.values()), default=None)
    if latest is None or time.time() - latest < min(probe.poll, _LONGEST_SETTLING):
        return Finding()
    return Finding(True, changed=latest)


def _identity(path: str, status: os.stat_result) -> str:
    return blake2b(b"%d %b" % (status.st_ino, os.fsencode(path)), digest_size=8).hexdigest()


def _find(pattern: str, cwd: str) -> dict[str, os.stat_result]:
    if not pattern:
        return {}
    parts = pattern.split("/")
    start = os.path.expanduser(parts[0]) if parts[0] else "/"
    if start != parts[0]:
        cwd, parts = start, parts[1:]
    if parts[-1:] == ["**"]:
        parts.append("*")
    found = {}
    for path in _expand(cwd, parts):
        try:
            found[path] = os.stat(path)
        except _ABSENT:
            continue
    return found


def _expand(root: str, parts: Sequence[str]) -> set[str]:
    paths = {root}
    for part in parts:
        if part == "**":
            paths = {folder for path in paths for folder in _folders(path)}
        elif any(wildcard in part for wildcard in "*?["):
            paths = {entry.path for path in paths for entry in _entries(path, part)}
        else:
            paths = {os.path.join(path, part) for path in paths}
    return paths


def _folders(root: str) -> Iterator[str]:
    """Links are not followed, since they can go round."""
    pending = [root]
    while pending:
        yield (folder := pending.pop())
        pending += [entry.path for entry in _entries(folder, "*") if entry.is_dir(follow_symlinks=False)]


def _entries(folder: str, pattern: str) -> list[os.DirEntry[str]]:
    """As in a shell, a wildcard passes over hidden names, such as that of a file that rsync is still writing."""
    hidden_too = pattern.startswith(".")
    try:
        with os.scandir(folder) as entries:
            return [each for each in entries if (hidden_too or each.name[0] != ".") and fnmatchcase(each.name, pattern)]
    except _ABSENT:
        return []
