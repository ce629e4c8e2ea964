"""Remove what pruning has chosen or, in a dry run, only work out what that would free.

Records are removed before their files, so a crash leaves only files, which the next survey finds.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from runner.execution import scratch
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.scheduler.liveness.lookup import liveness
from runner.store.backends import disk
from runner.store.backends.base import DiskFullError
from runner.store.cluster import logs as uploaded_logs
from runner.store.reader import Reader
from runner.store.retention import delete, files
from runner.store.retention.delete import Group, PastRun
from runner.store.retention.files import Usage

LOGS_AT_ONCE = 20
PAGES_AT_ONCE = 128
LEFT_BEHIND_AFTER = 3600.0
PAUSE = 0.005


class Excess(NamedTuple):
    scratch: list[Run]
    logs: list[Run]


class _Sizes:
    """The size of the state, after what has been removed so far."""

    def __init__(self, layout: Layout, store: Reader, pause: Callable[[float], None]) -> None:
        self._layout, self._store, self._pause = layout, store, pause
        self.trimmed = Excess([], [])  # the runs that lost files and kept their records

    def records_size(self) -> int:
        return self._store.database.size()

    def database_size(self) -> int:
        database = self._store.database
        return self.records_size() + (uploaded_logs.size(database) if database.is_postgres else 0)

    def estimate_record_size(self, run: PastRun) -> float:
        return (1 + run.tasks) * self._row_size

    @cached_property
    def stored_log_sizes(self) -> dict[int, int]:
        return delete.stored_log_sizes(self._store)

    @cached_property
    def _row_size(self) -> float:
        return self._store.database.size() / max(1, delete.count_rows(self._store))


class DryRun(_Sizes):
    """Has the methods of `Removal`, and changes nothing."""

    def __init__(self, layout: Layout, store: Reader, pause: Callable[[float], None]) -> None:
        super().__init__(layout, store, pause)
        self._records_freed = 0.0
        self._without_logs: set[int] = set()

    def records_size(self) -> int:
        return super().records_size() - int(self._records_freed)

    def database_size(self) -> int:
        return super().database_size() - sum(self.stored_log_sizes.get(run_id, 0) for run_id in self._without_logs)

    def remove_runs(self, groups: Sequence[Group]) -> tuple[list[PastRun], int]:
        runs = list(chain(*groups))
        self._records_freed += sum(map(self.estimate_record_size, runs))
        uncounted = {run.id for run in runs} - {run.id for run in chain(*self.trimmed)}
        self._without_logs |= uncounted
        return runs, sum(map(self.remove_files, uncounted))

    def remove_files(self, run_id: int) -> int:
        return files.size_of_run(self._layout, run_id)

    def remove_excess(self, excess: Excess) -> int:
        self.trimmed.scratch.extend(excess.scratch)
        self.trimmed.logs.extend(excess.logs)
        self._without_logs.update(run.id for run in excess.logs)
        in_scratch = sum(files.size_of(self._layout.scratch(run.id)) for run in excess.scratch)
        return in_scratch + sum(files.size_of(self._layout.log_folder(run.id)) for run in excess.logs)

    def remove_leftover_scratch(self, succeeded: Sequence[Run]) -> int:
        return 0

    def remove_unused_rows(self, probe_results_before: float | None) -> None:
        pass

    def finish(self, usage: Usage, has_removed_runs: bool) -> None:
        pass


class Removal(_Sizes):
    """A method that removes files returns the bytes freed."""

    def remove_runs(self, groups: Sequence[Group]) -> tuple[list[PastRun], int]:
        """Also returns the runs that were removed, since one may have been retried meanwhile."""
        began, store, freed = time.monotonic(), self._store, 0
        try:
            runs = delete.remove_runs(store, chain(*groups))
        except DiskFullError:  # With no space for the transaction, the files have to be removed first.
            unchanged = [run for run in chain(*groups) if files.is_unchanged(store, run.id, run.ended)]
            runs, freed = [], sum(self.remove_files(run.id) for run in unchanged)
            for group in groups:
                with suppress(DiskFullError):
                    store.database.empty_log()
                runs += delete.remove_runs(store, group)
        self._pause(time.monotonic() - began)  # The lock is not fair, so give others a turn.
        return runs, freed + sum(self.remove_files(run.id) for run in runs)

    def remove_files(self, run_id: int) -> int:
        return files.remove_run(self._layout, run_id)

    def remove_excess(self, excess: Excess) -> int:
        freed = 0
        for run in excess.scratch:
            if size := self._remove_scratch(run):
                self.trimmed.scratch.append(run)
                freed += size
            self._pause(PAUSE)
        for start in range(0, len(excess.logs), LOGS_AT_ONCE):
            freed += self._remove_logs(excess.logs[start : start + LOGS_AT_ONCE])
            self._pause(PAUSE)
        return freed

    def remove_leftover_scratch(self, succeeded: Sequence[Run]) -> int:
        """The folders of these runs, and any whose removal was interrupted."""
        freed = sum(map(files.remove, scratch.folders_set_aside(self._layout)))
        for run in succeeded:
            self._pause(0)
            freed += self._remove_scratch(run)
        return freed

    def remove_unused_rows(self, probe_results_before: float | None) -> None:
        store = self._store
        for _ in delete.remove_unused_definitions(store):
            self._pause(PAUSE)
        delete.remove_stale_orders(store)
        if probe_results_before is not None:
            delete.remove_stale_findings(store, probe_results_before)
        liveness(self._layout, store).forget_departed(LEFT_BEHIND_AFTER)

    def finish(self, usage: Usage, has_removed_runs: bool) -> None:
        with suppress(DiskFullError):  # The unused pages are reused anyway.
            self._shrink_database()
            if has_removed_runs:
                self._store.database.empty_log()
        files.save_usage(self._layout, usage)

    def _remove_scratch(self, run: Run) -> int:
        folder = self._layout.scratch(run.id)

        def remove(runs: Sequence[Run]) -> int:
            return sum(files.remove(scratch.set_aside(folder)) for _ in runs)

        return self._record_and_remove([run], "scratch", remove) if scratch.has_files(folder) else remove([run])

    def _remove_logs(self, runs: Sequence[Run]) -> int:
        paths = {run.id: files.log_files(self._layout, run.id) for run in runs}

        def remove(runs: Sequence[Run]) -> int:
            self.trimmed.logs.extend(runs)
            return sum(files.remove_logs(self._layout, run.id, paths[run.id]) for run in runs)

        return self._record_and_remove(runs, "logs", remove)

    def _record_and_remove(self, runs: Sequence[Run], kind: files.Kind, remove: Callable[[Sequence[Run]], int]) -> int:
        with suppress(DiskFullError):
            return remove(files.release_for_removal(self._store, runs, kind))
        # With no space to record the removal, the files have to be removed first.
        freed = remove([run for run in runs if files.is_unchanged(self._store, run.id, run.ended)])
        files.release_for_removal(self._store, runs, kind)
        return freed

    def _shrink_database(self) -> None:
        database, has_more = self._store.database, True
        while has_more:
            if is_tight := disk.space(self._layout.root).is_nearly_full:
                database.empty_log()
            has_more = database.shrink(PAGES_AT_ONCE // 8 if is_tight else PAGES_AT_ONCE)
            self._pause(PAUSE if has_more else 0)
