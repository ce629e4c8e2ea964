"""The queries of the web page and the metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.model.states import RunState, TaskState
from runner.store.reader import Reader

# Where a run lies on a time axis. `runs_by_time` indexes the first of these.
_START = "coalesce(reopened, started, slot, created)"
_END = "CASE WHEN started IS NULL THEN coalesce(last_slot, slot, ended) ELSE ended END"
_REACHING_IN = 5  # how many runs from before a window are looked at, as they may last into it


class Stretch(NamedTuple):
    start: float
    end: float
    state: RunState
    slots: int
    run: int  # the latest
    reason: str  # of any of them


class JobFigures(NamedTuple):
    job: str
    succeeded: float | None
    failed: float | None
    state: RunState  # this and the rest are about the run that ended last
    seconds: float | None
    lateness: float | None


def ended_stretches(store: Reader, job: str, start: float, end: float, bucket: float) -> list[Stretch]:
    """A job's finished runs in a window, folded by state and by the bucket in which they began."""
    within = f"""
        SELECT min({_START}), max({_END}), state, CAST(sum(slots) AS BIGINT), max(id), max(reason) FROM runs
        WHERE job = ? AND {_START} >= ? AND {_START} <= ? AND ended IS NOT NULL
        GROUP BY state, CAST({_START} / ? AS BIGINT)"""
    earlier = f"""
        SELECT {_START}, {_END}, state, slots, id, reason FROM runs
        WHERE job = ? AND {_START} < ? AND ended IS NOT NULL ORDER BY {_START} DESC LIMIT {_REACHING_IN}"""
    rows = store.database.rows(earlier, [job, start]) + store.database.rows(within, [job, start, end, bucket])
    return [stretch for stretch in map(Stretch._make, rows) if max(stretch.start, stretch.end) >= start]


def task_cells(store: Reader, run: int, names: Sequence[str]) -> list[tuple[str, TaskState, float | None]]:
    """The state of each of these tasks in a run, and how long it took."""
    sql = f"SELECT name, state, ended - started FROM tasks WHERE run = ? AND name IN ({', '.join('?' * len(names))})"
    return store.database.rows(sql, [run, *names]) if names else []


def run_counts(store: Reader) -> dict[str, int]:
    counts = dict(store.database.rows("SELECT state, count(*) FROM runs WHERE state <> 'success' GROUP BY state"))
    return counts | {"success": store.database.rows("SELECT count(*) FROM runs")[0][0] - sum(counts.values())}


def live_task_counts(store: Reader) -> dict[str, int]:
    """By state, over the unfinished runs."""
    sql = "SELECT state, count(*) FROM tasks WHERE run IN (SELECT id FROM runs WHERE ended IS NULL) GROUP BY state"
    return dict(store.database.rows(sql))


def job_figures(store: Reader) -> list[JobFigures]:
    sql = """
        SELECT substr(key, 1, length(key) - 1), succeeded, failed, state, runs.ended - coalesce(reopened, runs.started),
            CASE WHEN cause IN ('schedule', 'catchup') THEN runs.started - runs.slot END
        FROM summaries JOIN runs ON runs.id = ended_run WHERE key LIKE ?"""
    return list(map(JobFigures._make, store.database.rows(sql, ["%/"])))
