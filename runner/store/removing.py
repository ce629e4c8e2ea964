"""Find old records a page at a time, and remove them in short transactions."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.store import shipped_logs
from runner.store.keeping import LAST_RUNS, in_use
from runner.store.reader import LARGEST_ID, Reader

PAGE = 200
_PAST_RUNS = """
    SELECT id, job, ended, (SELECT count(*) FROM tasks WHERE run = runs.id) FROM runs WHERE ended IS NOT NULL"""


class PastRun(NamedTuple):
    id: int
    job: str
    ended: float
    tasks: int


def distrusted_until(store: Reader) -> float:
    return float(store.database.rows("SELECT distrusted_until FROM counters")[0][0])


def count_rows(store: Reader) -> int:
    """Of runs and their tasks."""
    return int(store.database.rows("SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM tasks)")[0][0])


def stored_size(store: Reader) -> int:
    """In bytes, with the logs that a shared database holds."""
    if not store.database.is_shared:
        return store.database.size()
    return store.database.size() + shipped_logs.size(store.database)


def oldest_first(store: Reader) -> Iterator[PastRun]:
    return _pages(store, "", [])


def past_limits(store: Reader, most_runs: int | None, ended_before: float | None) -> Iterator[PastRun]:
    """Job by job, the runs that are too many or too old."""
    job = ""
    while job := store.database.rows("SELECT min(job) FROM runs WHERE job > ?", [job])[0][0]:
        last_extra = 0 if most_runs is None else _newest_beyond(store, job, most_runs)
        if last_extra:
            yield from _pages(store, "AND job = ? AND id <= ?", [job, last_extra])
        if ended_before is not None and (newest := _newest_beyond(store, job, LAST_RUNS)):
            clauses = "AND job = ? AND id > ? AND id <= ? AND ended < ?"
            yield from _pages(store, clauses, [job, last_extra, newest, ended_before])


def remove_runs(store: Reader, runs: Sequence[PastRun]) -> list[PastRun]:
    """Returns those that it removed: one that has been retried or become needed since it was found stays."""
    database, unchanged = store.database, "SELECT 1 FROM runs WHERE id = ? AND ended = ?"
    with database.writing():
        needed = in_use(store)
        gone = [run for run in runs if run.id not in needed and database.rows(unchanged, [run.id, run.ended])]
        for table in ("tasks", "earlier_attempts", "orders", "removed_files"):
            database.many(f"DELETE FROM {table} WHERE run = ?", [[run.id] for run in gone])
        database.many("DELETE FROM runs WHERE id = ?", [[run.id] for run in gone])
        if database.is_shared and gone:
            shipped_logs.remove(database, [run.id for run in gone])
    return gone


def remove_unused_definitions(store: Reader) -> Iterator[None]:
    """Yields after each transaction."""
    database = store.database
    unused = """
        NOT EXISTS (SELECT 1 FROM runs WHERE definition = digest)
        AND digest NOT IN (SELECT definition FROM last_good)"""
    while digests := database.rows(f"SELECT digest FROM definitions WHERE {unused} LIMIT 20"):
        with database.writing():
            places = ", ".join("?" * len(digests))
            database.rows(f"DELETE FROM definitions WHERE digest IN ({places}) AND {unused}", [d for (d,) in digests])
        yield


def remove_stale_orders(store: Reader) -> None:
    stale = "FROM orders WHERE run NOT IN (SELECT id FROM runs WHERE ended IS NULL)"
    if store.database.rows(f"SELECT 1 {stale} LIMIT 1"):
        with store.database.writing():
            store.database.rows(f"DELETE {stale}")


def remove_stale_findings(store: Reader, before: float) -> None:
    """Old answers to terms that no stored definition has."""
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


def _newest_beyond(store: Reader, job: str, count: int) -> int:
    sql = "SELECT id FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    rows = store.database.rows(sql, [job, min(count, LARGEST_ID)])
    return int(rows[0][0]) if rows else 0


def _pages(store: Reader, clauses: str, values: Sequence[object]) -> Iterator[PastRun]:
    after = 0
    while rows := store.database.rows(f"{_PAST_RUNS} AND id > ? {clauses} ORDER BY id LIMIT {PAGE}", [after, *values]):
        yield from map(PastRun._make, rows)
        after = rows[-1][0]
