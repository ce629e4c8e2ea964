"""Notes of the scratch folders and logs that were removed from runs whose records remain."""

from collections.abc import Iterable, Sequence
from typing import Literal

from runner.model.records import Run
from runner.store.backends.base import Database
from runner.store.cluster import logs
from runner.store.reader import Reader

Kind = Literal["scratch", "logs"]


def note(database: Database, runs: Iterable[Run], kind: Kind) -> None:
    """Call inside `database.writing()`."""
    sql = """
        INSERT INTO removed_files (run, kind, reopened) VALUES (?, ?, ?)
        ON CONFLICT (run, kind) DO UPDATE SET reopened = excluded.reopened"""
    database.many(sql, [(run.id, kind, run.reopened) for run in runs])


def release(store: Reader, runs: Sequence[Run], kind: Kind) -> list[Run]:
    """Note the removal for these ended runs, unless retried since. Returns those whose files may now be removed."""
    database = store.database
    with database.writing():
        unchanged = [run for run in runs if is_unchanged(store, run.id, run.ended)]
        note(database, unchanged, kind)
        if kind == "logs" and database.is_postgres:
            logs.remove(database, [run.id for run in unchanged])
    return unchanged


def is_unchanged(store: Reader, run_id: int, ended: float | None) -> bool:
    return bool(store.database.rows("SELECT 1 FROM runs WHERE id = ? AND ended = ?", [run_id, ended]))


def were_removed(store: Reader, run: Run, kind: Kind) -> Literal["all", "before_retry"] | None:
    rows = store.database.rows("SELECT reopened FROM removed_files WHERE run = ? AND kind = ?", [run.id, kind])
    if not rows:
        return None
    return "all" if rows[0][0] == run.reopened else "before_retry"
