"""The numbers behind the metrics, all from the store."""

import time
from collections import Counter
from typing import NamedTuple

from runner.operations.dashboard.following import is_at_work
from runner.operations.dashboard.tally import Tally, Totals
from runner.operations.overview import acting_scheduler
from runner.operations.remote_tasks import unclaimed
from runner.operations.workspace import Workspace
from runner.store import reports
from runner.store.reader import Reader
from runner.store.reports import JobFigures


class Figures(NamedTuple):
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


def figures(workspace: Workspace, tally: Tally) -> Figures:
    now, catalog = time.time(), workspace.catalog
    jobs: dict[str, JobFigures | None] = {job.name: None for each in catalog.workflows.values() for job in each.jobs}
    names = {*jobs, *catalog.workflows}
    with workspace.reading() as store:
        info = acting_scheduler(workspace, store, now)
        about_scheduler = is_at_work(info, now), info.heartbeat if info else None, len(catalog.broken)
        if store is None:
            return Figures(*about_scheduler, 0, {}, {}, 0.0, jobs, [], tally.totals(None))
        return Figures(
            *about_scheduler,
            store.counters().next_run - 1,
            reports.run_counts(store),
            _task_counts(store),
            max((now - run.created for run in store.unfinished() if run.state == "queued"), default=0.0),
            jobs | {each.job: each for each in reports.job_figures(store) if each.job in names},
            [name for name in store.paused() if name in names],
            tally.totals(store),
        )
