"""Attempts that go to workers, and the workers themselves. Only for PostgreSQL.

An attempt's row is authoritative. Its Procrastinate job only offers it to a worker, so a lost job can be replaced and a
doubled one is harmless. Each change is one statement, which needs no lock but the row's and is safe to repeat.
Whatever changes several rows does so in the order of their ids, so that no two can deadlock.
"""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from importlib.util import find_spec
from typing import NamedTuple

from runner.model.launch import Ended, NeverBegan
from runner.store.backends.base import USE_OWN_SCHEMA, Database, MissingExtraError, StoreError

CHANNEL = "flowrun_attempts"  # notified whenever an attempt has printed or ended
JOB_NAME = "flowrun.attempt"
HEARD_WITHIN = 1 / 3  # of its timeout, or a worker counts as unresponsive
# Procrastinate's own fetch would also take the jobs of an application that has come to share its tables.
FETCH_JOB = f"""
    UPDATE procrastinate_jobs SET status = 'doing', worker_id = %(worker)s WHERE id = (
        SELECT id FROM procrastinate_jobs
        WHERE status = 'todo' AND task_name = '{JOB_NAME}'
            AND (%(queues)s::varchar[] IS NULL OR queue_name = ANY(%(queues)s::varchar[]))
        ORDER BY priority DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED
    ) RETURNING *"""

_NOW = "date_part('epoch', clock_timestamp())"
_NOTIFY = f"NOTIFY {CHANNEL}"
_NEVER_BEGAN = "null"
_MAX_PRIORITY = 2**31 - 1


def _defer(queue: str, priority: str, attempt: str) -> str:
    """Procrastinate's own function, called from our statement so that it costs no round trip."""
    job = f"ROW({queue}, '{JOB_NAME}', {priority}, NULL, NULL, jsonb_build_object('attempt', {attempt}), NULL)"
    return f"(procrastinate_defer_jobs_v1(ARRAY[{job}]::procrastinate_job_to_defer_v1[]))[1]"


class Assignment(NamedTuple):
    id: str
    run: int
    task: str
    queue: str
    priority: int


class WorkerRow(NamedTuple):
    name: str
    host: str
    pid: int
    queues: Sequence[str]  # empty for every queue
    jobs: int
    timeout: float  # without a heartbeat for this long, it is declared lost; the column is `patience`
    draining: bool = False
    since: float = 0.0
    heartbeat: float = 0.0
    error: str | None = None  # why it cannot fetch from its queues

    @property
    def label(self) -> str:
        return f"{self.host}:{self.pid}"

    def is_heard(self, now: float) -> bool:
        return now - self.heartbeat < self.timeout * HEARD_WITHIN

    def serves(self, queue: str, now: float) -> bool:
        is_fetching = self.is_heard(now) and not self.draining and self.error is None
        return is_fetching and (not self.queues or queue in self.queues)


class RemoteAttempt(NamedTuple):
    """Of an attempt that has no outcome yet."""

    id: str
    queue: str
    worker: str | None
    is_offered: bool  # a job for it is waiting to be fetched


def assign(database: Database, assignments: Iterable[Assignment]) -> None:
    sql = f"""
        INSERT INTO remote_attempts (id, run, task, queue, priority, job)
        VALUES (?, ?, ?, ?, ?, {_defer("?", "?", "?::text")})"""
    bounded = (a._replace(priority=max(-_MAX_PRIORITY, min(a.priority, _MAX_PRIORITY))) for a in assignments)
    database.many(sql, [(*each, each.queue, each.priority, each.id) for each in bounded])


def offer_again(database: Database, attempts: Collection[str]) -> None:
    sql = f"""
        UPDATE remote_attempts SET job = {_defer("queue", "priority", "id")}
        WHERE id = ? AND worker IS NULL AND outcome IS NULL"""
    database.many(sql, [(attempt,) for attempt in sorted(attempts)])


def order_stop(database: Database, attempt: str, why: str, now: float) -> None:
    """One that no worker has claimed is over at once."""
    unclaimed = _encode(Ended(attempt, now, stopped=why)) if why == "satisfied" else _NEVER_BEGAN
    sql = f"""
        UPDATE remote_attempts SET stop = coalesce(stop, ?), outcome = CASE WHEN worker IS NULL THEN ? END
        WHERE id = ? AND outcome IS NULL; {_NOTIFY}"""
    database.many(sql, [(why, unclaimed, attempt)])


def forget(database: Database, attempts: Collection[str]) -> None:
    sql = """
        WITH gone AS (DELETE FROM remote_attempts WHERE id = ANY(?) RETURNING job, worker)
        SELECT procrastinate_cancel_job_v1(job, false, true) FROM gone WHERE worker IS NULL"""
    database.many(sql, [(list(attempts),)])


def known(database: Database, attempts: Collection[str]) -> set[str]:
    return {found for (found,) in database.rows("SELECT id FROM remote_attempts WHERE id = ANY(?)", [list(attempts)])}


def news(database: Database, attempts: Collection[str]) -> list[tuple[str, int, Ended | NeverBegan | None]]:
    """Those that have printed or ended: how much, and how."""
    sql = "SELECT id, printed, outcome, output FROM remote_attempts WHERE id = ANY(?) AND (printed > 0 OR outcome > '')"
    rows = database.rows(sql, [list(attempts)])
    return [(attempt, printed, _decode(attempt, outcome, output)) for attempt, printed, outcome, output in rows]


def unfinished(database: Database, attempts: Collection[str]) -> list[RemoteAttempt]:
    sql = """
        SELECT id, queue, worker, EXISTS (SELECT 1 FROM procrastinate_jobs j WHERE j.id = job AND j.status = 'todo')
        FROM remote_attempts WHERE id = ANY(?) AND outcome IS NULL"""
    return [RemoteAttempt(*row) for row in database.rows(sql, [list(attempts)])]


def load(database: Database) -> list[tuple[str, str | None, int]]:
    """How many unfinished attempts each queue has with each worker, or with none."""
    sql = "SELECT queue, worker, count(*) FROM remote_attempts WHERE outcome IS NULL GROUP BY 1, 2 ORDER BY 1"
    return database.rows(sql)


def unclaimed(database: Database) -> list[tuple[int, str]]:
    """The run and the task of each attempt that waits for a worker."""
    return database.rows("SELECT run, task FROM remote_attempts WHERE worker IS NULL AND outcome IS NULL")


def declare_lost(database: Database, worker: WorkerRow, now: float) -> None:
    """Unless it has been heard from since."""
    error = f"lost: its worker ({worker.label}) stopped responding, so its outcome is unknown"
    sql = f"""
        UPDATE remote_attempts SET outcome = ? WHERE id IN (
            SELECT id FROM remote_attempts WHERE worker = ? AND outcome IS NULL
                AND NOT EXISTS (SELECT 1 FROM workers WHERE name = worker AND heartbeat <> ?)
            ORDER BY id FOR UPDATE
        ); {_NOTIFY}"""
    database.many(sql, [(_encode(Ended("", now, error=error)), worker.name, worker.heartbeat)])


def claim(database: Database, worker: str, attempts: Collection[str]) -> list[Assignment]:
    """It also gives those that this worker has claimed before, in case the answer was lost."""
    sql = """
        UPDATE remote_attempts SET worker = ? WHERE id IN (
            SELECT id FROM remote_attempts WHERE id = ANY(?) AND outcome IS NULL AND coalesce(worker, ?) = ?
            ORDER BY id FOR UPDATE
        ) RETURNING id, run, task, queue, priority"""
    return [Assignment(*row) for row in database.rows(sql, [worker, list(attempts), worker, worker])]


def stop_orders(database: Database, worker: str, attempts: Collection[str]) -> dict[str, str | None]:
    """For each of these that is still the worker's, any reason to stop it."""
    sql = "SELECT id, stop FROM remote_attempts WHERE id = ANY(?) AND worker = ? AND outcome IS NULL"
    return dict(database.rows(sql, [list(attempts), worker]))


def deliver(database: Database, worker: str, printed: Collection[str], exits: Sequence[Ended | NeverBegan]) -> None:
    """Tell which logs have grown and which attempts have ended. An outcome that comes too late is dropped."""
    sql = f"""
        UPDATE remote_attempts SET printed = printed + ?, outcome = ?, output = ?
        WHERE id = ? AND worker = ? AND outcome IS NULL; {_NOTIFY}"""
    ended = {end.attempt: (_encode(end), end.output if isinstance(end, Ended) else None) for end in exits}
    rows = [(int(each in printed), *ended.get(each, (None, None)), each, worker) for each in {*printed, *ended}]
    database.many(sql, sorted(rows, key=lambda row: row[3]))


def secret_outputs(database: Database, run: int) -> list[object]:
    rows = database.rows("SELECT secret FROM tasks WHERE run = ? AND secret IS NOT NULL", [run])
    return [json.loads(secret) for (secret,) in rows]


def beat(database: Database, worker: WorkerRow) -> None:
    sql = f"""
        INSERT INTO workers (name, host, pid, queues, jobs, patience, draining, since, heartbeat, error)
        VALUES (?, ?, ?, ?, ?, ?, ?, {_NOW}, {_NOW}, ?)
        ON CONFLICT (name) DO UPDATE
        SET draining = excluded.draining, heartbeat = excluded.heartbeat, error = excluded.error"""
    name, host, pid, queues, jobs, timeout, draining, *_ = worker
    database.rows(sql, [name, host, pid, json.dumps(queues), jobs, timeout, draining, worker.error])


def workers(database: Database) -> list[WorkerRow]:
    sql = (
        "SELECT name, host, pid, queues, jobs, patience, draining, since, heartbeat, error FROM workers ORDER BY since"
    )
    return [WorkerRow(*row)._replace(queues=json.loads(row[3])) for row in database.rows(sql)]


def remove_workers(database: Database, leaving: str = "") -> None:
    """One that is leaving, and those that are dead. A row stays while an attempt needs it to be declared lost."""
    sql = f"""
        DELETE FROM workers WHERE (name = ? OR heartbeat < {_NOW} - 10 * patience)
            AND NOT EXISTS (SELECT 1 FROM remote_attempts WHERE worker = name AND outcome IS NULL)"""
    database.rows(sql, [leaving])


def remove_abandoned_jobs(database: Database) -> None:
    """Those of workers that Procrastinate has forgotten."""
    sql = "DELETE FROM procrastinate_jobs WHERE task_name = ? AND status = 'doing' AND worker_id IS NULL"
    database.rows(sql, [JOB_NAME])


def _encode(end: Ended | NeverBegan) -> str:
    if isinstance(end, NeverBegan):
        return _NEVER_BEGAN
    return json.dumps([end.at, end.code, end.stopped, end.error, end.retry_after])


def _decode(attempt: str, outcome: str | None, output: bytes | None) -> Ended | NeverBegan | None:
    if outcome is None:
        return None
    if outcome == _NEVER_BEGAN:
        return NeverBegan(attempt)
    at, code, stopped, error, *retry_after = json.loads(outcome)  # which format 2 did not store
    return Ended(attempt, at, code, stopped, error, output, b"", *retry_after)


def prepare_queues(database: Database) -> None:
    """Make Procrastinate's tables, or update them. Its SQL is read as files, since importing it is slow."""
    spec = find_spec("procrastinate")
    if spec is None or spec.origin is None:
        raise MissingExtraError
    folder = os.path.join(os.path.dirname(spec.origin), "sql")
    names = sorted(name for name in os.listdir(f"{folder}/migrations") if name.endswith(".sql"))
    if not _missing_migrations(database, names):
        return
    with database.migrating():
        missing = _missing_migrations(database, names)  # again, because another process may have come first
        if missing == names and database.has_table("procrastinate_jobs"):
            raise StoreError(
                f"flowrun's tables in the database {database.name} share a schema with another program's Procrastinate",
                USE_OWN_SCHEMA,
            )
        for script in ["schema.sql"] if missing == names else [f"migrations/{name}" for name in missing]:
            with open(os.path.join(folder, script), encoding="utf-8") as file:
                database.rows(file.read())
        database.many("INSERT INTO queue_migrations (name) VALUES (?)", [(name,) for name in missing])


def _missing_migrations(database: Database, names: list[str]) -> list[str]:
    applied = {name for (name,) in database.rows("SELECT name FROM queue_migrations")}
    return [name for name in names if name not in applied]
