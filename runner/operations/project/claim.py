"""Refuse a SQLite state that is another project's, or that has been migrated.

Two projects in one state would take each other's slots and prune each other's history.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from runner.loading import load_settings
from runner.loading.discovery import SETTINGS_FILE, is_marked_as_project, same_file
from runner.model.errors import Argument, FlowrunError, InvalidProjectError, Text
from runner.model.state_paths import Layout
from runner.operations.project import last_good_settings
from runner.operations.project.state_files import (
    ProjectRecord,
    folder_identity,
    read_json,
    read_record,
    update_record,
    write_json,
)
from runner.operations.project.state_folder import is_default_state, writing_in
from runner.operations.project.workspace import Workspace
from runner.scheduler.liveness.lookup import liveness, scheduler_alive
from runner.store.connect import open_database
from runner.store.project_paths import is_inside
from runner.store.rename import relocate_runs
from runner.store.writer import Store


class OtherProjectError(FlowrunError):
    def __init__(self, workspace: Workspace, owner: str) -> None:
        super().__init__(
            f"the state in {workspace.state_dir} belongs to the project in {owner}, not to {workspace.root}",
            Text(
                "give each project its own state with ",
                Argument("state"),
                " or $FLOWRUN_STATE; if both folders are one project, "
                f"such as two releases, put the same `project: NAME` in the {SETTINGS_FILE} of both",
            ),
        )


def check_project(workspace: Workspace) -> None:
    """Raises if the state is another project's. It writes nothing."""
    _with_project(workspace, read_record(workspace.state_dir))


def refuse_if_not_ours(workspace: Workspace) -> None:
    """For commands that also work from a folder that is no project."""
    refuse_if_migrated(workspace.layout)
    if workspace.is_project() and not workspace.layout.database_url:
        check_project(workspace)


def claim_state(workspace: Workspace) -> None:
    """Record that the state is this project's, or raise if it is another's."""
    layout = workspace.layout
    # With PostgreSQL the record only serves to find a default state again.
    with writing_in(layout), suppress(*([OtherProjectError, InvalidProjectError] if layout.database_url else [])):
        record = update_record(layout.root, partial(_with_project, workspace))
        is_whole_project = workspace.root in (*record.paths, *record.sharing)
        if record.gone and is_whole_project and not layout.database_url and _relocate(workspace, record.gone):
            update_record(layout.root, lambda now: now._replace(gone=[p for p in now.gone if p not in record.gone]))


def _with_project(workspace: Workspace, record: ProjectRecord) -> ProjectRecord:
    root, state = workspace.root, os.path.realpath(workspace.state_dir)
    if record.state and os.path.isdir(record.state) and not same_file(record.state, state):
        record = ProjectRecord([], [], [])  # a copy, such as one made with the project folder that holds it
    missing = [path for path in (*record.paths, *record.sharing) if path != root and not os.path.isdir(path)]
    gone = [path for path in dict.fromkeys([*record.gone, *missing]) if path != root]
    paths, sharing = ([path for path in each if path not in missing] for each in (record.paths, record.sharing))
    if not paths:
        paths, sharing = sharing[-1:], sharing[:-1]
    identity = record.identity
    if not paths or root in paths or any(same_file(path, root) for path in paths):
        if record.state is None:  # Several projects may be listed. A link may have led to this one before it moved.
            paths = [path for path in paths if same_file(path, root) or os.path.realpath(path) != path]
        paths = _including(paths, root)
        identity = folder_identity(root) if is_default_state(workspace.state_dir) else None
    elif any(_is_part_of(root, path) for path in paths):
        pass
    elif any(_is_part_of(path, root) for path in paths):
        paths = _including(paths, root)
    elif _has_same_name(workspace, paths):
        sharing = _including(sharing, root)
    else:
        raise OtherProjectError(workspace, paths[-1])
    return ProjectRecord(paths, sharing, gone, identity, state)


def _including(paths: list[str], path: str) -> list[str]:
    return paths if path in paths else [*paths, path]


def _is_part_of(inner: str, outer: str) -> bool:
    """Where nothing marks a project's top, a command that is given a subfolder takes that for the project."""
    return not is_marked_as_project(inner) and is_inside(os.path.realpath(inner), os.path.realpath(outer))


def _has_same_name(workspace: Workspace, folders: list[str]) -> bool:
    if not (names := {_name_in(folder, workspace.state_dir) for folder in folders} - {None}):
        return False
    # If broken settings hide the name, `workspace.settings` raises their errors.
    return workspace.catalog.settings.project in names or workspace.settings.project in names


def _name_in(folder: str, state: str) -> str | None:
    if not last_good_settings.is_blank(folder):
        with suppress(InvalidProjectError):
            return load_settings(folder).project
    last_good = last_good_settings.recall(state)
    return last_good.project if last_good else None


def _relocate(workspace: Workspace, gone: list[str]) -> bool:
    """False if a live process may yet store runs that refer to the old folders."""
    layout = workspace.layout
    with closing(Store(open_database(layout))) as store, store.database.writing():
        unfinished = store.unfinished()
        living = liveness(layout, store).living({run.owner for run in unfinished})
        relocate_runs(store, gone, workspace.root, but=[run for run in unfinished if run.owner in living])
        return not living and not scheduler_alive(layout, store)


def refuse_if_migrated(layout: Layout) -> None:
    """`migrate` leaves a mark in a SQLite state, so that nothing runs from both it and PostgreSQL."""
    if not layout.database_url and os.path.exists(layout.migrated):
        database = read_json(layout.migrated) or ""
        raise FlowrunError(
            f"the state in {layout.root} has been migrated to PostgreSQL, but $FLOWRUN_DATABASE is not set",
            f"set it to the URL of {database or 'that database'}; to go back to SQLite without what has run since, "
            f"stop every scheduler and delete {layout.migrated}",
        )


def refuse_second_migration(layout: Layout) -> None:
    """The copy would know nothing of the slots that have run since the first."""
    if os.path.exists(layout.migrated):
        raise FlowrunError(
            f"the state in {layout.root} has been migrated already, to {read_json(layout.migrated)}",
            f"move that database with pg_dump; to copy the state as it was then, delete {layout.migrated}",
        )


@contextmanager
def marking_as_migrated(layout: Layout, database: str) -> Iterator[None]:
    """The mark is taken back if the block fails."""
    with writing_in(layout):
        write_json(layout.migrated, database)
    try:
        yield
    except BaseException:
        os.unlink(layout.migrated)
        raise
