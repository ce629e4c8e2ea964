"""Copy a SQLite state into PostgreSQL. Call these inside the target's `writing()` and the source's `reading()`."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from runner.model import codec
from runner.model.state_paths import Layout
from runner.store.backends.base import Database
from runner.store.backends.sqlite import SqliteDatabase
from runner.store.cluster import logs
from runner.store.project_paths import is_inside, marked

if TYPE_CHECKING:
    from runner.store.backends.postgres import PostgresDatabase

# All but `counters` and those that say which processes are alive.
TABLES = (
    "definitions",
    "last_good",
    "jobs",
    "runs",
    "tasks",
    "earlier_attempts",
    "summaries",
    "former_names",
    "findings",
    "orders",
    "removed_files",
    "pruned_slots",
    "outbox",
)
_LOG_NAME = re.compile(r"([0-9]+)\.([0-9]+)\.log")


def has_data(database: Database) -> bool:
    return any(database.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in TABLES)


def runs_with_attempts_out(source: Database) -> list[int]:
    sql = """
        SELECT DISTINCT run FROM tasks
        WHERE run IN (SELECT id FROM runs WHERE ended IS NULL) AND state = 'running' AND supervisor IS NOT NULL"""
    return [run for (run,) in source.rows(sql)]


def copy_records(source: SqliteDatabase, target: "PostgresDatabase", roots: Sequence[str]) -> dict[str, int]:
    """The rows of each table. `roots` are the folders in which the project is or has been."""
    counts = dict.fromkeys(TABLES, 0)
    for table in TABLES:
        columns = ", ".join(f'"{name}"' for (name,) in source.rows("SELECT name FROM pragma_table_info(?)", [table]))
        counts[table] = target.load(f"{table} ({columns})", source.stream(f"SELECT {columns} FROM {table}"))
    # Any machine may now continue a run, or retry it. A digest is only a key, and so it stays.
    for digest, body in source.stream("SELECT digest, body FROM definitions"):
        workflow = codec.decode(body)
        root = next((root for root in roots if is_inside(workflow.file, root)), "")
        portable = codec.encode(marked(workflow, root))
        target.many("UPDATE definitions SET body = ? WHERE digest = ?", [(portable, digest)])
    # The row itself is the write lock, so it stays.
    sql = "UPDATE counters SET revision = revision + 1 + ?, next_run = ?, serial = ?, clock = ?, distrusted_until = ?"
    target.many(sql, source.rows("SELECT revision, next_run, serial, clock, distrusted_until FROM counters"))
    return counts


def copy_logs(source: SqliteDatabase, layout: Layout, target: "PostgresDatabase") -> int:
    count = 0
    for (run,) in source.stream("SELECT id FROM runs"):
        for number, attempt in _logs_of(layout, run):
            with logs.open_file(layout.log(run, number, attempt)) as file:
                while data := file.read(logs.PIECE):
                    logs.write(target, (run, number, attempt), file.tell() - len(data), data)
            count += 1
        if run % 1000 == 0:
            target.now()  # The server ends a transaction that stays idle.
    return count


def _logs_of(layout: Layout, run: int) -> Iterator[tuple[int, int]]:
    with suppress(FileNotFoundError):
        for name in os.listdir(layout.log_folder(run)):
            if found := _LOG_NAME.fullmatch(name):
                yield int(found[1]), int(found[2])
