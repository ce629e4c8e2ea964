"""Carry what is stored under an old name over to a new one."""

import json
from collections.abc import Collection

from runner.model.definitions import Catalog, Workflow
from runner.model.renames import Renames
from runner.store.reader import Reader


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
        renames = Renames(former_names(store), workflows, catalog)  # again, since another process may have come first
        for old, new in renames.moves:
            if _is_stored(store, old):
                carried = True
                _rename(store, old, new)
        database.rows("DELETE FROM former_names")
        database.many("INSERT INTO former_names (name, renamed_to) VALUES (?, ?)", renames.former_names.items())
    return carried


def is_rename_pending(store: Reader, workflows: Collection[Workflow], catalog: Catalog) -> bool:
    return any(_is_stored(store, old) for old, _ in Renames(former_names(store), workflows, catalog).moves)


def former_names(store: Reader) -> dict[str, str]:
    """Each with the name under which its records are now."""
    return dict(store.database.rows("SELECT name, renamed_to FROM former_names"))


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
