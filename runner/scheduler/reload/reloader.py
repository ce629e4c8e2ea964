"""Load the project again, off the loop, when its files have changed and settled."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from math import inf

from runner.loading.discovery import Listing, workflow_files
from runner.loading.snapshot import SETTLE_SECONDS, Snapshot, Stamp, read_entry, stamp_of
from runner.model.definitions import Catalog
from runner.open_files import WARN_IF_OPEN_FOR, is_open_for_writing, still_open
from runner.scheduler.reload.watcher import Watcher

# Files that were changed together, as by `git pull`, may refer to each other, so the first waits a little for the rest.
BATCH_WINDOW = 0.3
POLL_INTERVAL = 0.2
# Notifications can be lost, and network file systems send none, so every file is also looked at now and then:
# as often as this share of a processor allows.
SURVEY_SHARE = 0.001
POLLING_SHARE = 0.003
MIN_SURVEY_INTERVAL = 0.4
RETRY_INTERVAL = 2.0
CLOSE_TIMEOUT = 1.0


class Debouncer:
    """Lets a changed file into the snapshot only once it has stopped changing: half of a command is valid YAML."""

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
        self.check(self.paths())

    def paths(self) -> set[str]:
        return {*self._on_disk, *self._snapshot.entries, *self.changed}

    def check(self, paths: Iterable[str]) -> None:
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


class Reloader:
    """`load` reads from `snapshot`, which belongs to this thread from now on. `deliver` and `warn` are called on it."""

    def __init__(
        self,
        snapshot: Snapshot,
        load: Callable[[], Catalog],
        deliver: Callable[[Catalog], None],
        warn: Callable[[str], None],
    ) -> None:
        self._snapshot, self._load, self._deliver, self._warn = snapshot, load, deliver, warn
        self._closed = threading.Event()
        self._debouncer, self._watcher = Debouncer(snapshot, warn), Watcher(snapshot.root, self._closed, warn)
        self._next_survey = 0.0
        self._is_load_due = False
        self._thread = threading.Thread(target=self._follow, name="flowrun-reloader", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(CLOSE_TIMEOUT)

    def _follow(self) -> None:
        failure = ""
        with closing(self._watcher):
            while not self._closed.wait(RETRY_INTERVAL if failure else POLL_INTERVAL):
                try:
                    self._poll()
                    failure = ""
                except Exception as error:
                    if failure != (failure := f"{type(error).__name__}: {error}"):
                        self._warn(f"cannot reload the project ({failure}); continuing with what is loaded")
                    self._next_survey = 0.0

    def _poll(self) -> None:
        debouncer, snapshot = self._debouncer, self._snapshot
        touched = self._watcher.changes()
        if touched is None or time.monotonic() >= self._next_survey:
            self._survey()
        else:
            debouncer.check({*touched, *debouncer.changed})
        self._is_load_due |= debouncer.is_due() and debouncer.admit()
        if self._is_load_due:
            known = set(snapshot.entries)
            with _fast_thread_switches():
                catalog = self._load()
            self._is_load_due = False
            if not self._closed.is_set():
                self._deliver(catalog)
            if not snapshot.entries.keys() <= known:  # a new base, which is not watched yet
                self._next_survey = 0.0

    def _survey(self) -> None:
        debouncer, watcher, began = self._debouncer, self._watcher, time.thread_time()
        debouncer.survey(workflow_files(self._snapshot.root))
        if watcher.watch(debouncer.listing.folders, debouncer.paths()):
            self._next_survey = 0.0
        else:
            gap = (time.thread_time() - began) / (SURVEY_SHARE if watcher.is_working else POLLING_SHARE)
            self._next_survey = time.monotonic() + max(MIN_SURVEY_INTERVAL, gap)


@contextmanager
def _fast_thread_switches() -> Iterator[None]:
    """After each of its many system calls, the loop waits this long for a busy thread to yield the interpreter."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
