"""Open a state's database, and bring it up to date with the numbered files in `migrations/`."""

import os
from typing import TYPE_CHECKING, TypeVar

from runner.model.errors import Argument, Text
from runner.model.state_paths import Layout
from runner.store.backends.base import Database, MissingExtraError, StoreError
from runner.store.backends.sqlite import SqliteDatabase
from runner.store.reader import Reader

if TYPE_CHECKING:
    from runner.store.backends.postgres import PostgresDatabase

Opened = TypeVar("Opened", bound=Database)
MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")


def open_database(layout: Layout) -> Database:
    return _migrated(_connect(layout, writable=True))


def open_postgres(layout: Layout) -> "PostgresDatabase":
    return _migrated(connect_postgres(layout))


def open_reader(layout: Layout) -> Reader | None:
    """None where nothing has been stored yet."""
    if not may_exist(layout):
        return None
    database = _connect(layout, writable=False)
    try:
        if not database.has_table("migrations"):
            database.close()
            return None
        if pending(database):
            open_database(layout).close()
    except BaseException:
        database.close()
        raise
    return Reader(database)


def may_exist(layout: Layout) -> bool:
    """False if opening it for writing would make a new file."""
    return bool(layout.database_url) or os.path.exists(layout.database)


def connect_postgres(layout: Layout) -> "PostgresDatabase":
    """One more connection to PostgreSQL. It leaves the schema as it is."""
    try:
        from runner.store.backends.postgres import PostgresDatabase
    except ImportError as error:
        raise MissingExtraError from error
    database = PostgresDatabase(layout.database_url or "", layout.lease, layout.project)
    database.secrets = layout.secrets
    return database


def _connect(layout: Layout, *, writable: bool) -> Database:
    if layout.database_url:
        return connect_postgres(layout)
    database = SqliteDatabase(layout.database, writable=writable)
    database.secrets = layout.secrets
    return database


def _migrated(database: Opened) -> Opened:
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def pending(database: Database) -> list[str]:
    """The migrations that it lacks."""
    names = sorted(name for name in os.listdir(MIGRATIONS) if name.endswith(".sql"))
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
            with open(os.path.join(MIGRATIONS, name), encoding="utf-8") as file:
                script = database.ddl(file.read())
            for statement in filter(str.strip, script.split(";\n")):
                database.rows(statement)
            database.rows("INSERT INTO migrations (name) VALUES (?)", [name])
