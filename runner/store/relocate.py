"""Point stored runs at their project's new folder. On PostgreSQL, `checkouts` does this as they are read."""

import json
import os
from collections.abc import Sequence

from runner.model.records import Run
from runner.store.project_paths import is_inside
from runner.store.writer import Store


def relocate_runs(store: Store, old_roots: Sequence[str], root: str, but: Sequence[Run]) -> None:
    """Call inside `database.writing()`. A run is left alone unless `root` has its workflow's file."""
    database = store.database
    for old_root in old_roots:
        sql = """
            SELECT digest FROM definitions
            WHERE EXISTS (SELECT 1 FROM runs WHERE definition = digest) AND instr(body, ?)"""
        for (digest,) in database.rows(sql, [json.dumps(old_root)[:-1]]):
            workflow = store.definition(digest)
            file = os.path.join(root, os.path.relpath(workflow.file, old_root))
            if is_inside(workflow.file, old_root) and os.path.isfile(file):
                moved = store.keep_definition(workflow._replace(file=file))
                database.rows("UPDATE runs SET definition = ? WHERE definition = ?", [moved, digest])
    database.many("UPDATE runs SET definition = ? WHERE id = ?", [(run.definition, run.id) for run in but])
