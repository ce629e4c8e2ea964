"""Questions to the store. Each is answered from an index, so none slows down as history grows."""

from collections.abc import Sequence
from functools import lru_cache

from runner.model import codec
from runner.model.cursors import JobState
from runner.model.definitions import Workflow
from runner.model.records import EarlierAttempt, Run, TaskRun
from runner.store.sqlite import Database
from runner.store.tables import ATTEMPTS, JOBS, RUNS, TASKS

LARGEST_ID = 2**63 - 1


class Reader:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.definition = lru_cache(maxsize=256)(self._read_definition)

    def close(self) -> None:
        self.database.close()

    def counters(self) -> tuple[int, int]:
        """The revision, and the id of the next run."""
        revision, next_run = self.database.rows("SELECT revision, next_run FROM counters")[0]
        return revision, next_run

    def job_states(self) -> dict[str, JobState]:
        return {state.name: state for state in JOBS.records(self.database.rows(JOBS.select))}

    def run(self, run_id: int) -> Run | None:
        return _first(self._runs("WHERE id = ?", run_id)) if run_id <= LARGEST_ID else None

    def runs(self, name: str | None, limit: int) -> list[Run]:
        """The newest runs of a workflow, of a job (`workflow/task`) or of all."""
        limit = min(limit, LARGEST_ID)
        if name is None:
            return self._runs("ORDER BY id DESC LIMIT ?", limit)
        return self._runs(f"WHERE {_name_column(name)} = ? ORDER BY id DESC LIMIT ?", name, limit)

    def last_started(self, name: str, *, job_only: bool = False) -> Run | None:
        column = "job" if job_only else _name_column(name)
        return _first(self._runs(f"WHERE {column} = ? AND started IS NOT NULL ORDER BY id DESC LIMIT 1", name))

    def unfinished(self, but_of: str = "") -> list[Run]:
        return self._runs("WHERE ended IS NULL AND coalesce(owner, '-') <> ? ORDER BY id", but_of)

    def tasks(self, run_id: int) -> list[TaskRun]:
        return TASKS.records(self.database.rows(f"{TASKS.select} WHERE run = ? ORDER BY number", [run_id]))

    def earlier_attempts(self, run_id: int) -> list[EarlierAttempt]:
        return ATTEMPTS.records(self.database.rows(f"{ATTEMPTS.select} WHERE run = ? ORDER BY attempt", [run_id]))

    def supervisors(self, run_id: int) -> list[str]:
        """Those that have a run's running attempts."""
        sql = "SELECT DISTINCT supervisor FROM tasks WHERE run = ? AND state = 'running' AND supervisor IS NOT NULL"
        return [name for (name,) in self.database.rows(sql, [run_id])]

    def cancellations(self, owner: str) -> list[tuple[int, str]]:
        sql = "SELECT run, c.reason FROM cancellations c JOIN runs ON runs.id = c.run WHERE owner = ?"
        return self.database.rows(sql, [owner])

    def recent_durations(self, job: str, runs: int) -> list[tuple[str, float]]:
        """How long each task took where it succeeded, in the job's last few runs."""
        sql = """
            SELECT name, ended - started FROM tasks WHERE state = 'success' AND run IN (
                SELECT id FROM runs WHERE job = ? AND started IS NOT NULL ORDER BY id DESC LIMIT ?
            )"""
        return self.database.rows(sql, [job, runs])

    def _runs(self, clauses: str, *values: object) -> list[Run]:
        return RUNS.records(self.database.rows(f"{RUNS.select} {clauses}", values))

    def _read_definition(self, digest: str) -> Workflow:
        return codec.decode(self.database.rows("SELECT body FROM definitions WHERE digest = ?", [digest])[0][0])


def _name_column(name: str) -> str:
    return "job" if "/" in name else "workflow"


def _first(runs: Sequence[Run]) -> Run | None:
    return runs[0] if runs else None
