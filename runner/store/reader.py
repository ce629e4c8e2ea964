"""Queries on the store. Each uses an index, so none slows down as history grows."""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from runner.conditions.facts import ProbeResult
from runner.model import codec
from runner.model.definitions import Workflow
from runner.model.job_state import JobState
from runner.model.records import EarlierAttempt, Run, Summary, TaskRun
from runner.store.backends.base import Database
from runner.store.project_paths import in_local_checkout
from runner.store.tables import ATTEMPTS, JOBS, RUNS, SUMMARIES, TASKS, Record, Table

MAX_ID = 2**63 - 1


class Counters(NamedTuple):
    revision: int
    next_run: int
    serial: int


class Reader:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.definition = lru_cache(maxsize=256)(self._read_definition)

    def close(self) -> None:
        self.database.close()

    def counters(self) -> Counters:
        return Counters(*self.database.rows("SELECT revision, next_run, serial FROM counters")[0])

    def latest_time(self) -> float:
        return float(self.database.rows("SELECT clock FROM counters")[0][0])

    def job_state(self, name: str) -> JobState | None:
        return _first(self.records(JOBS, "WHERE name = ?", [name]))

    def summary(self, key: str) -> Summary | None:
        return _first(self.records(SUMMARIES, "WHERE key = ?", [key]))

    def summaries_since(self, serial: int) -> list[Summary]:
        return self.records(SUMMARIES, "WHERE serial > ?", [serial])

    def findings(self, carrier: str) -> dict[str, tuple[float, ProbeResult]]:
        """By check: since when it has given this answer."""
        rows = self.database.rows("SELECT term, since, finding FROM findings WHERE carrier = ?", [carrier])
        unseal = self.database.secrets.unseal
        answers = ((unseal(term, is_json=False), since, json.loads(finding)) for term, since, finding in rows)
        return {term: (since, ProbeResult(answer["holds"], answer["error"])) for term, since, answer in answers}

    def run_at(self, job: str, slot: float) -> Run | None:
        return _first(self._runs("WHERE job = ? AND slot <= ? ORDER BY slot DESC, id DESC LIMIT 1", job, slot))

    def task(self, run_id: int, name: str) -> TaskRun | None:
        return _first(self.records(TASKS, "WHERE run = ? AND name = ?", [run_id, name]))

    def last_success(self, job: str, task: str, before: float) -> float | None:
        sql = """
            SELECT slot FROM runs JOIN tasks ON tasks.run = runs.id AND tasks.name = ?
            WHERE job = ? AND slot < ? AND runs.started IS NOT NULL AND tasks.state = 'success'
            ORDER BY slot DESC LIMIT 1"""
        return _first([slot for (slot,) in self.database.rows(sql, [task, job, before])])

    def former_names(self, name: str) -> list[str]:
        return [old for (old,) in self.database.rows("SELECT name FROM former_names WHERE renamed_to = ?", [name])]

    def last_good(self) -> dict[str, str]:
        """By path within the project, the digest of each file's last version that had no errors."""
        return dict(self.database.rows("SELECT file, definition FROM last_good"))

    def job_states(self) -> dict[str, JobState]:
        return {state.name: state for state in self.records(JOBS)}

    def run(self, run_id: int) -> Run | None:
        return _first(self._runs("WHERE id = ?", run_id)) if run_id <= MAX_ID else None

    def runs(self, name: str | None, limit: int, state: str | None = None, before: int | None = None) -> list[Run]:
        """Newest first, of a workflow, of a job (`workflow/task`) or of all. `before` is a run's id."""
        where = {_name_column(name or ""): name, "state": state or None}
        wanted = {column: value for column, value in where.items() if value is not None}
        clauses = "".join(f" AND {column} = ?" for column in wanted)
        if state not in (None, "success") and not name:
            clauses += " AND state <> 'success'"  # which lets it use the partial index
        values = [min(before or MAX_ID, MAX_ID), *wanted.values(), min(limit, MAX_ID)]
        return self._runs(f"WHERE id < ?{clauses} ORDER BY id DESC LIMIT ?", *values)

    def runs_of_job(self, job: str, limit: int) -> list[Run]:
        return self._runs("WHERE job = ? ORDER BY id DESC LIMIT ?", job, limit)

    def last_started(self, name: str, *, job_only: bool = False) -> Run | None:
        column = "job" if job_only else _name_column(name)
        return _first(self._runs(f"WHERE {column} = ? AND started IS NOT NULL ORDER BY id DESC LIMIT 1", name))

    def started_before(self, job: str, run_id: int) -> Run | None:
        clauses = "WHERE job = ? AND id < ? AND started IS NOT NULL ORDER BY id DESC LIMIT 1"
        return _first(self._runs(clauses, job, run_id))

    def unfinished(self, but_of: str = "") -> list[Run]:
        return self._runs("WHERE ended IS NULL AND coalesce(owner, '-') <> ? ORDER BY id", but_of)

    def tasks(self, run_id: int) -> list[TaskRun]:
        return self.records(TASKS, "WHERE run = ? ORDER BY number", [run_id])

    def earlier_attempts(self, run_id: int) -> list[EarlierAttempt]:
        return self.records(ATTEMPTS, "WHERE run = ? ORDER BY attempt", [run_id])

    def supervisors(self, run_id: int) -> list[str]:
        """Those that have a run's running attempts."""
        sql = "SELECT DISTINCT supervisor FROM tasks WHERE run = ? AND state = 'running' AND supervisor IS NOT NULL"
        return [name for (name,) in self.database.rows(sql, [run_id])]

    def pool_holders(self) -> list[tuple[int, str]]:
        """The run and the pool of each running attempt that counts towards one."""
        return self.database.rows("SELECT run, pool FROM tasks WHERE pool IS NOT NULL AND state = 'running'")

    def count_running(self, runs: Collection[int], but_of: str) -> int:
        """The running attempts of these runs, other than those of one supervisor."""
        sql = "SELECT count(*) FROM tasks WHERE run = ? AND state = 'running' AND supervisor <> ?"
        return sum(self.database.rows(sql, [run, but_of])[0][0] for run in runs)

    def find_request_key(self, key: str) -> tuple[int, str] | None:
        """The run that has this idempotency key, and the digest of its request."""
        return _first(self.database.rows("SELECT id, request_digest FROM runs WHERE request_key = ?", [key]))

    def paused(self) -> list[str]:
        return [name for (name,) in self.database.rows("SELECT name FROM jobs WHERE paused")]

    def runs_of_slot(self, job: str, slot: float) -> list[Run]:
        return self._runs("WHERE job = ? AND slot = ?", job, slot)

    def blocked_by(self, run_id: int) -> list[Run]:
        """The finished runs with a task that this one blocked."""
        clauses = "WHERE ended IS NOT NULL AND id IN (SELECT run FROM tasks WHERE blocked_by = ?) ORDER BY id"
        return self._runs(clauses, run_id)

    def succeeded_after(self, job: str, slot: float) -> bool:
        clauses = "WHERE job = ? AND slot > ? AND started IS NOT NULL AND state = 'success'"
        return bool(self._runs(f"""{clauses} AND ("only" IS NULL OR cause <> 'hand') LIMIT 1""", job, slot))

    def recent_durations(self, job: str, runs: int) -> list[tuple[str, float]]:
        """How long each task took where it succeeded, in the job's last few runs."""
        sql = """
            SELECT name, ended - started FROM tasks WHERE state = 'success' AND run IN (
                SELECT id FROM runs WHERE job = ? AND started IS NOT NULL ORDER BY id DESC LIMIT ?
            )"""
        return self.database.rows(sql, [job, runs])

    def records(self, table: Table[Record], clauses: str = "", values: Sequence[object] = ()) -> list[Record]:
        rows = self.database.rows(f"{table.select} {clauses}", values)
        return table.records(rows, self.database.secrets, self._file_of_run)

    def _file_of_run(self, run_id: int) -> str:
        return self.definition(self.database.rows("SELECT definition FROM runs WHERE id = ?", [run_id])[0][0]).file

    def _runs(self, clauses: str, *values: object) -> list[Run]:
        return self.records(RUNS, clauses, values)

    def _read_definition(self, digest: str) -> Workflow:
        body = self.database.rows("SELECT body FROM definitions WHERE digest = ?", [digest])[0][0]
        sealed = in_local_checkout(codec.decode(body), self.database.project)
        whole = self.database.secrets.unseal(body, lambda: sealed.file)
        return sealed if whole == body else codec.decode(whole)._replace(file=sealed.file)


def _name_column(name: str) -> str:
    return "job" if "/" in name else "workflow"


def _first(records: Sequence[Record]) -> Record | None:
    return records[0] if records else None
