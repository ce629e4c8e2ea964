"""Open a state's database."""

import os

from runner.store.migrating import migrate, pending
from runner.store.reader import Reader
from runner.store.sqlite import Database


def open_database(path: str) -> Database:
    database = Database(path, writable=True)
    migrate(database)
    return database


def open_reader(path: str) -> Reader | None:
    """None where nothing has been stored yet."""
    if not os.path.exists(path):
        return None
    database = Database(path, writable=False)
    if not database.has_table("migrations"):
        database.close()
        return None
    if pending(database):
        open_database(path).close()
    return Reader(database)
