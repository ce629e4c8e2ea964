"""The mark that `migrate` leaves in a SQLite state, so that nothing runs from both it and PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from runner.model.errors import FlowrunError
from runner.model.state_paths import Layout
from runner.operations.project.json_files import read_json, write_json
from runner.operations.project.state_folder import writing_in


def refuse_if_migrated(layout: Layout) -> None:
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
