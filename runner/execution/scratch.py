"""The folder that a run's tasks share. That of a run which did not succeed is kept for inspection."""

import os
import time
from contextlib import suppress

from runner.model.records import Run
from runner.model.state_paths import Layout

SET_ASIDE = ".removed"


class Scratch:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._made: set[int] = set()

    def provide(self, run: Run) -> None:
        if run.id not in self._made:
            self._made.add(run.id)
            with suppress(OSError):  # It may exist. If it cannot be made, only a task that uses it fails.
                os.makedirs(path := self._layout.scratch(run.id), 0o700)
                os.utime(path, (0, 0))  # Making any file in it sets this time.

    def will_lose_files(self, run: Run) -> bool:
        """Whether it has held files that are gone after `clear`. That is stored first, for a later `retry` to know."""
        try:
            return run.state == "success" and os.stat(self._layout.scratch(run.id)).st_mtime != 0
        except OSError:
            return False

    def clear(self, run: Run) -> None:
        self._made.discard(run.id)
        path = self._layout.scratch(run.id)
        try:
            os.rmdir(path)
        except FileNotFoundError:
            pass
        except OSError:
            if run.state == "success":
                from shutil import rmtree
                from threading import Thread

                Thread(target=rmtree, args=[set_aside(path), True]).start()


def has_files(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError as error:
        return isinstance(error, PermissionError)


def set_aside(folder: str) -> str:
    """Rename it for removal, which can take long, so that a retry meanwhile gets a new one. Returns where it is."""
    try:
        os.rename(folder, renamed := f"{folder}.{time.time_ns()}{SET_ASIDE}")
    except OSError:
        return folder
    return renamed


def folders_set_aside(layout: Layout) -> list[str]:
    """Those that are being removed, or whose removal was cut short."""
    try:
        return [f"{layout.scratches}/{name}" for name in os.listdir(layout.scratches) if name.endswith(SET_ASIDE)]
    except FileNotFoundError:
        return []
