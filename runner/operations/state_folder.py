"""Find or make the folder that holds a project's state."""

import errno
import json
import os
from contextlib import suppress
from zlib import crc32

from runner.model.errors import FlowrunError
from runner.model.layout import Layout
from runner.store import disk
from runner.store.database import DiskFullError
from runner.store.opening import may_exist

PATHS = "project-paths.json"  # the paths by which the project has been reached


def own_state(project: str) -> str:
    """Keyed by the path as typed, since a link on it may move."""
    home = os.environ.get("XDG_STATE_HOME", "")
    base = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.local/state"), "flowrun")
    folder, last = os.path.split(project)
    label = "".join(filter(str.isalnum, os.path.basename(folder) if last == "workflows" else last))[:30]
    return os.path.join(base, f"{label}-{crc32(os.fsencode(project)):08x}")


def default_state(project: str) -> str:
    """The project's own, unless another path to the same folder has one."""
    own = own_state(project)
    base = os.path.dirname(own)
    if project in _known_paths(own):
        return own
    states = [os.path.join(base, name) for name in sorted(os.listdir(base))] if os.path.isdir(base) else []
    known = [(state, path) for state in states for path in _known_paths(state)]
    real = os.path.realpath(project)
    found = [state for state, path in known if path == project]
    found = found or [state for state, path in known if os.path.realpath(path) == real]
    while not found and _known_paths(own):  # another project has the same checksum
        own += "+"
    return found[0] if found else own


def prepare(layout: Layout, project: str) -> bool:
    """Make the folder ready for writing, and say whether the state is new."""
    try:
        os.makedirs(layout.root, 0o700, exist_ok=True)
        check_owner(layout)
        if disk.room(layout.root).is_full:
            raise DiskFullError(layout.root)
        for folder in (layout.owners, layout.supervisors, layout.logs, layout.scratches):
            os.makedirs(folder, 0o700, exist_ok=True)
        if project not in (paths := _known_paths(layout.root)):
            draft = os.path.join(layout.root, f"{PATHS}.{os.urandom(6).hex()}")
            try:
                with open(draft, "w", encoding="utf-8") as file:
                    json.dump([*paths, project], file)
                os.replace(draft, os.path.join(layout.root, PATHS))
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft)
        disk.keep_reserve(layout)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(layout.root) from error
        raise FlowrunError(
            f"cannot keep state in {layout.root}: {error.strerror}",
            "choose another folder with --state or $FLOWRUN_STATE",
        ) from error
    return not may_exist(layout)


def check_owner(layout: Layout) -> None:
    """State holds commands that will be run, so only our own is trusted."""
    if os.path.isfile(layout.root):
        raise FlowrunError(f"{layout.root} is a file, but state is kept in a folder", "name a folder with --state")
    with suppress(OSError):
        if (owner := os.stat(layout.root).st_uid) != os.geteuid():
            raise FlowrunError(
                f"the state in {layout.root} belongs to another user (uid {owner})",
                "run flowrun as that user, or choose another folder with --state",
            )


def _known_paths(state: str) -> list[str]:
    try:
        with open(os.path.join(state, PATHS), "rb") as file:
            return list(json.load(file))
    except (OSError, ValueError):
        return []
