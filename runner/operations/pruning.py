"""`prune`: apply retention now."""

import time
from contextlib import closing
from typing import TypedDict

from runner.operations.state_folder import check_owner
from runner.operations.workspace import Workspace
from runner.scheduler.retention import Limits, Round, clock_is_in_doubt
from runner.store import disk, run_files
from runner.store.opening import may_exist, open_database
from runner.store.reader import Reader


class PruneView(TypedDict):
    dry_run: bool
    runs: int
    tasks: int
    freed: int  # bytes, as are the next two
    size: int
    size_limit: int | None
    clock_in_doubt: bool  # so nothing was removed for its age


def prune(workspace: Workspace, *, dry_run: bool = False, force: bool = False) -> PruneView:
    layout, limits, now = workspace.layout, Limits.of(workspace.require_settings().retention), time.time()
    view = PruneView(dry_run=dry_run, runs=0, tasks=0, freed=0, size=0, size_limit=limits.size, clock_in_doubt=False)

    def apply(store: Reader, *, dry_run: bool) -> Round:
        view["clock_in_doubt"] = limits.age is not None and not force and clock_is_in_doubt(store, now)
        in_force = limits._replace(age=None) if view["clock_in_doubt"] else limits
        done = Round(layout, store, in_force, now, dry_run=dry_run, rest=_rest)
        done.apply(survey=True)
        view.update({"runs": done.runs, "tasks": done.tasks, "freed": done.freed, "size": done.size()})
        return done

    def rehearse() -> set[int]:
        with workspace.reading() as store:
            return apply(store, dry_run=True).chosen if store else set()

    check_owner(layout)
    if dry_run:
        rehearse()
    elif may_exist(layout):
        with disk.borrowing_reserve(layout):
            # With no reserve, not even the database can be opened for writing until some files have gone.
            first = rehearse() if disk.room(layout.root).is_full else ()
            freed = sum(run_files.remove_run(layout, run_id) for run_id in first)
            with closing(Reader(open_database(layout))) as store:
                apply(store, dry_run=False)
        view["freed"] += freed
    return view


def _rest(seconds: float) -> None:
    if seconds:
        time.sleep(seconds)
