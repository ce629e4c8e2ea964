"""Sums over the runs that have ended since a server was first asked, so that none is lost between two scrapes."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from runner.model.records import Run
from runner.operations.project.workspace import Workspace
from runner.operations.queries.live_project import is_running
from runner.operations.queries.remote_tasks import unclaimed
from runner.operations.queries.status import acting_scheduler
from runner.store import reports
from runner.store.reader import Reader
from runner.store.reports import JobFigures

_PAGE = 500


class Total(NamedTuple):
    runs: int = 0
    seconds: float = 0.0


class Totals(NamedTuple):
    """By job."""

    duration: dict[str, Total]
    lateness: dict[str, Total]


class RunCounter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals = Totals({}, {})
        self._unseen_from: int | None = None
        self._awaited: set[int] = set()

    def totals(self, store: Reader | None) -> Totals:
        with self._lock:
            next_run = store.counters().next_run if store else 1
            if store:
                runs = list(self._to_look_at(store, next_run))
                self._awaited = {run.id for run in (*runs, *store.unfinished()) if not run.ended and run.id < next_run}
                for run in runs:
                    self._count(run)
            self._unseen_from = next_run
            return Totals(*map(dict, self._totals))

    def _to_look_at(self, store: Reader, before: int) -> Iterator[Run]:
        yield from filter(None, map(store.run, self._awaited))
        first = self._unseen_from or before
        while before > first and (page := store.runs(None, min(_PAGE, before - first), before=before)):
            yield from (run for run in page if run.id >= first)
            before = page[-1].id

    def _count(self, run: Run) -> None:
        if run.started is None or run.ended is None:
            return
        _add(self._totals.duration, run.job, run.ended - (run.reopened or run.started))
        if run.slot is not None and run.reopened is None and run.cause in ("schedule", "catchup"):
            _add(self._totals.lateness, run.job, run.started - run.slot)


def _add(totals: dict[str, Total], job: str, seconds: float) -> None:
    total = totals.get(job, Total())
    totals[job] = Total(total.runs + 1, total.seconds + max(seconds, 0))


class Metrics(NamedTuple):
    scheduler_up: bool
    heartbeat: float | None
    broken_files: int
    runs_made: int
    runs: dict[str, int]  # by state, of those that are kept
    tasks: dict[str, int]  # by state, in unfinished runs
    longest_queued: float
    jobs: dict[str, JobFigures | None]  # None until a run of it has ended
    paused: list[str]
    totals: Totals


def _task_counts(store: Reader) -> dict[str, int]:
    counts, queued = Counter(reports.live_task_counts(store)), len(unclaimed(store))
    counts.update(running=-queued, waiting=queued)
    return counts


def figures(workspace: Workspace, counter: RunCounter) -> Metrics:
    now, catalog = time.time(), workspace.catalog
    jobs: dict[str, JobFigures | None] = {job.name: None for each in catalog.workflows.values() for job in each.jobs}
    names = {*jobs, *catalog.workflows}
    with workspace.reading() as store:
        info = acting_scheduler(workspace, store, now)
        about_scheduler = is_running(info, now), info.heartbeat if info else None, len(catalog.broken)
        if store is None:
            return Metrics(*about_scheduler, 0, {}, {}, 0.0, jobs, [], counter.totals(None))
        return Metrics(
            *about_scheduler,
            store.counters().next_run - 1,
            reports.run_counts(store),
            _task_counts(store),
            max((now - run.created for run in store.unfinished() if run.state == "queued"), default=0.0),
            jobs | {each.job: each for each in reports.job_figures(store) if each.job in names},
            [name for name in store.paused() if name in names],
            counter.totals(store),
        )
