"""Keep a state folder to one PostgreSQL database at a time. Its files are named by run ids, which two would share."""

import os
from contextlib import suppress

from runner.execution.locks import is_locked
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.state_paths import Layout
from runner.store.backends.base import Database


def claim_folder(layout: Layout, database: Database) -> None:
    """Raises if another database has work or scratch files in it. The address may change, so it is not compared."""
    [(name, table)] = database.rows("SELECT current_database(), 'counters'::regclass::oid")
    ours, theirs = f"{name}#{table}", None
    with suppress(FileNotFoundError):
        theirs = os.readlink(layout.database_mark)  # A link is made whole or not at all.
    if theirs == ours:
        return
    if theirs and _is_in_use(layout):
        raise FlowrunError(
            f"the state folder {layout.root} has runs of another database, '{theirs.rpartition('#')[0]}'",
            Text(
                "give each database its own folder with ",
                Argument("state"),
                f" or $FLOWRUN_STATE; if this is that database, restored from a dump, delete {layout.database_mark}",
            ),
        )
    with suppress(FileNotFoundError):
        os.unlink(layout.database_mark)
    with suppress(FileExistsError):
        os.symlink(ours, layout.database_mark)


def _is_in_use(layout: Layout) -> bool:
    owners = (os.path.join(layout.owners, name) for name in os.listdir(layout.owners))
    return bool(os.listdir(layout.scratches)) or any(map(is_locked, owners))
