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

POLL_INTERVAL = 0.2
# Notifications can be lost, and network file systems send none, so every file is also looked at now and then:
# as often as this share of a processor allows.
SURVEY_SHARE = 0.001
POLLING_SHARE = 0.003
MIN_SURVEY_INTERVAL = 0.4
RETRY_INTERVAL = 2.0
CLOSE_TIMEOUT = 1.0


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
                    self._look()
                    failure = ""
                except Exception as error:
                    if failure != (failure := f"{type(error).__name__}: {error}"):
                        self._warn(f"cannot reload the project ({failure}); continuing with what is loaded")
                    self._next_survey = 0.0

    def _look(self) -> None:
        debouncer, snapshot = self._debouncer, self._snapshot
        touched = self._watcher.changes()
        if touched is None or time.monotonic() >= self._next_survey:
            self._survey()
        else:
            debouncer.look_at({*touched, *debouncer.changed})
        self._is_load_due |= debouncer.is_due() and debouncer.admit()
        if self._is_load_due:
            known = set(snapshot.entries)
            with _loop_first():
                catalog = self._load()
            self._is_load_due = False
            if not self._closed.is_set():
                self._deliver(catalog)
            if not snapshot.entries.keys() <= known:  # a new base, which is not watched yet
                self._next_survey = 0.0

    def _survey(self) -> None:
        debouncer, watcher, began = self._debouncer, self._watcher, time.thread_time()
        debouncer.survey(workflow_files(self._snapshot.root))
        if watcher.aim(debouncer.listing.folders, debouncer.paths()):
            self._next_survey = 0.0
        else:
            gap = (time.thread_time() - began) / (SURVEY_SHARE if watcher.is_working else POLLING_SHARE)
            self._next_survey = time.monotonic() + max(MIN_SURVEY_INTERVAL, gap)


@contextmanager
def _loop_first() -> Iterator[None]:
    """After each of its many system calls, the loop waits this long for a busy thread to yield the interpreter."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
