"""Bring a database up to date with the numbered files in `migrations/`."""

import os

from runner.model.errors import Argument, Text
from runner.store.backends.base import Database, StoreError

FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "migrations")


def pending(database: Database) -> list[str]:
    """The migrations that it lacks."""
    names = sorted(name for name in os.listdir(FOLDER) if name.endswith(".sql"))
    version = database.rows("SELECT count(*) FROM migrations")[0][0] if database.has_table("migrations") else 0
    if version > len(names):
        raise StoreError(
            f"the database {database.name} is from a newer flowrun (format {version}; this one knows {len(names)})",
            "upgrade flowrun"
            if database.is_postgres
            else Text("upgrade flowrun, or use ", Argument("state"), " to start afresh elsewhere"),
        )
    return names[version:]


def migrate(database: Database) -> None:
    if not pending(database):
        return
    with database.migrating():
        if not database.has_table("migrations"):
            database.rows("CREATE TABLE migrations (name TEXT PRIMARY KEY)")
        for name in pending(database):  # again, because another process may have come first
            with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
                script = database.ddl(file.read())
            for statement in filter(str.strip, script.split(";\n")):
                database.rows(statement)
            database.rows("INSERT INTO migrations (name) VALUES (?)", [name])
