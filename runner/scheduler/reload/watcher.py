"""File notifications for a project: which folders to watch, and which of their events matter."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from typing import Any

from runner.loading.discovery import is_ignored_name, is_yaml, workflow_files
from runner.loading.snapshot import Stamp, stamp_of

MAX_LINKS = 40
# Each write to a log in a watched folder costs an event, so a small folder that is never quiet is polled instead.
NOISY_AFTER = 3  # calls in a row
MAX_POLLED = 300  # entries in all such folders


class Watcher:
    """Watches folders one by one, by their real paths, so that `.git` and the like cost nothing."""

    def __init__(self, root: str, closed: threading.Event, warn: Callable[[str], None]) -> None:
        self._root, self._closed, self._warn = root, closed, warn
        self._root_identity = stamp_of(root)[:2]
        self._events: Generator[set[tuple[Any, str]], None, None] | None = None
        self._watched: dict[str, Stamp] = {}
        self._project_folders: set[str] = set()
        self._sources: dict[str, list[str]] = {}  # real path -> the paths by which the project reads it
        self._waypoints: set[str] = set()  # links and missing folders on the way to anything that matters
        self._new_folders: dict[str, Stamp] = {}  # without workflow files, so not worth a survey yet
        self._noise: dict[str, int] = {}
        self._polled: dict[str, dict[str, Stamp]] = {}
        self._has_warned = False

    @property
    def is_working(self) -> bool:
        return self._events is not None

    def watch(self, folders: Iterable[str], files: Iterable[str]) -> bool:
        """True if watching began anew, so that something may have been missed just before."""
        self._root_identity = stamp_of(self._root)[:2]
        self._sources, self._waypoints, self._new_folders = {}, set(), {}
        known = {os.sep: os.sep}
        self._resolve(self._root, known)
        self._project_folders = {self._resolve(folder, known) for folder in folders}
        for file in files:
            self._sources.setdefault(self._resolve(file, known), []).append(file)
        wanted = self._project_folders | set(map(os.path.dirname, [*self._sources, *self._waypoints]))
        watched = {each: stamp_of(each)[:2] for each in wanted if os.path.isdir(each) and os.access(each, os.R_OK)}
        self._polled = {each: seen for each, seen in self._polled.items() if each in watched}
        watched = {each: identity for each, identity in watched.items() if each not in self._polled}
        if self.is_working and watched == self._watched:
            return False
        self._watched = watched
        self._start()
        return self.is_working

    def changes(self) -> set[str] | None:
        """The known files that were touched since the last call, or None if the project needs a survey."""
        if stamp_of(self._root)[:2] != self._root_identity:
            return None
        try:
            paths = {path for _, path in next(self._events, ())} if self._events else set()
        except (OSError, RuntimeError):  # as after an event for a name that is not UTF-8
            self.close()
            return None
        if not paths.isdisjoint(self._watched):  # one that is made again can have the same inode, but has no watch
            self.close()
            return None
        if self._poll_noisy_folder(paths):
            return None
        for folder, before in self._polled.items():
            after = self._polled[folder] = self._scan(folder)
            paths.update(path for path, _ in before.items() ^ after.items())
        if sum(map(len, self._polled.values())) > MAX_POLLED or not all(self._polled.values()):
            self._polled.clear()
            return None
        paths.update(folder for folder, stamp in self._new_folders.items() if stamp_of(folder) != stamp)
        if any(map(self._alters_project, paths)):
            return None
        return {file for path in paths for file in self._sources.get(path, ())}

    def close(self) -> None:
        if self._events is not None:
            self._events.close()
            self._events = None

    def _poll_noisy_folder(self, paths: set[str]) -> bool:
        """True if a folder is polled from now on."""
        noisy = {os.path.dirname(path) for path in paths if path not in self._sources}
        self._noise = {folder: self._noise.get(folder, 0) + 1 for folder in noisy}
        for folder in (folder for folder, count in self._noise.items() if count == NOISY_AFTER):
            seen = self._scan(folder)
            if 0 < len(seen) <= MAX_POLLED - sum(map(len, self._polled.values())):
                self._polled[folder] = seen
                return True
        return False

    def _scan(self, folder: str) -> dict[str, Stamp]:
        try:
            with os.scandir(folder) as entries:
                return {
                    each.path: stamp_of(each.path) if each.path in self._sources else (each.inode(),)
                    for each in islice(entries, MAX_POLLED + 1)
                }
        except OSError:
            return {}

    def _alters_project(self, path: str) -> bool:
        if path in self._waypoints:
            return True
        if path in self._sources:
            return os.path.islink(path) or not os.path.isfile(path)
        folder, name = os.path.split(path)
        if path not in self._new_folders and (folder not in self._project_folders or is_ignored_name(name)):
            return False
        if is_yaml(name):
            return True
        self._new_folders.pop(path, None)
        if not os.path.isdir(path):
            return False
        stamp, listing = stamp_of(path), workflow_files(path)
        # A subfolder is looked into once more, as it was listed before it had a stamp.
        self._new_folders = dict.fromkeys(listing.folders, ()) | self._new_folders | {path: stamp}
        return bool(listing.files)

    def _resolve(self, path: str, known: dict[str, str], links: int = 0) -> str:
        """Like `realpath`, but notes each place where the way could change."""
        if path not in known:
            folder, name = os.path.split(path)
            if folder == path:
                return os.sep
            folder = self._resolve(folder, known, links)
            real = os.path.normpath(os.path.join(folder, name))
            try:
                target = os.readlink(real)
            except FileNotFoundError:
                self._waypoints.add(real)
            except OSError:
                pass  # not a link
            else:
                self._waypoints.add(real)
                if links < MAX_LINKS:
                    real = self._resolve(os.path.join(folder, target), known, links + 1)
            known[path] = real
        return known[path]

    def _start(self) -> None:
        from watchfiles import watch

        self.close()
        events = watch(
            *self._watched,
            watch_filter=None,
            recursive=False,
            force_polling=False,
            ignore_permission_denied=False,
            stop_event=self._closed,
            # Events gather between calls, so a call need not wait for any.
            debounce=1,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
        )
        try:
            next(events, None)
        except (OSError, RuntimeError, UnicodeError) as error:
            if not self._has_warned and all(map(os.path.isdir, self._watched)):
                self._has_warned = True
                self._warn(
                    f"cannot watch for edits ({error}), so files are polled and edits may take longer to be seen; "
                    "on Linux, raise fs.inotify.max_user_watches and max_user_instances"
                )
        else:
            self._events = events
