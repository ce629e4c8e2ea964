"""Make Procrastinate's tables and keep them up to date. Its SQL is read as files, since importing it is slow."""

import os
from importlib.util import find_spec

from runner.store.backends.base import Database, MissingExtraError, StoreError
from runner.store.backends.postgres_schema import OTHER_PLACE


def prepare_queues(database: Database) -> None:
    spec = find_spec("procrastinate")
    if spec is None or spec.origin is None:
        raise MissingExtraError
    folder = os.path.join(os.path.dirname(spec.origin), "sql")
    names = sorted(name for name in os.listdir(f"{folder}/migrations") if name.endswith(".sql"))
    if not _missing(database, names):
        return
    with database.migrating():
        missing = _missing(database, names)  # again, because another process may have come first
        if missing == names and database.has_table("procrastinate_jobs"):
            raise StoreError(
                f"flowrun's tables in the database {database.name} share a schema with another program's Procrastinate",
                OTHER_PLACE,
            )
        for script in ["schema.sql"] if missing == names else [f"migrations/{name}" for name in missing]:
            with open(os.path.join(folder, script), encoding="utf-8") as file:
                database.rows(file.read())
        database.many("INSERT INTO queue_migrations (name) VALUES (?)", [(name,) for name in missing])


def _missing(database: Database, names: list[str]) -> list[str]:
    applied = {name for (name,) in database.rows("SELECT name FROM queue_migrations")}
    return [name for name in names if name not in applied]
