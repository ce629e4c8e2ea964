"""Carry what is stored under an old name or project folder over to a new one."""

import json
import os
from collections.abc import Collection, Sequence

from runner.model.definitions import Catalog, Workflow
from runner.model.records import Run
from runner.model.renames import Renames
from runner.store.project_paths import is_inside
from runner.store.reader import Reader
from runner.store.writer import Store


def carry_over_renames(store: Reader, workflows: Collection[Workflow], catalog: Catalog | None = None) -> bool:
    """Apply `renamed_from`, and follow renames that were undone. True if any records moved.

    `catalog` is the project of `workflows`, if they are not all of it.
    """
    known = former_names(store)
    renames = Renames(known, workflows, catalog)
    if renames.former_names == known and not any(_is_stored(store, old) for old, _ in renames.moves):
        return False
    carried, database = False, store.database
    with database.writing():
        renames = pending_renames(store, workflows, catalog)  # again, since another process may have come first
        for old, new in renames.moves:
            if _is_stored(store, old):
                carried = True
                _rename(store, old, new)
        database.rows("DELETE FROM former_names")
        database.many("INSERT INTO former_names (name, renamed_to) VALUES (?, ?)", renames.former_names.items())
    return carried


def pending_renames(store: Reader, workflows: Collection[Workflow], catalog: Catalog | None) -> Renames:
    """Those that the files call for. A running scheduler may not have applied them to the store yet."""
    return Renames(former_names(store), workflows, catalog)


def is_rename_pending(store: Reader, workflows: Collection[Workflow], catalog: Catalog) -> bool:
    return any(_is_stored(store, old) for old, _ in pending_renames(store, workflows, catalog).moves)


def former_names(store: Reader) -> dict[str, str]:
    """Each with the name under which its records are now."""
    return dict(store.database.rows("SELECT name, renamed_to FROM former_names"))


def relocate_runs(store: Store, old_roots: Sequence[str], root: str, but: Sequence[Run]) -> None:
    """Point runs at the project's new folder, if it has their workflow's file. Call inside `database.writing()`."""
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


def _is_stored(store: Reader, old: str) -> bool:
    return any(
        store.database.rows(f"SELECT 1 FROM {table} WHERE {_under(column)} LIMIT 1", _bounds(old))
        for table, column in (("jobs", "name"), ("summaries", "key"))
    )


def _rename(store: Reader, old: str, new: str) -> None:
    """Where both names have a record, the new one's is kept, and either's pause."""
    database = store.database
    for run in store.unfinished():
        if run.job == old or run.job.startswith(f"{old}/"):
            # Its own definition will not know its job by the new name.
            names = run.task_names(store.definition(run.definition))
            database.rows('UPDATE runs SET "only" = ? WHERE id = ?', [json.dumps(list(names)), run.id])
    moved = [new, len(old) + 1]
    database.rows(
        f"""UPDATE runs SET workflow = ?, job = ? || substr(job, ?) WHERE {_under("job")} AND NOT EXISTS (
            SELECT 1 FROM runs twin WHERE twin.job = ? || substr(runs.job, ?) AND twin.slot = runs.slot)""",
        [new.partition("/")[0], *moved, *_bounds(old), *moved],
    )
    database.rows(f"UPDATE pruned_slots SET job = ? || substr(job, ?) WHERE {_under('job')}", [*moved, *_bounds(old)])
    sql = f"SELECT ? || substr(name, ?) FROM jobs WHERE paused AND {_under('name')}"
    database.rows(f"UPDATE jobs SET paused = TRUE WHERE name IN ({sql})", [*moved, *_bounds(old)])
    for table, column in (("jobs", "name"), ("summaries", "key")):
        database.rows(
            f"""UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE {_under(column)} AND NOT EXISTS (
                SELECT 1 FROM {table} twin WHERE twin.{column} = ? || substr({table}.{column}, ?))""",
            [*moved, *_bounds(old), *moved],
        )
        database.rows(f"DELETE FROM {table} WHERE {_under(column)}", _bounds(old))
    database.rows("UPDATE counters SET revision = revision + 1")


def _under(column: str) -> str:
    return f"({column} = ? OR ({column} >= ? AND {column} < ?))"


def _bounds(name: str) -> list[str]:
    return [name, f"{name}/", f"{name}0"]  # '0' is the character after '/'
