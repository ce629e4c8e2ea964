"""When the scheduler prunes: on a thread for `up`, so that no slot waits, and now and then after a `tick`."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread

from runner.model.definitions import Settings
from runner.model.errors import FlowrunError
from runner.model.state_paths import Layout
from runner.scheduler.clock import Clock
from runner.store.backends import disk
from runner.store.backends.base import DiskFullError
from runner.store.connect import may_exist, open_database
from runner.store.reader import Reader

FIRST_AFTER = 1.0
MEASURE_INTERVAL = 15.0
PRUNE_INTERVAL = 600.0
CLOSE_TIMEOUT = 2.0


class _Stopped(Exception):
    pass


class Pruner:
    def __init__(self, layout: Layout, store: Reader, clock: Clock, warn: Callable[[str], None]) -> None:
        self._layout, self._store, self._clock, self._warn = layout, store, clock, warn
        self._next_check = time.monotonic() + FIRST_AFTER
        self._next_round = 0.0
        self._settings: Settings | None = None
        self._thread: Thread | None = None
        self._closing = Event()
        self._is_stuck = False  # over the size limit, with nothing left that may be removed
        self._warning = self._last_warning = ""

    def poll(self, settings: Settings) -> None:
        now = time.monotonic()
        if now < self._next_check or (self._thread and self._thread.is_alive()):
            return
        self._report_warning()
        is_due = now >= self._next_round or not self._settings or settings.retention != self._settings.retention
        self._settings, self._next_check = settings, now + MEASURE_INTERVAL
        if is_due:
            self._next_round = now + PRUNE_INTERVAL
        self._thread = Thread(target=self._work, args=[settings, is_due], name="pruner", daemon=True)
        self._thread.start()

    def prune_if_due(self, settings: Settings) -> None:
        with suppress(FileNotFoundError):
            if 0 <= time.time() - os.stat(self._layout.usage).st_mtime < PRUNE_INTERVAL:
                return
        self._work(settings, is_due=True)
        self._report_warning()

    def hurry(self) -> None:
        self._next_check = self._next_round = 0.0

    def release_reserve_if_full(self) -> None:
        """For the last commits before a stop."""
        disk.release_reserve_if_full(self._layout)
        self._store.database.may_fill_disk = True

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(CLOSE_TIMEOUT)

    def _work(self, settings: Settings, is_due: bool) -> None:
        try:
            if may_exist(self._layout):
                with closing(Reader(open_database(self._layout))) as store:
                    self._prune(store, settings, is_due)
                disk.keep_reserve(self._layout)
        except (_Stopped, DiskFullError):  # The scheduler reports a full disk itself.
            pass
        except (FlowrunError, OSError) as error:
            self._warning = f"cannot prune old runs: {error}"

    def _prune(self, store: Reader, settings: Settings, is_due: bool) -> None:
        from runner.scheduler.retention.prune import DeletedJobs, PruneRun, RetentionLimits, clock_is_in_doubt

        limits, now = RetentionLimits.of(settings.retention), self._clock.now()
        if clock_is_in_doubt(store, now):
            limits = limits._replace(age=None)
        # This is the whole project, broken files included, whatever path the scheduler was given.
        deleted = DeletedJobs(store, lambda: map(store.definition, store.last_good().values()))
        pruning = PruneRun(self._layout, store, limits, now, rest=self._rest, is_deleted=deleted.includes)
        if not is_due:
            pruning.catch_up()
        if is_due or (not self._is_stuck and pruning.is_too_big()):
            pruning.apply(survey=False)
            is_too_big = pruning.is_too_big()
            self._is_stuck = is_too_big and not (pruning.runs or any(pruning.trimmed))
            self._warning = "the runs that must be kept take more space than `retention.size`" if is_too_big else ""

    def _rest(self, seconds: float) -> None:
        if self._closing.wait(seconds) if seconds else self._closing.is_set():
            raise _Stopped

    def _report_warning(self) -> None:
        """From the loop's thread, and only once for each problem."""
        if self._warning and self._warning != self._last_warning:
            self._warn(self._warning)
        self._last_warning = self._warning
