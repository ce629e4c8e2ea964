"""The last version of each file that had no errors, which the scheduler uses while the file is broken."""

from collections.abc import Mapping

from runner.model.definitions import Workflow
from runner.store.reader import Reader
from runner.store.writer import Store


def digests(store: Reader) -> dict[str, str]:
    """By path within the project."""
    return dict(store.database.rows("SELECT file, definition FROM last_good"))


def keep(store: Store, workflows: Mapping[str, Workflow]) -> None:
    """Replace what is kept; nothing is written if that is the same."""
    stored = digests(store)
    if stored == {file: store.digest(workflow) for file, workflow in workflows.items()}:
        return
    with store.database.writing():
        store.database.many(
            "DELETE FROM last_good WHERE file = ?", [[file] for file in stored.keys() - workflows.keys()]
        )
        sql = """
            INSERT INTO last_good (file, definition) VALUES (?, ?)
            ON CONFLICT (file) DO UPDATE SET definition = excluded.definition"""
        changed = [(file, flow) for file, flow in workflows.items() if stored.get(file) != store.digest(flow)]
        store.database.many(sql, [(file, store.keep_definition(workflow)) for file, workflow in changed])
