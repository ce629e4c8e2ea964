"""Find a project's folder and the files in it."""

import errno
import os
import stat
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from runner.model.errors import FlowrunError, Problem

MAX_FILE_BYTES = 32 * 2**20
SETTINGS_FILE = "flowrun.yaml"
_PROJECT_FOLDER = "workflows"
_READ_HINTS = {
    errno.EACCES: "let this user read it",
    errno.ELOOP: "its symbolic links go round in a loop; point it at a real file",
    errno.ENOENT: "it is gone, or is a symbolic link to something that is",
}
_IGNORED_NAMES = "names that start with '_' or '.' are ignored"

Read = Callable[[str], bytes]  # `read_file`, or a replacement for it


class Listing(NamedTuple):
    files: list[str]  # in order
    problems: list[Problem]  # folders that could not be searched
    folders: list[str]  # those that were searched


def find_project(path: str | None) -> str:
    """The root of the project that a file or folder belongs to; without a path, of the default project."""
    chosen = path or os.environ.get("FLOWRUN_DIR") or (_PROJECT_FOLDER if os.path.isdir(_PROJECT_FOLDER) else ".")
    if not os.path.exists(chosen):
        origin = "" if path else " (from $FLOWRUN_DIR)"
        hint = "give a workflow file or a folder of them; `flowrun init` writes a starter project"
        raise FlowrunError(f"no such file or folder: {chosen}{origin}", hint)
    start = absolute(chosen)
    folder = start = start if os.path.isdir(start) else os.path.dirname(start)
    while not is_marked_as_project(folder):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def absolute(path: str) -> str:
    """An absolute path that keeps symbolic links as they were typed, in $PWD too."""
    typed = os.path.normpath(os.path.join(os.environ.get("PWD", ""), path))
    if os.path.isabs(typed) and same_file(typed, path):
        return typed
    try:
        plain = os.path.abspath(path)
    except FileNotFoundError:
        raise FlowrunError("the current folder no longer exists", "change to one that does") from None
    # Dropping `link/..` from a path can make it lead somewhere else.
    return plain if same_file(plain, path) or not os.path.exists(path) else os.path.realpath(path)


def is_marked_as_project(folder: str) -> bool:
    return os.path.basename(folder) == _PROJECT_FOLDER or holds_settings(folder)


def holds_settings(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, SETTINGS_FILE))


def is_ignored_name(name: str) -> bool:
    return name[0] in "._"


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def workflow_files(root: str) -> Listing:
    files, problems, searched = Listing([], [], [])
    seen = set()
    folders = deque([root])
    while folders:
        folder = folders.popleft()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted((each for each in listing if not is_ignored_name(each.name)), key=lambda e: e.name)
        except OSError as error:
            problems.append(unreadable(folder, error))
            continue
        searched.append(folder)
        if folder != root and holds_settings(folder):
            message = f"this folder is ignored: its own {SETTINGS_FILE} makes it a separate project"
            hint = f"move these settings to the top folder, or rename this one: {_IGNORED_NAMES}"
            problems.append(Problem("warning", os.path.join(folder, SETTINGS_FILE), 1, 1, message, hint))
            continue
        for entry in entries:
            if entry.is_symlink() and os.path.isdir(entry.path):
                folders.append(entry.path)  # last, so that a folder goes by its real name if it has one here
            elif entry.is_dir(follow_symlinks=False):
                folders.appendleft(entry.path)
            elif is_yaml(entry.name) and entry.name != SETTINGS_FILE:
                files.append(entry.path)
    return Listing(sorted(files), problems, searched)


def read_file(path: str) -> bytes:
    """A file's bytes. Raises OSError, also for one that is too large or could block."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
        return file.read()


def unreadable(path: str, error: OSError) -> Problem:
    hint = _READ_HINTS.get(error.errno or 0, f"if it is not meant for flowrun, rename it: {_IGNORED_NAMES}")
    return Problem("error", path, 1, 1, f"cannot read {os.path.basename(path)!r}: {error.strerror}", hint)


def default_name(file: str) -> str:
    return os.path.splitext(os.path.basename(file))[0]


def same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False
