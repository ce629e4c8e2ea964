"""One round of pruning. Records go before their files, so a crash leaves only files, which the next survey finds."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

from runner.execution import scratch
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.scheduler.liveness.lookup import liveness
from runner.scheduler.retention.size_limit import Excess, RunFileSizes, files_to_remove
from runner.store import removed_files
from runner.store.backends import disk
from runner.store.backends.base import DiskFullError
from runner.store.clock_skew import LEAP
from runner.store.cluster import logs as shipped_logs
from runner.store.reader import Reader
from runner.store.retention import delete, files
from runner.store.retention.delete import PastRun
from runner.store.retention.files import Usage
from runner.store.retention.selection import Group, Selection

DAY = 86400.0
# Going well below the limit makes the next survey of every file a long way off.
SIZE_AIMED_AT = 0.9
ROWS_AT_ONCE = 500
LOGS_AT_ONCE = 20
PAGES_AT_ONCE = 128
LEFT_BEHIND_AFTER = 3600.0
FINDINGS_KEPT = 7 * DAY


class RetentionLimits(NamedTuple):
    age: float | None = 90 * DAY
    runs: int | None = 10_000
    size: int | None = 5 * 2**30

    @classmethod
    def of(cls, retention: Mapping[str, Any]) -> "RetentionLimits":
        limits = cls(**retention)
        return limits._replace(size=_bytes(retention["size"])) if "size" in retention else limits


def _bytes(text: str | None) -> int | None:
    """The schema has vouched for the text; one without a number is a way of writing null."""
    text = (text or "").lower().removesuffix("b")
    if not text[:1].isdigit():
        return None
    base, text = 1024 if text.endswith("i") else 1000, text.removesuffix("i")
    return int(float(text[:-1]) * base ** ("kmgt".index(text[-1]) + 1))


def clock_is_in_doubt(store: Reader, now: float) -> bool:
    latest = store.latest_time()
    return now < delete.distrusted_until(store) or 0 < latest < now - LEAP


class PruneRun:
    """`rest` is called between steps, and may raise to end the round."""

    def __init__(
        self,
        layout: Layout,
        store: Reader,
        limits: RetentionLimits,
        now: float,
        *,
        dry_run: bool = False,
        rest: Callable[[float], None],
        is_deleted: Callable[[str], bool] = lambda job: False,
    ) -> None:
        self._layout, self._store, self._limits, self._now = layout, store, limits, now
        self._dry_run, self._rest = dry_run, rest
        self._selection = Selection(
            store, now, age=limits.age, runs=limits.runs, is_deleted=is_deleted, on_step=partial(rest, 0)
        )
        self._usage = files.load_usage(layout)
        self._is_surveyed = False
        self.chosen: set[int] = set()  # in a dry run
        self.trimmed = Excess([], [])  # the runs that lost files and kept their records
        self._row_size = self._pretended_records = 0.0
        self._pretended_logs: set[int] = set()
        self.runs = self.tasks = self.freed = 0
        store.database.may_use_last_room = True

    def apply(self, *, survey: bool) -> None:
        database, limits = self._store.database, self._limits
        if survey or not 0 <= time.time() - self._usage.surveyed < DAY:
            self._survey()
        self._usage = files.bring_up_to_date(self._usage, self._layout, self._store)
        before = self._database_size()
        self._remove(self._selection.past_limits())
        self._remove_leftovers()
        if self.is_too_big() and not self._is_surveyed:
            self._survey()  # Nothing is removed on the strength of an estimate.
        if limits.size is not None and self.is_too_big():
            aim = limits.size * SIZE_AIMED_AT
            self._trim(files_to_remove(list(self._files_of_ended_runs()), self.size() - aim))
            self._remove(self._oldest_beyond(aim))
            self._remove_leftovers()
        if not self._dry_run:
            with suppress(DiskFullError):  # The unused pages are reused anyway.
                self._give_back()
                if self.runs:
                    database.empty_log()
            files.save_usage(self._layout, self._usage)
        self.freed += max(0, before - self._database_size())

    def catch_up(self) -> None:
        """Measure the runs that are new since the last round."""
        usage = files.bring_up_to_date(self._usage, self._layout, self._store)
        if usage != self._usage:
            self._usage = usage
            files.save_usage(self._layout, usage)

    def size(self) -> int:
        return files.total(self._usage, self._layout) + self._database_size()

    def is_too_big(self) -> bool:
        return self._limits.size is not None and self.size() > self._limits.size

    def _database_size(self) -> int:
        database = self._store.database
        logs = shipped_logs.size(database) if database.is_postgres else 0
        return self._records_size() + logs - sum(self._stored_logs.get(run_id, 0) for run_id in self._pretended_logs)

    def _records_size(self) -> int:
        return self._store.database.size() - int(self._pretended_records)

    @cached_property
    def _stored_logs(self) -> dict[int, int]:
        return delete.stored_log_sizes(self._store)

    def _share_of_database(self, run: PastRun) -> float:
        self._row_size = self._row_size or self._store.database.size() / max(1, delete.count_rows(self._store))
        return (1 + run.tasks) * self._row_size

    def _survey(self) -> None:
        """Measure every run's files, and remove those that belong to nothing."""
        layout, store = self._layout, self._store
        next_run, settled = store.counters().next_run, 0
        unfinished = {run.id for run in store.unfinished() if run.id < next_run}
        for folder in () if self._dry_run else scratch.folders_set_aside(layout):
            self.freed += files.remove(folder)
        for run_id in files.runs_with_files(layout):
            self._rest(0)
            if run_id >= next_run or run_id in unfinished:
                continue
            run = store.run(run_id)
            if run is None:
                self.freed += self._remove_files(run_id)
            elif run.state == "success":  # Its owner removes its scratch folder, unless it dies first.
                settled += files.size_of(layout.log_folder(run_id))
                if not self._dry_run and (run.ended or 0) < self._now - LEFT_BEHIND_AFTER:
                    self.freed += self._remove_scratch(run)
            else:
                settled += files.size_of_run(layout, run_id)
        self._usage, self._is_surveyed = Usage(settled, next_run, tuple(unfinished), time.time()), True

    def _files_of_ended_runs(self) -> Iterator[RunFileSizes]:
        layout = self._layout
        for run_id in {*files.runs_with_files(layout), *self._stored_logs} - self.chosen:
            self._rest(0)
            if (run := self._store.run(run_id)) and run.ended is not None:
                in_scratch = 0 if run.state == "success" else files.size_of(layout.scratch(run_id))
                yield RunFileSizes(
                    run, in_scratch, files.size_of(layout.log_folder(run_id)) + self._stored_logs.get(run_id, 0)
                )

    def _trim(self, excess: Excess) -> None:
        layout = self._layout
        if self._dry_run:
            self.trimmed = excess
            self._pretended_logs.update(run.id for run in excess.logs)
            self._count_freed(sum(files.size_of(layout.scratch(run.id)) for run in excess.scratch))
            self._count_freed(sum(files.size_of(layout.log_folder(run.id)) for run in excess.logs))
            return
        for run in excess.scratch:
            if freed := self._remove_scratch(run):
                self.trimmed.scratch.append(run)
                self._count_freed(freed)
            self._rest(0.005)
        for start in range(0, len(excess.logs), LOGS_AT_ONCE):
            self._remove_logs(excess.logs[start : start + LOGS_AT_ONCE])
            self._rest(0.005)

    def _remove_scratch(self, run: Run) -> int:
        """Returns the bytes freed."""
        folder = self._layout.scratch(run.id)

        def remove(runs: Sequence[Run]) -> int:
            return sum(files.remove(scratch.set_aside(folder)) for _ in runs)

        return self._note_and_remove([run], "scratch", remove) if scratch.has_files(folder) else remove([run])

    def _remove_logs(self, runs: Sequence[Run]) -> None:
        paths = {run.id: files.log_files(self._layout, run.id) for run in runs}

        def remove(runs: Sequence[Run]) -> int:
            self.trimmed.logs.extend(runs)
            return sum(files.remove_logs(self._layout, run.id, paths[run.id]) for run in runs)

        self._count_freed(self._note_and_remove(runs, "logs", remove))

    def _note_and_remove(
        self, runs: Sequence[Run], kind: removed_files.Kind, remove: Callable[[Sequence[Run]], int]
    ) -> int:
        with suppress(DiskFullError):
            return remove(removed_files.release(self._store, runs, kind))
        # With no room for the note, the files have to go first.
        freed = remove([run for run in runs if removed_files.is_unchanged(self._store, run.id, run.ended)])
        removed_files.release(self._store, runs, kind)
        return freed

    def _oldest_beyond(self, size: float) -> Iterator[Group]:
        """Records go only while they alone take too much room.

        The share of each is a guess, so the size is read again whenever a batch has been removed.
        """
        excess, removed = self._records_size() - size, self.runs
        for group in self._selection.oldest_first() if excess > 0 else ():
            if removed != self.runs:
                excess, removed = self._records_size() - size, self.runs
            if excess <= 0:
                return
            if group[0].id not in self.chosen:
                excess -= sum(map(self._share_of_database, group))
                yield group

    def _remove(self, groups: Iterable[Group]) -> None:
        batch: list[Group] = []
        rows = 0
        for group in groups:
            batch.append(group)
            rows += sum(5 + run.tasks for run in group)  # A run is in several indexes.
            if rows >= ROWS_AT_ONCE:
                self._remove_batch(batch)
                batch, rows = [], 0
        if batch:
            self._remove_batch(batch)

    def _remove_batch(self, groups: Sequence[Group]) -> None:
        began = time.monotonic()
        if self._dry_run:
            runs = list(chain(*groups))
            self.chosen.update(run.id for run in runs)
            self._pretended_records += sum(map(self._share_of_database, runs))
        else:
            runs = self._remove_records(groups)
        self._rest(0 if self._dry_run else time.monotonic() - began)  # The lock is not fair, so give others a turn.
        self._discard_files(runs)
        self.runs += len(runs)
        self.tasks += sum(run.tasks for run in runs)

    def _remove_records(self, groups: Sequence[Group]) -> list[PastRun]:
        store = self._store
        with suppress(DiskFullError):
            return delete.remove_runs(store, chain(*groups))
        # With no room for the transaction, the files have to go first.
        self._discard_files([run for run in chain(*groups) if removed_files.is_unchanged(store, run.id, run.ended)])
        gone = []
        for group in groups:
            with suppress(DiskFullError):
                store.database.empty_log()
            gone += delete.remove_runs(store, group)
        return gone

    def _discard_files(self, runs: Sequence[PastRun]) -> None:
        if self._dry_run:  # What it would have trimmed is counted already.
            counted = {run.id for run in chain(*self.trimmed)}
            runs = [run for run in runs if run.id not in counted]
            self._pretended_logs.update(run.id for run in runs)
        self._count_freed(sum(self._remove_files(run.id) for run in runs))

    def _count_freed(self, freed: int) -> None:
        self._usage = self._usage._replace(settled=max(0, self._usage.settled - freed))
        self.freed += freed

    def _remove_files(self, run_id: int) -> int:
        return (files.size_of_run if self._dry_run else files.remove_run)(self._layout, run_id)

    def _remove_leftovers(self) -> None:
        if self._dry_run:
            return
        layout, store = self._layout, self._store
        for _ in delete.remove_unused_definitions(store):
            self._rest(0.005)
        delete.remove_stale_orders(store)
        if self._is_surveyed:
            delete.remove_stale_findings(store, self._now - FINDINGS_KEPT)
        liveness(layout, store).forget_departed(LEFT_BEHIND_AFTER)

    def _give_back(self) -> None:
        database, has_more = self._store.database, True
        while has_more:
            if is_tight := disk.room(self._layout.root).is_nearly_full:
                database.empty_log()
            has_more = database.shrink(PAGES_AT_ONCE // 8 if is_tight else PAGES_AT_ONCE)
            self._rest(0.005 if has_more else 0)
