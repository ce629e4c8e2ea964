"""One round of pruning. Records go before their files, so a crash leaves only files, which the next survey finds."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from runner.model.layout import Layout
from runner.scheduler.presence import presence
from runner.store import disk, removing, run_files
from runner.store.database import DiskFullError
from runner.store.keeping import Kept
from runner.store.reader import Reader
from runner.store.removing import PastRun
from runner.store.run_files import Usage
from runner.store.timekeeping import LEAP

DAY = 86400.0
# Going well below the limit makes the next survey of every file a long way off.
SIZE_AIMED_AT = 0.9
ROWS_AT_ONCE = 500
PAGES_AT_ONCE = 128
LEFT_BEHIND_AFTER = 3600.0
FINDINGS_KEPT = 7 * DAY


class Limits(NamedTuple):
    age: float | None = 90 * DAY
    runs: int | None = 10_000
    size: int | None = 5 * 2**30

    @classmethod
    def of(cls, retention: Mapping[str, Any]) -> "Limits":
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
    return now < removing.distrusted_until(store) or 0 < latest < now - LEAP


class Round:
    """`rest` is called between steps, and may raise to end the round."""

    def __init__(
        self,
        layout: Layout,
        store: Reader,
        limits: Limits,
        now: float,
        *,
        dry_run: bool = False,
        rest: Callable[[float], None],
    ) -> None:
        self._layout, self._store, self._limits, self._now = layout, store, limits, now
        self._dry_run, self._rest = dry_run, rest
        self._kept = Kept(store)
        self._usage = run_files.load_usage(layout)
        self._is_surveyed = False
        self.chosen: set[int] = set()  # in a dry run
        self._row_size = self._pretended_bytes = 0.0
        self.runs = self.tasks = self.freed = 0
        store.database.may_use_last_room = True

    def apply(self, *, survey: bool) -> None:
        database, limits = self._store.database, self._limits
        if survey or not 0 <= time.time() - self._usage.surveyed < DAY:
            self._survey()
        self._usage = run_files.bring_up_to_date(self._usage, self._layout, self._store)
        before = self._database_size()
        cutoff = None if limits.age is None else self._now - limits.age
        self._remove(removing.past_limits(self._store, limits.runs, cutoff))
        self._remove_leftovers()
        if self.is_too_big() and not self._is_surveyed:
            self._survey()  # Nothing is removed on the strength of an estimate.
        if limits.size is not None and self.is_too_big():
            self._remove(self._oldest_beyond(limits.size * SIZE_AIMED_AT))
            self._remove_leftovers()
        if not self._dry_run:
            with suppress(DiskFullError):  # The unused pages are reused anyway.
                self._give_back()
                if self.runs:
                    database.empty_log()
            run_files.save_usage(self._layout, self._usage)
        self.freed += max(0, before - self._database_size())

    def catch_up(self) -> None:
        """Measure the runs that are new since the last round."""
        usage = run_files.bring_up_to_date(self._usage, self._layout, self._store)
        if usage != self._usage:
            self._usage = usage
            run_files.save_usage(self._layout, usage)

    def size(self) -> int:
        return run_files.total(self._usage, self._layout) + self._database_size()

    def is_too_big(self) -> bool:
        return self._limits.size is not None and self.size() > self._limits.size

    def _database_size(self) -> int:
        return removing.stored_size(self._store) - int(self._pretended_bytes)

    def _share_of_database(self, run: PastRun) -> float:
        self._row_size = self._row_size or removing.stored_size(self._store) / max(1, removing.count_rows(self._store))
        return (1 + run.tasks) * self._row_size

    def _survey(self) -> None:
        """Measure every run's files, and remove those that belong to nothing."""
        layout, store = self._layout, self._store
        next_run, settled = store.counters().next_run, 0
        unfinished = {run.id for run in store.unfinished() if run.id < next_run}
        for run_id in run_files.runs_with_files(layout):
            self._rest(0)
            if run_id >= next_run or run_id in unfinished:
                continue
            run = store.run(run_id)
            if run is None:
                self.freed += self._remove_files(run_id)
            elif run.state == "success":  # Its owner removes its scratch folder, unless it dies first.
                settled += run_files.size_of(layout.log_folder(run_id))
                if not self._dry_run and (run.ended or 0) < self._now - LEFT_BEHIND_AFTER:
                    self.freed += run_files.remove(layout.scratch(run_id))
            else:
                settled += run_files.size_of_run(layout, run_id)
        self._usage, self._is_surveyed = Usage(settled, next_run, tuple(unfinished), time.time()), True

    def _oldest_beyond(self, size: float) -> Iterator[PastRun]:
        """The share of the database is a guess, so the size is read again whenever a batch has been removed."""
        excess, removed = self.size() - size, self.runs
        for run in filter(self._may_go, removing.oldest_first(self._store)):
            if removed != self.runs:
                excess, removed = self.size() - size, self.runs
            if excess <= 0:
                return
            excess -= run_files.size_of_run(self._layout, run.id) + self._share_of_database(run)
            yield run

    def _may_go(self, run: PastRun) -> bool:
        self._rest(0)
        return run.id not in self.chosen and not self._kept.holds(run.id, run.job)

    def _remove(self, runs: Iterable[PastRun]) -> None:
        batch: list[PastRun] = []
        rows = 0
        for run in filter(self._may_go, runs):
            batch.append(run)
            rows += 5 + run.tasks  # A run is in several indexes.
            if rows >= ROWS_AT_ONCE:
                self._remove_batch(batch)
                batch, rows = [], 0
        if batch:
            self._remove_batch(batch)

    def _remove_batch(self, runs: Sequence[PastRun]) -> None:
        began = time.monotonic()
        if self._dry_run:
            self.chosen.update(run.id for run in runs)
            self._pretended_bytes += sum(map(self._share_of_database, runs))
        else:
            runs = self._remove_records(runs)
        self._rest(0 if self._dry_run else time.monotonic() - began)  # The lock is not fair, so give others a turn.
        self._discard_files(runs)
        self.runs += len(runs)
        self.tasks += sum(run.tasks for run in runs)

    def _remove_records(self, runs: Sequence[PastRun]) -> list[PastRun]:
        with suppress(DiskFullError):
            return removing.remove_runs(self._store, runs)
        # With no room for the transaction, the files have to go first.
        self._discard_files([run for run in runs if (now := self._store.run(run.id)) and now.ended == run.ended])
        gone = []
        for run in runs:
            with suppress(DiskFullError):
                self._store.database.empty_log()
            gone += removing.remove_runs(self._store, [run])
        return gone

    def _discard_files(self, runs: Iterable[PastRun]) -> None:
        freed = sum(self._remove_files(run.id) for run in runs)
        self._usage = self._usage._replace(settled=max(0, self._usage.settled - freed))
        self.freed += freed

    def _remove_files(self, run_id: int) -> int:
        return (run_files.size_of_run if self._dry_run else run_files.remove_run)(self._layout, run_id)

    def _remove_leftovers(self) -> None:
        if self._dry_run:
            return
        layout, store = self._layout, self._store
        for _ in removing.remove_unused_definitions(store):
            self._rest(0.005)
        removing.remove_stale_orders(store)
        if self._is_surveyed:
            removing.remove_stale_findings(store, self._now - FINDINGS_KEPT)
        presence(layout, store).forget_departed(LEFT_BEHIND_AFTER)

    def _give_back(self) -> None:
        database, has_more = self._store.database, True
        while has_more:
            if is_tight := disk.room(self._layout.root).is_nearly_full:
                database.empty_log()
            has_more = database.shrink(PAGES_AT_ONCE // 8 if is_tight else PAGES_AT_ONCE)
            self._rest(0.005 if has_more else 0)
