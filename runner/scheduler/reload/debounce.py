"""Let a changed file into the snapshot only once it has stopped changing: half of a command is valid YAML."""

import time
from collections.abc import Callable, Iterable
from math import inf

from runner.loading.discovery import Listing
from runner.loading.snapshot import SETTLE_SECONDS, Snapshot, Stamp, read_entry, stamp_of
from runner.open_files import is_open_for_writing

# Files that were changed together, as by `git pull`, may refer to each other, so the first waits a little for the rest.
BATCH_WINDOW = 0.3
WARN_IF_OPEN_FOR = 5.0


def still_open(path: str) -> str:
    return f"{path} is still open for writing, and is not loaded until the program that writes it has closed it"


class Debouncer:
    def __init__(self, snapshot: Snapshot, warn: Callable[[str], None]) -> None:
        self._snapshot, self._warn = snapshot, warn
        self._warned: set[str] = set()
        self.listing = snapshot.listing  # as on the disk
        self._on_disk = set(self.listing.files)
        self._taken = set(self._on_disk)
        self.changed: dict[str, tuple[Stamp, float]] = {}  # what each looks like, and since when
        self._problems_since = inf

    def survey(self, listing: Listing) -> None:
        if listing.problems == self._snapshot.listing.problems:
            self._problems_since = inf
        elif listing.problems != self.listing.problems:
            self._problems_since = time.monotonic()
        self.listing, self._on_disk = listing, set(listing.files)
        self.look_at(self.paths())

    def paths(self) -> set[str]:
        return {*self._on_disk, *self._snapshot.entries, *self.changed}

    def look_at(self, paths: Iterable[str]) -> None:
        entries, now = self._snapshot.entries, time.monotonic()
        for path in paths:
            stamp, entry = stamp_of(path), entries.get(path)
            is_listed = path in self._on_disk
            if is_listed == (path in self._taken) and (entry.stamp == stamp if entry else not is_listed):
                self.changed.pop(path, None)
            elif path not in self.changed or self.changed[path][0] != stamp:
                self.changed[path] = stamp, now

    def is_due(self) -> bool:
        times = [since for _, since in self.changed.values()]
        if self._problems_since < inf:
            times.append(self._problems_since)
        if not times:
            return False
        return time.monotonic() >= min(max(times), min(times) + BATCH_WINDOW) + SETTLE_SECONDS

    def admit(self) -> bool:
        """Put what has settled into the snapshot. True if a load could now come out differently."""
        snapshot, now, differs = self._snapshot, time.monotonic(), False
        for path, (stamp, since) in list(self.changed.items()):
            if now - since < SETTLE_SECONDS:
                continue
            if is_open_for_writing(path):
                if now - since >= WARN_IF_OPEN_FOR and path not in self._warned:
                    self._warned.add(path)
                    self._warn(still_open(path))
                continue
            self._warned.discard(path)
            old, new = snapshot.entries.get(path), read_entry(path)
            if stamp_of(path) != stamp:
                continue
            del self.changed[path]
            snapshot.entries[path] = new
            is_listed = path in self._on_disk
            differs |= old is None or old.content != new.content or is_listed != (path in self._taken)
            (self._taken.add if is_listed else self._taken.discard)(path)
        problems = snapshot.listing.problems
        if now - self._problems_since >= SETTLE_SECONDS:
            problems, self._problems_since, differs = self.listing.problems, inf, True
        if differs:
            snapshot.listing = Listing(sorted(self._taken), problems, self.listing.folders)
        return differs
