"""`migrate`: move a state from SQLite to PostgreSQL. The source is only read."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from shutil import copytree
from typing import TypedDict

from runner.execution.locks import try_lock
from runner.model.errors import FlowrunError
from runner.model.layout import Layout
from runner.model.words import listed
from runner.operations.state_folder import check_owner
from runner.operations.workspace import Workspace
from runner.scheduler.presence import presence, scheduler_alive
from runner.store.migrating import pending
from runner.store.opening import open_shared
from runner.store.reader import Reader
from runner.store.sqlite import SqliteDatabase


class MoveView(TypedDict):
    source: str
    target: str
    jobs: int
    runs: int
    tasks: int
    logs: int
    notices: int  # that are still to be sent


def move_state(workspace: Workspace) -> MoveView:
    layout, old = workspace.layout, Layout(workspace.state_dir)
    if not layout.database_url:
        raise FlowrunError("$FLOWRUN_DATABASE is not set", "set it to the URL of the PostgreSQL database to move into")
    check_owner(old)
    with _at_rest(old) as source, closing(open_shared(layout)) as target, target.writing():
        from runner.store import moving

        if moving.has_data(target) or scheduler_alive(layout, Reader(target)):
            raise FlowrunError(
                f"the database {target.name} is in use already", "move into an empty one, before anything else uses it"
            )
        with source.reading():
            revision = Reader(source).counters().revision
            if runs := moving.runs_with_attempts_out(source):
                raise FlowrunError(
                    f"tasks were left running in run {listed([str(run) for run in runs])}",
                    "without $FLOWRUN_DATABASE, start `flowrun up` to record how they end, and stop it again",
                )
            counts, logs = moving.copy_records(source, target), moving.copy_logs(source, old, target)
        if Reader(source).counters().revision != revision:
            raise _in_use(old)
        unfinished = Reader(target).unfinished()
    for run in unfinished:  # Their later tasks may need what the earlier ones left.
        if os.path.isdir(old.scratch(run.id)):
            copytree(old.scratch(run.id), layout.scratch(run.id), symlinks=True, dirs_exist_ok=True)
    return MoveView(
        source=old.root,
        target=target.name,
        jobs=counts["jobs"],
        runs=counts["runs"],
        tasks=counts["tasks"],
        logs=logs,
        notices=counts["outbox"],
    )


@contextmanager
def _at_rest(layout: Layout) -> Iterator[SqliteDatabase]:
    """It holds the scheduler's lock, so that none starts meanwhile."""
    if not os.path.exists(layout.database):
        raise FlowrunError(f"there is no SQLite state in {layout.root}", "name its folder with --state")
    if (lock := try_lock(layout.scheduler_lock)) is None:
        raise _in_use(layout)
    try:
        if os.path.isdir(layout.owners) and presence(layout, None).living(os.listdir(layout.owners)):
            raise _in_use(layout)
        with closing(SqliteDatabase(layout.database, writable=False)) as source:
            pending(source)  # which refuses a newer format
            yield source
    finally:
        os.close(lock)


def _in_use(layout: Layout) -> FlowrunError:
    return FlowrunError(f"flowrun is at work on the state in {layout.root}", "stop `up`, `tick` and any `run` first")
