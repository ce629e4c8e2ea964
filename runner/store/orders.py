"""Orders that one process leaves for the owner of a run. Call these inside `database.writing()`."""

from collections.abc import Iterable

from runner.model.records import Order
from runner.store.backends.base import Database


def leave(database: Database, orders: Iterable[Order]) -> None:
    sql = "INSERT INTO orders (run, task, reason) VALUES (?, ?, ?) ON CONFLICT (run, task) DO NOTHING"
    database.many(sql, orders)


def waiting(database: Database) -> list[tuple[str | None, Order]]:
    """Each with the present owner of its run."""
    sql = "SELECT owner, run, task, orders.reason FROM orders JOIN runs ON runs.id = orders.run"
    return [(owner, Order(*order)) for owner, *order in database.rows(sql)]


def remove(database: Database, orders: Iterable[Order]) -> None:
    database.many("DELETE FROM orders WHERE run = ? AND task = ?", [order[:2] for order in orders])
