"""Keep what the engine changed. Call these inside `database.writing()`."""

import json
from hashlib import blake2b

from runner.model import codec
from runner.model.definitions import Workflow
from runner.model.records import Changes, Run, TaskRun
from runner.store import orders, outbox
from runner.store.reader import Reader
from runner.store.sqlite import Database
from runner.store.tables import ATTEMPTS, JOBS, RUNS, SUMMARIES, TASKS


class Store(Reader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._stored: dict[str, tuple[Workflow, str]] = {}  # by name: the definition stored last, and its digest

    def save(self, changes: Changes, next_run: int, serial: int) -> None:
        database = self.database
        runs: list[Run] = []
        tasks: list[TaskRun] = []
        for record in changes.records:
            if isinstance(record, TaskRun):
                tasks.append(record)
            else:
                runs.append(record)
                if workflow := changes.definitions.get(record.id):
                    record.definition = self._store_definition(workflow)
        if runs:
            database.many(RUNS.upsert, RUNS.rows(runs))
        for table, column in (("tasks", "name"), ("earlier_attempts", "task")) if changes.dropped else ():
            database.many(f"DELETE FROM {table} WHERE run = ? AND {column} = ?", changes.dropped)
        if tasks:
            database.many(TASKS.upsert, TASKS.rows(tasks))
        if changes.attempts:
            database.many(ATTEMPTS.upsert, changes.attempts)
        if changes.jobs:
            database.many(JOBS.upsert, JOBS.rows(changes.jobs.values()))
        if changes.summaries:
            database.many(SUMMARIES.upsert, SUMMARIES.rows(changes.summaries.values()))
        for place, (since, finding) in changes.findings.items():
            sql = """
                INSERT INTO findings (carrier, term, since, finding) VALUES (?, ?, ?, ?)
                ON CONFLICT (carrier, term) DO UPDATE SET since = excluded.since, finding = excluded.finding"""
            database.rows(sql, [*place, since, json.dumps(finding._asdict())])
        if changes.orders:
            orders.leave(database, changes.orders)
        if changes.notices:
            outbox.add(database, changes.notices)
        database.rows("UPDATE counters SET revision = revision + 1, next_run = ?, serial = ?", [next_run, serial])

    def _store_definition(self, workflow: Workflow) -> str:
        known = self._stored.get(workflow.name)
        if known and known[0] is workflow:
            return known[1]
        body = codec.encode(workflow)
        digest = blake2b(body.encode(), digest_size=16).hexdigest()
        sql = "INSERT INTO definitions (digest, body) VALUES (?, ?) ON CONFLICT (digest) DO NOTHING"
        self.database.rows(sql, [digest, body])
        self._stored[workflow.name] = workflow, digest
        return digest
