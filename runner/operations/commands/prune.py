"""`prune`: apply retention now."""

import time
from contextlib import closing
from typing import TypedDict

from runner.operations.project.claim import check_project
from runner.operations.project.last_good import in_force
from runner.operations.project.redaction import redacted
from runner.operations.project.state_folder import check_owner
from runner.operations.project.workspace import Workspace
from runner.scheduler.retention.prune import DeletedJobs, PruneRun, RetentionLimits, clock_is_in_doubt
from runner.scheduler.retention.removal import Excess
from runner.store.backends import disk
from runner.store.connect import may_exist, open_database
from runner.store.reader import Reader
from runner.store.retention import files


class PruneView(TypedDict):
    dry_run: bool
    runs: int
    tasks: int
    scratch_folders: int  # this and the next count runs that lost those for `size`, and kept their records
    logs: int
    freed: int  # bytes, as are the next two
    size: int
    size_limit: int | None
    clock_in_doubt: bool  # so nothing was removed for its age


@redacted
def prune(workspace: Workspace, *, dry_run: bool = False, force: bool = False) -> PruneView:
    layout, limits, now = workspace.layout, RetentionLimits.of(workspace.require_settings().retention), time.time()
    view = PruneView(
        dry_run=dry_run,
        runs=0,
        tasks=0,
        scratch_folders=0,
        logs=0,
        freed=0,
        size=0,
        size_limit=limits.size,
        clock_in_doubt=False,
    )

    def apply(store: Reader, *, dry_run: bool) -> PruneRun:
        view["clock_in_doubt"] = limits.age is not None and not force and clock_is_in_doubt(store, now)
        applied = limits._replace(age=None) if view["clock_in_doubt"] else limits
        # By today's files, since no scheduler need have seen them.
        broken = set(workspace.catalog.broken.values())
        deleted = DeletedJobs(store, lambda: in_force(workspace, store)[0].values(), broken)
        done = PruneRun(layout, store, applied, now, dry_run=dry_run, rest=_rest, is_deleted=deleted.includes)
        done.apply(survey=True)
        view.update({"runs": done.runs, "tasks": done.tasks, "freed": done.freed, "size": done.size()})
        view.update({"scratch_folders": len(done.trimmed.scratch), "logs": len(done.trimmed.logs)})
        return done

    def simulate() -> tuple[set[int], Excess]:
        with workspace.reading() as store:
            done = store and apply(store, dry_run=True)
            return (done.chosen, done.trimmed) if done else (set(), Excess([], []))

    check_owner(layout)
    if dry_run:
        simulate()
    elif may_exist(layout):
        if not layout.database_url:
            check_project(workspace)
        with disk.borrowing_reserve(layout):
            # With no reserve, not even the database can be opened for writing until some files have gone.
            runs, trimmed = simulate() if disk.space(layout.root).is_full else (set(), Excess([], []))
            folders = [layout.scratch(run.id) for run in trimmed.scratch]
            folders += [layout.log_folder(run.id) for run in trimmed.logs]
            freed = sum(files.remove_run(layout, run_id) for run_id in runs) + sum(map(files.remove, folders))
            with closing(Reader(open_database(layout))) as store:
                if any(trimmed):
                    files.release_for_removal(store, trimmed.scratch, "scratch")
                    files.release_for_removal(store, trimmed.logs, "logs")
                apply(store, dry_run=False)
        view["freed"] += freed
        view["scratch_folders"] += len(trimmed.scratch)
        view["logs"] += len(trimmed.logs)
    return view


def _rest(seconds: float) -> None:
    if seconds:
        time.sleep(seconds)
