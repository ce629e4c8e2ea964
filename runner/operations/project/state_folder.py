"""Find or make the folder that holds a project's state."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from zlib import crc32

from runner.model.errors import Argument, FlowrunError, Text
from runner.model.state_paths import Layout
from runner.operations.project.state_files import ProjectRecord, folder_identity, read_record, update_record
from runner.store.backends import disk
from runner.store.backends.base import DiskFullError
from runner.store.connect import may_exist


def own_state(project: str) -> str:
    """Keyed by the path as typed, since a link on it may move."""
    folder, last = os.path.split(project)
    label = "".join(filter(str.isalnum, os.path.basename(folder) if last == "workflows" else last))[:30]
    return os.path.join(_default_states(), f"{label}-{crc32(os.fsencode(project)):08x}")


def is_default_state(state: str) -> bool:
    return os.path.dirname(state) == _default_states()


def default_state(project: str) -> str:
    """The project's own, unless another path to the same folder has one, or had one before the folder was moved."""
    own, base = own_state(project), _default_states()
    if project in read_record(own).paths:
        return own
    states = [os.path.join(base, name) for name in sorted(os.listdir(base))] if os.path.isdir(base) else []
    records = {state: read_record(state) for state in states}
    known = [(state, path) for state, record in records.items() for path in record.paths]
    real = os.path.realpath(project)
    found = [state for state, path in known if path == project]
    found = found or [state for state, path in known if os.path.realpath(path) == real]
    if state := found[0] if found else _follow_move(project, records):
        return state
    while read_record(own).paths:  # It is that of a folder that has moved away, or of one with the same checksum.
        own += "+"
    return own


def prepare(layout: Layout, project: str) -> bool:
    """Make the folder ready for writing, and say whether the state is new."""
    with writing_in(layout):
        os.makedirs(layout.root, 0o700, exist_ok=True)
        check_owner(layout)
        if disk.space(layout.root).is_full:
            raise DiskFullError(layout.root)
        for folder in (layout.owners, layout.supervisors, layout.logs, layout.scratches):
            os.makedirs(folder, 0o700, exist_ok=True)
        if layout.root.rstrip("+") == own_state(project):  # so that other paths to the project find it
            update_record(layout.root, lambda record: record._replace(paths=record.paths or [project]))
        disk.keep_reserve(layout)
    return not may_exist(layout)


@contextmanager
def writing_in(layout: Layout) -> Iterator[None]:
    """Explains a failure to write in the state folder."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(layout.root) from error
        raise FlowrunError(
            f"cannot keep state in {layout.root}: {error.strerror}",
            Text("choose another folder with ", Argument("state"), " or $FLOWRUN_STATE"),
        ) from error


def check_owner(layout: Layout) -> None:
    """State holds commands that will be run, so only our own is trusted."""
    if os.path.isfile(layout.root):
        raise FlowrunError(
            f"{layout.root} is a file, but state is kept in a folder", Text("name a folder with ", Argument("state"))
        )
    with suppress(OSError):
        if (owner := os.stat(layout.root).st_uid) != os.geteuid():
            raise FlowrunError(
                f"the state in {layout.root} belongs to another user (uid {owner})",
                Text("run flowrun as that user, or choose another folder with ", Argument("state")),
            )


def _default_states() -> str:
    home = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.local/state")
    return os.path.normpath(os.path.join(home, "flowrun"))


def _follow_move(project: str, records: Mapping[str, ProjectRecord]) -> str | None:
    """The state that this folder had before a move, unless a new folder is at the old path, as in a deploy."""
    orphans = {each.identity: state for state, each in records.items() if not any(map(os.path.isdir, each.paths))}
    orphans.pop(None, None)
    if not orphans or (state := orphans.get(folder_identity(project))) is None:
        return None
    before = records[state]
    moved = before._replace(paths=[project], gone=[*before.gone, *before.paths])
    # Even a command that only reads records this, or a new project at the old path would take the state.
    with suppress(OSError):
        update_record(state, lambda now: moved if now == before else now)
    return state
