"""Keep what the engine changed. Call these inside `database.writing()`."""

import json
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from runner.model import codec
from runner.model.definitions import Workflow, is_made_in_code
from runner.model.records import Changes, Run, TaskRun
from runner.store import orders, outbox
from runner.store.backends.base import Database
from runner.store.project_paths import marked
from runner.store.reader import Reader
from runner.store.retention import files
from runner.store.tables import ATTEMPTS, JOBS, RUNS, SUMMARIES, TASKS


class Store(Reader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._digests: dict[str, tuple[Workflow, str]] = {}  # by name, of the definition seen last
        self._last_encoded: tuple[Workflow, str] | None = None

    def save(self, changes: Changes, next_run: int, serial: int) -> None:
        database, redactor = self.database, self.database.secrets.redactor()
        runs: list[Run] = []
        tasks: list[TaskRun] = []
        for record in changes.records:
            if isinstance(record, TaskRun):
                tasks.append(record)
            else:
                runs.append(record)
                if workflow := changes.definitions.get(record.id):
                    if not record.definition:  # Those that the engine makes come with theirs.
                        record.definition = self.digest(workflow)
                    self.keep_definition(workflow, record.definition)
        if runs:
            database.many(RUNS.upsert, RUNS.rows(runs, redactor))
        for table, column in (("tasks", "name"), ("earlier_attempts", "task")) if changes.dropped else ():
            database.many(f"DELETE FROM {table} WHERE run = ? AND {column} = ?", changes.dropped)
        if tasks:
            database.many(TASKS.upsert, TASKS.rows(tasks, redactor))
        if changes.attempts:
            database.many(ATTEMPTS.upsert, ATTEMPTS.rows(changes.attempts, redactor))
        if changes.jobs:
            database.many(JOBS.upsert, JOBS.rows(changes.jobs.values(), redactor))
        if changes.summaries:
            database.many(SUMMARIES.upsert, SUMMARIES.rows(changes.summaries.values(), redactor))
        for (carrier, term), (since, finding) in changes.findings.items():
            sql = """
                INSERT INTO findings (carrier, term, since, finding) VALUES (?, ?, ?, ?)
                ON CONFLICT (carrier, term) DO UPDATE SET since = excluded.since, finding = excluded.finding"""
            answer = json.dumps(redactor.hide({"holds": finding.holds, "error": finding.error}))
            database.many(sql, [[carrier, redactor.seal(term, is_from_file=True), since, answer]])
        if changes.lost_scratch:
            files.record_removal(database, changes.lost_scratch, "scratch")
        for order in changes.orders:
            orders.add(database, order)
        if changes.notifications:
            outbox.add(database, changes.notifications)
        sql = """
            UPDATE counters SET revision = revision + 1, next_run = ?, serial = ?,
                clock = CASE WHEN clock < ? THEN ? ELSE clock END"""
        database.many(sql, [[next_run, serial, changes.at, changes.at]])

    def keep_request_key(self, run: int, key: str, digest: str) -> None:
        """An idempotency key lasts as long as its run. Call inside the transaction that makes the run."""
        self.database.rows("UPDATE runs SET request_key = ?, request_digest = ? WHERE id = ?", [key, digest, run])

    def disown(self, runs: Iterable[int]) -> None:
        """Leave these runs for the scheduler to adopt."""
        self.database.many("UPDATE runs SET owner = NULL WHERE id = ?", [[run] for run in runs])
        self.database.many("UPDATE counters SET revision = revision + 1", [[]])

    def keep_last_good(self, workflows: Mapping[str, Workflow]) -> None:
        """Replace the versions to use while files are broken, in a transaction of its own, if they have changed."""
        database, stored = self.database, self.last_good()
        if stored == {file: self.digest(workflow) for file, workflow in workflows.items()}:
            return
        with database.writing():
            database.many("DELETE FROM last_good WHERE file = ?", [[file] for file in stored.keys() - workflows.keys()])
            sql = """
                INSERT INTO last_good (file, definition) VALUES (?, ?)
                ON CONFLICT (file) DO UPDATE SET definition = excluded.definition"""
            changed = [(file, flow) for file, flow in workflows.items() if stored.get(file) != self.digest(flow)]
            database.many(sql, [(file, self.keep_definition(workflow)) for file, workflow in changed])

    def digest(self, workflow: Workflow) -> str:
        known = self._digests.get(workflow.name)
        if not known or known[0] is not workflow:
            digest = blake2b(self._encode(workflow).encode(), digest_size=16).hexdigest()
            known = self._digests[workflow.name] = workflow, digest
        return known[1]

    def keep_definition(self, workflow: Workflow, digest: str = "") -> str:
        """It is looked for each time, since a failed commit or pruning may have taken it away."""
        digest = digest or self.digest(workflow)
        if not self.database.rows("SELECT 1 FROM definitions WHERE digest = ?", [digest]):
            self.database.rows("INSERT INTO definitions (digest, body) VALUES (?, ?)", [digest, self._encode(workflow)])
        return digest

    def _encode(self, workflow: Workflow) -> str:
        if self._last_encoded and self._last_encoded[0] is workflow:
            return self._last_encoded[1]
        portable, redactor = marked(workflow, self.database.project), self.database.secrets.redactor()
        if redactor.may_be_in(body := codec.encode(portable)):
            # One that was made in code has no file from which its secrets could be read again.
            body = codec.encode(redactor.seal(portable, is_from_file=not is_made_in_code(workflow.file)))
        self._last_encoded = workflow, body
        return body
