"""`migrate`: move a state from SQLite to PostgreSQL. The source keeps its history, but makes no more runs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from shutil import copytree
from typing import TypedDict

from runner.execution.locks import try_lock
from runner.model.errors import FlowrunError
from runner.model.state_paths import Layout
from runner.model.text import listed
from runner.operations.project.claim import check_project, marking_as_migrated, refuse_second_migration
from runner.operations.project.state_files import read_record
from runner.operations.project.state_folder import check_owner
from runner.operations.project.workspace import Workspace
from runner.scheduler.liveness.lookup import liveness, scheduler_alive
from runner.store.backends.sqlite import SqliteDatabase
from runner.store.connect import open_postgres, open_reader
from runner.store.reader import Reader


class MigrationView(TypedDict):
    source: str
    target: str
    jobs: int
    runs: int
    tasks: int
    logs: int
    notices: int  # that are still to be sent


def move_state(workspace: Workspace) -> MigrationView:
    layout, old = workspace.layout, Layout(workspace.state_dir)
    if not layout.database_url:
        raise FlowrunError("$FLOWRUN_DATABASE is not set", "set it to the URL of the PostgreSQL database to move into")
    check_owner(old)
    if workspace.is_project():
        check_project(workspace)
    with _locked_source(old) as source, closing(open_postgres(layout)) as target, ExitStack() as mark, target.writing():
        from runner.store import sqlite_to_postgres

        if sqlite_to_postgres.has_data(target) or scheduler_alive(layout, Reader(target)):
            raise FlowrunError(
                f"the database {target.name} is in use already", "move into an empty one, before anything else uses it"
            )
        refuse_second_migration(old)
        with source.reading():
            revision = Reader(source).counters().revision
            if runs := sqlite_to_postgres.runs_with_attempts_out(source):
                raise FlowrunError(
                    f"tasks were left running in run {listed([str(run) for run in runs])}",
                    "without $FLOWRUN_DATABASE, start `flowrun up` to record how they end, and stop it again",
                )
            record = read_record(old.root)
            own = [workspace.root] if workspace.is_project() else []
            roots = [*own, *record.paths, *record.sharing, *record.gone]
            counts = sqlite_to_postgres.copy_records(source, target, roots)
            logs = sqlite_to_postgres.copy_logs(source, old, target)
        # Just before the commit, so that no crash leaves both states usable, and a long copy can be killed safely.
        mark.enter_context(marking_as_migrated(old, target.name))
        if _has_owners(old) or Reader(source).counters().revision != revision:
            raise _in_use(old)
    _copy_scratch_folders(old, layout)
    return MigrationView(
        source=old.root,
        target=target.name,
        jobs=counts["jobs"],
        runs=counts["runs"],
        tasks=counts["tasks"],
        logs=logs,
        notices=counts["outbox"],
    )


@contextmanager
def _locked_source(layout: Layout) -> Iterator[SqliteDatabase]:
    """It holds the scheduler's lock, so that none starts meanwhile."""
    if not os.path.exists(layout.database):
        raise FlowrunError(f"there is no SQLite state in {layout.root}", "name its folder with --state")
    if (lock := try_lock(layout.scheduler_lock)) is None:
        raise _in_use(layout)
    try:
        if _has_owners(layout):
            raise _in_use(layout)
        if reader := open_reader(layout):  # which upgrades an older format, and refuses a newer one
            reader.close()
        with closing(SqliteDatabase(layout.database, writable=False)) as source:
            yield source
    finally:
        os.close(lock)


def _has_owners(layout: Layout) -> bool:
    return os.path.isdir(layout.owners) and bool(liveness(layout, None).living(os.listdir(layout.owners)))


def _copy_scratch_folders(old: Layout, new: Layout) -> None:
    """Later tasks, and those of a retry, may need what earlier ones left."""
    try:
        if os.path.isdir(old.scratches):
            copytree(old.scratches, new.scratches, symlinks=True, dirs_exist_ok=True)
    except OSError as error:
        raise FlowrunError(
            f"the state has been migrated, but not every scratch folder could be copied: {error}",
            f"copy what unfinished and failed runs need from {old.scratches} to {new.scratches}",
        ) from error


def _in_use(layout: Layout) -> FlowrunError:
    return FlowrunError(f"flowrun is still using the state in {layout.root}", "stop `up`, `tick` and any `run` first")
