"""Load the project again, off the loop, when its files have changed and settled."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from runner.loading.discovery import workflow_files
from runner.loading.snapshot import Snapshot
from runner.model.definitions import Catalog
from runner.scheduler.reload.debounce import Debouncer
from runner.scheduler.reload.watcher import Watcher

LOOK_EVERY = 0.2
# Notifications can be lost, and network file systems send none, so every file is also looked at now and then:
# as often as this share of a processor allows.
SURVEY_SHARE = 0.001
POLLING_SHARE = 0.003
SHORTEST_SURVEY_GAP = 0.4
TRY_AGAIN_AFTER = 2.0
PATIENCE_AT_CLOSE = 1.0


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
        self._settling, self._watcher = Debouncer(snapshot, warn), Watcher(snapshot.root, self._closed, warn)
        self._next_survey = 0.0
        self._owes_load = False
        self._thread = threading.Thread(target=self._follow, name="flowrun-reloader", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(PATIENCE_AT_CLOSE)

    def _follow(self) -> None:
        failure = ""
        with closing(self._watcher):
            while not self._closed.wait(TRY_AGAIN_AFTER if failure else LOOK_EVERY):
                try:
                    self._look()
                    failure = ""
                except Exception as error:
                    if failure != (failure := f"{type(error).__name__}: {error}"):
                        self._warn(f"cannot reload the project ({failure}); going on with what is loaded")
                    self._next_survey = 0.0

    def _look(self) -> None:
        settling, snapshot = self._settling, self._snapshot
        touched = self._watcher.changes()
        if touched is None or time.monotonic() >= self._next_survey:
            self._survey()
        else:
            settling.look_at({*touched, *settling.changed})
        self._owes_load |= settling.is_due() and settling.admit()
        if self._owes_load:
            known = set(snapshot.entries)
            with _loop_first():
                catalog = self._load()
            self._owes_load = False
            if not self._closed.is_set():
                self._deliver(catalog)
            if not snapshot.entries.keys() <= known:  # a new base, which is not watched yet
                self._next_survey = 0.0

    def _survey(self) -> None:
        settling, watcher, began = self._settling, self._watcher, time.thread_time()
        settling.survey(workflow_files(self._snapshot.root))
        if watcher.aim(settling.listing.folders, settling.paths()):
            self._next_survey = 0.0
        else:
            gap = (time.thread_time() - began) / (SURVEY_SHARE if watcher.is_working else POLLING_SHARE)
            self._next_survey = time.monotonic() + max(SHORTEST_SURVEY_GAP, gap)


@contextmanager
def _loop_first() -> Iterator[None]:
    """After each of its many system calls, the loop waits this long for a busy thread to yield the interpreter."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
