"""Choose old records a page at a time, and delete them in short transactions."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from runner.store.cluster import logs
from runner.store.reader import MAX_ID, Reader
from runner.store.retention import pruned_slots
from runner.store.retention.files import is_unchanged
from runner.store.retention.protected import LAST_RUNS, ProtectedRuns, in_use

PAGE = 200
_PAST_RUNS = """
    SELECT id, job, slot, ended, (SELECT count(*) FROM tasks WHERE run = runs.id),
        (SELECT count(*) FROM runs same WHERE same.job = runs.job AND same.slot = runs.slot)
    FROM runs WHERE ended IS NOT NULL"""


class PastRun(NamedTuple):
    id: int
    job: str
    slot: float | None
    ended: float
    tasks: int
    runs_in_slot: int  # with this one and unfinished ones; 0 without a slot


Group = list[PastRun]  # the runs of one slot, which are deleted together; or one run without a slot


def distrusted_until(store: Reader) -> float:
    return float(store.database.rows("SELECT distrusted_until FROM counters")[0][0])


def count_rows(store: Reader) -> int:
    """Of runs and their tasks."""
    return int(store.database.rows("SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM tasks)")[0][0])


def stored_log_sizes(store: Reader) -> dict[int, int]:
    """By run, the bytes of the logs that PostgreSQL holds."""
    return dict(store.database.rows("SELECT run, sum(length(data)) FROM log_pieces GROUP BY run"))


def _newest_beyond(store: Reader, job: str, count: int) -> int:
    """The id of the job's newest run that is not among its last `count`, or 0."""
    sql = "SELECT id FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    rows = store.database.rows(sql, [job, min(count, MAX_ID)])
    return int(rows[0][0]) if rows else 0


def remove_runs(store: Reader, runs: Iterable[PastRun]) -> list[PastRun]:
    """Returns those that it removed. A slot stays whole if any of its runs has changed or become needed since."""
    database = store.database
    with database.writing():
        needed = in_use(store)
        gone: list[PastRun] = []
        by_slot: defaultdict[tuple[str, float], list[PastRun]] = defaultdict(list)
        for run in (run for run in runs if run.id not in needed):
            if run.slot is not None:
                by_slot[run.job, run.slot].append(run)
            elif is_unchanged(store, run.id, run.ended):
                gone.append(run)
        slots = []
        for key, chosen in by_slot.items():
            present = store.runs_of_slot(*key)
            if {(run.id, run.ended) for run in present} == {(run.id, run.ended) for run in chosen}:
                gone += chosen
                slots.append(present)
        pruned_slots.remember(store, slots)
        for table in ("tasks", "earlier_attempts", "orders", "removed_files"):
            database.many(f"DELETE FROM {table} WHERE run = ?", [[run.id] for run in gone])
        database.many("DELETE FROM runs WHERE id = ?", [[run.id] for run in gone])
        if database.is_postgres and gone:
            logs.remove(database, [run.id for run in gone])
    return gone


def remove_unused_definitions(store: Reader) -> Iterator[None]:
    """Yields after each transaction."""
    database = store.database
    unused = """
        NOT EXISTS (SELECT 1 FROM runs WHERE definition = digest)
        AND digest NOT IN (SELECT definition FROM last_good)"""
    while digests := database.rows(f"SELECT digest FROM definitions WHERE {unused} LIMIT 20"):
        with database.writing():
            marks = ", ".join("?" * len(digests))
            database.rows(f"DELETE FROM definitions WHERE digest IN ({marks}) AND {unused}", [d for (d,) in digests])
        yield


def remove_stale_orders(store: Reader) -> None:
    database = store.database
    stale = "FROM orders WHERE expires < ? OR expires IS NULL AND run NOT IN (SELECT id FROM runs WHERE ended IS NULL)"
    if database.rows(f"SELECT 1 {stale} LIMIT 1", [now := database.now()]):
        with database.writing():
            database.rows(f"DELETE {stale}", [now])


def remove_stale_findings(store: Reader, before: float) -> None:
    """Old answers to checks that no stored definition has."""
    database = store.database
    terms = {term for (term,) in database.rows("SELECT DISTINCT term FROM findings WHERE since < ?", [before])}
    digest = ""
    while terms and (
        rows := database.rows("SELECT digest, body FROM definitions WHERE digest > ? ORDER BY digest LIMIT 1", [digest])
    ):
        digest, body = rows[0]
        terms = {term for term in terms if json.dumps(term)[1:-1] not in body}
    if terms:
        with database.writing():
            database.many("DELETE FROM findings WHERE term = ? AND since < ?", [[term, before] for term in terms])


def past_runs(store: Reader, clauses: str = "", values: Sequence[object] = ()) -> Iterator[PastRun]:
    """The ended runs, oldest first."""
    after = 0
    while rows := store.database.rows(f"{_PAST_RUNS} AND id > ? {clauses} ORDER BY id LIMIT {PAGE}", [after, *values]):
        yield from map(PastRun._make, rows)
        after = rows[-1][0]


class Selection:
    """Only reads the store. `on_step` is called for each run that is examined, and may raise to end the search."""

    def __init__(
        self,
        store: Reader,
        now: float,
        *,
        age: float | None,
        runs: int | None,
        is_deleted: Callable[[str], bool] = lambda job: False,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._max_runs, self._on_step = store, runs, on_step
        self._cutoff = -inf if age is None else now - age
        self._is_deleted = cache(is_deleted)
        self._kept = ProtectedRuns(store)

    def past_limits(self) -> Iterator[Group]:
        """Job by job, the runs that are too many or too old."""
        job = ""
        while job := self._store.database.rows("SELECT min(job) FROM runs WHERE job > ?", [job])[0][0]:
            yield from self._past_limits_of(job)

    def oldest_first(self) -> Iterator[Group]:
        """All that may be deleted."""
        return self._groups(past_runs(self._store), lambda run: True)

    def _past_limits_of(self, job: str) -> Iterator[Group]:
        store, cutoff = self._store, self._cutoff
        last_extra = 0 if self._max_runs is None else _newest_beyond(store, job, self._max_runs)
        last = last_extra
        if cutoff > -inf:
            last = max(last, _newest_beyond(store, job, LAST_RUNS))
            sql = "SELECT 1 FROM runs WHERE job = ? AND id > ? AND ended < ? LIMIT 1"
            if store.database.rows(sql, [job, last, cutoff]) and self._is_deleted(job):
                last = MAX_ID
        if last:
            too_many_or_too_old = "AND job = ? AND id <= ? AND (id <= ? OR ended < ?)"
            runs = past_runs(store, too_many_or_too_old, [job, last, last_extra, max(cutoff, 0.0)])
            yield from self._groups(runs, lambda run: run.id <= last_extra or run.ended < cutoff)

    def _groups(self, runs: Iterator[PastRun], is_due: Callable[[PastRun], bool]) -> Iterator[Group]:
        """A slot's group is yielded when its newest run is reached."""
        for run in runs:
            self._on_step()
            group = [run]
            if run.runs_in_slot > 1:
                rows = self._store.database.rows(f"{_PAST_RUNS} AND job = ? AND slot = ?", [run.job, run.slot])
                group = sorted(map(PastRun._make, rows))
            is_whole = len(group) >= run.runs_in_slot and group[-1].id == run.id
            if is_whole and all(is_due(each) and not self._is_kept(each) for each in group):
                yield group

    def _is_kept(self, run: PastRun) -> bool:
        if run.ended < self._cutoff and self._is_deleted(run.job):
            return self._kept.includes_for_deleted_job(run.id, run.job)
        return self._kept.includes(run.id, run.job)
