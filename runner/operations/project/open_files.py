"""A scheduler loads no file that is open for writing, since half of a command is valid YAML."""

import os
import time
from contextlib import suppress
from functools import cached_property

from runner.loading import load_settings
from runner.loading.discovery import SETTINGS_FILE
from runner.loading.snapshot import Snapshot, stamp_of
from runner.model.definitions import Settings
from runner.model.errors import InvalidProjectError, Problem
from runner.open_files import WARN_IF_OPEN_FOR, is_open_for_writing, still_open
from runner.operations.project.state_files import read_json, write_json
from runner.operations.project.workspace import Workspace


class SchedulerWorkspace(Workspace):
    """Such a file counts as one that cannot be read, so its last good version is used."""

    _is_open = staticmethod(is_open_for_writing)

    @cached_property
    def settings(self) -> Settings:
        """A half-written file could name the wrong state."""
        path = os.path.join(self.root, SETTINGS_FILE)
        stamp, settings = stamp_of(path), load_settings(self.root)
        if is_open_for_writing(path) or stamp_of(path) != stamp:
            raise InvalidProjectError([Problem("error", path, 1, 1, "it is still being written", "try again")])
        return settings


def read_again(workspace: Workspace) -> None:
    workspace.snapshot = Snapshot(workspace.root, is_open_for_writing)
    workspace.catalog = workspace.load()


def left_open(workspace: Workspace) -> list[str]:
    """A complaint for each file of the loaded project that has been open, and unchanged, for a while."""
    complaints = []
    for path in sorted(filter(is_open_for_writing, workspace.snapshot.entries)):
        with suppress(OSError):
            if time.time() - os.stat(path).st_mtime >= WARN_IF_OPEN_FOR:
                complaints.append(still_open(path))
    return complaints


class Waits:
    """Since when each workflow file has had to wait. It is kept in the state folder, for the next tick."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, os.path.join(workspace.state_dir, "open-files.json")
        self.began = 0.0  # of the latest wait that is not over

    def update(self, now: float, first_seen: float | None) -> dict[str, float]:
        """Call after a load. Returns the files whose wait is over, each with the time from which its slots are due."""
        before, root = read_json(self._path) or {}, self._workspace.root
        waiting = (path.removeprefix(root + os.sep) for path in self._workspace.snapshot.waiting)
        after = {file: before.get(file, [first_seen or now, now]) for file in waiting}
        self.began = max((min(began, now) for _, began in after.values()), default=0.0)
        if after != before:
            with suppress(OSError):
                write_json(self._path, after)
        return {os.path.join(root, file): min(before[file][0], now) for file in before.keys() - after.keys()}
