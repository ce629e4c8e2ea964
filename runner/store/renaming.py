"""Carry what is stored under an old name over to a new one."""

import json
from collections.abc import Iterable, Iterator

from runner.model.definitions import Workflow
from runner.store.reader import Reader


def old_names(workflows: Iterable[Workflow]) -> Iterator[tuple[str, str]]:
    """Each old and new name of a workflow, then of its tasks, as `workflow/task`."""
    for workflow in workflows:
        yield from ((old, workflow.name) for old in workflow.renamed_from)
        for task in workflow.tasks.values():
            for old in task.renamed_from:
                yield f"{workflow.name}/{old}", f"{workflow.name}/{task.name}"


def is_stored(store: Reader, old: str) -> bool:
    return any(
        store.database.rows(f"SELECT 1 FROM {table} WHERE {_under(column)} LIMIT 1", _bounds(old))
        for table, column in (("jobs", "name"), ("summaries", "key"))
    )


def rename(store: Reader, old: str, new: str) -> None:
    """Call inside `database.writing()`. Where both names have a record, the new one's is kept, and either's pause."""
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
