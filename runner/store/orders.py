"""Orders that one process stores for another to carry out. Make changes inside `database.writing()`."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Any, TypeVar

from runner.model.errors import FlowrunError
from runner.model.records import Order
from runner.store.backends.base import Database
from runner.store.tables import ORDERS

Started = TypeVar("Started")

_SAME = "kind = ? AND run = ? AND task = ? AND arguments = ? AND refusal IS NULL"


def add(database: Database, order: Order) -> str:
    """Returns its id. If the same order is already waiting, that one stays, and takes the new expiry."""
    [row] = ORDERS.rows([order._replace(id=os.urandom(8).hex())], database.secrets.redactor())
    database.rows(f"{ORDERS.insert} ON CONFLICT DO NOTHING", row)
    database.rows(f"UPDATE orders SET expires = ? WHERE {_SAME}", [order.expires, *row[:4]])
    return str(database.rows(f"SELECT id FROM orders WHERE {_SAME}", row[:4])[0][0])


def find(database: Database, order_id: str) -> Order | None:
    """None once it has been carried out."""
    rows = database.rows(f"{ORDERS.select} WHERE id = ?", [order_id])
    return next(iter(ORDERS.records(rows, database.secrets)), None)


def waiting(database: Database) -> list[tuple[str | None, Order]]:
    """Those that concern a run, each with the run's present owner."""
    sql = f"SELECT owner, given.* FROM ({ORDERS.select} WHERE refusal IS NULL) given JOIN runs ON runs.id = given.run"
    rows = database.rows(f"{sql} ORDER BY given.run, given.task")
    return list(zip((row[0] for row in rows), ORDERS.records((row[1:] for row in rows), database.secrets), strict=True))


def taking(database: Database, order: Order | None, start: Callable[[], Started]) -> Callable[[], Started]:
    """Make `start` remove its order in the transaction that starts the work, so that the work starts only once."""

    def take_and_start() -> Started:
        stored = find(database, order.id) if order else None
        if stored is None or stored.refusal or (stored.expires or inf) < database.now():
            raise FlowrunError("the request was not carried out in time", "send it again")
        remove(database, [stored])
        return start()

    return take_and_start if order else start


def refuse(database: Database, order_id: str, error: Mapping[str, Any]) -> None:
    database.rows("UPDATE orders SET refusal = ? WHERE id = ? AND refusal IS NULL", [json.dumps(error), order_id])


def remove(database: Database, orders: Iterable[Order]) -> None:
    database.many("DELETE FROM orders WHERE id = ?", [[order.id] for order in orders])
