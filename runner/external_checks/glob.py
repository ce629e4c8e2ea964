"""Find the files that a pattern matches. The standard `glob` would report an unreadable folder as empty."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

ABSENT = (FileNotFoundError, NotADirectoryError)
MAX_ALTERNATIVES = 1000


class PatternError(Exception):
    pass


class Found(NamedTuple):
    status: os.stat_result  # of a link's target
    link_made: int = 0  # in nanoseconds, if the path is a link


def find_files(pattern: str, cwd: str) -> dict[str, Found]:
    """Raises OSError or PatternError."""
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


def has_wildcard(pattern: str) -> bool:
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
    return _expand(cwd, parts)


def _expand(root: str, parts: Sequence[str]) -> set[str]:
    paths = {root}
    for part in parts:
        if part == "**":
            paths = {folder for path in paths for folder in _folders(path)}
        elif has_wildcard(part):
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
