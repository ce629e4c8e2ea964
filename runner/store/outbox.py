"""Notifications that wait to be sent, one entry for each address. Change them inside `database.writing()`.

To claim an entry is to count a try and postpone its due time, so the claim of a process that dies expires by itself.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from runner.model.records import Notification
from runner.model.states import NotificationEvent
from runner.store.backends.base import Database

# The process that made an entry has the first try, since the address may name a variable that only it has.
RESERVED_FOR = 5.0
MAX_FAILURES = 5
_BEFORE_PART = "\x1f"  # In the column `url`, so that each part has a queue of its own.


class Failure(NamedTuple):
    """As it was at the time, since the run may be retried before the entry is sent."""

    task: str
    number: int
    attempt: int
    reason: str
    run: int  # the entry's, or one that a `workflow` task of it started


class OutboxEntry(NamedTuple):
    id: str  # sorts by age
    workflow: str
    run: int
    event: NotificationEvent
    happened: float
    url: str  # as written, but sealed
    reason: str
    created: float
    tries: int
    is_own: bool = True  # this process made it
    part: str = ""  # which URL it is for, if its address holds several


def add(database: Database, notifications: Iterable[Notification]) -> None:
    sql = """
        INSERT INTO outbox (id, run, event, happened, url, reason, failures, created, tries, maker, due)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)"""
    now, maker, redactor = time.time(), _this_process(), database.secrets.redactor()
    batch = f"{time.time_ns():020}-{os.urandom(4).hex()}"
    for position, notification in enumerate(notifications):
        names = set(notification.tasks)
        found = list(_failures_in(database, notification.run, names, "")) if names else []
        failed = json.dumps([found[:MAX_FAILURES], len(found)])
        reason = redactor.hide(notification.reason)
        for index, url in enumerate(redactor.seal(list(dict.fromkeys(notification.to)), "notify")):
            entry = [f"{batch}-{position:09}-{index}", notification.run, notification.event, notification.at]
            database.rows(sql, [*entry, url, reason, failed, now, maker, now + RESERVED_FOR])


def is_empty(database: Database) -> bool:
    return not database.rows("SELECT 1 FROM outbox LIMIT 1")


def due(database: Database, now: float, *, of_others_too: bool) -> list[OutboxEntry]:
    """The oldest entry that this process may try now, for each address of each workflow."""
    sql = """
        SELECT outbox.id, workflow, run, event, happened, url, outbox.reason, outbox.created, tries, maker
        FROM outbox JOIN runs ON runs.id = run WHERE outbox.id IN (
            SELECT min(outbox.id) FROM outbox JOIN runs ON runs.id = run
            WHERE (maker = ? AND (tries = 0 OR due <= ?)) OR (? AND due <= ?) GROUP BY url, workflow
        ) ORDER BY outbox.id"""
    entries, this_process = [], _this_process()
    for *fields, maker in database.rows(sql, [this_process, now, of_others_too, now]):
        entry = OutboxEntry(*fields)
        url, _, part = entry.url.partition(_BEFORE_PART)
        entries.append(entry._replace(url=url, is_own=maker == this_process, part=part))
    return entries


def failures(database: Database, entry: OutboxEntry) -> tuple[list[Failure], int]:
    """The first few, and how many there were."""
    first, total = json.loads(database.rows("SELECT failures FROM outbox WHERE id = ?", [entry.id])[0][0])
    # Those of version 0.1.0 name no run.
    return [Failure._make([*each, entry.run][:5]) for each in first], total


def claim(database: Database, entry: OutboxEntry, until: float) -> OutboxEntry | None:
    """None if another process has claimed it since it was read."""
    if not database.rows("SELECT 1 FROM outbox WHERE id = ? AND tries = ?", [entry.id, entry.tries]):
        return None
    database.rows("UPDATE outbox SET tries = tries + 1, due = ? WHERE id = ?", [until, entry.id])
    return entry._replace(tries=entry.tries + 1)


def split(database: Database, claimed: OutboxEntry, parts: Sequence[str]) -> None:
    """Replace it with one entry for each part."""
    sql = """
        INSERT INTO outbox (id, run, event, happened, url, reason, failures, created, tries, maker, due)
        SELECT ?, run, event, happened, ?, reason, failures, created, 0, ?, ? FROM outbox WHERE id = ?"""
    for index, part in enumerate(parts):
        new = [f"{claimed.id}-{index}", claimed.url + _BEFORE_PART + part, _this_process(), time.time() + RESERVED_FOR]
        database.rows(sql, [*new, claimed.id])
    remove(database, claimed)


def postpone(database: Database, claimed: OutboxEntry, until: float) -> None:
    database.rows("UPDATE outbox SET due = ? WHERE id = ? AND tries = ?", [until, claimed.id, claimed.tries])


def remove(database: Database, entry: OutboxEntry) -> None:
    database.rows("DELETE FROM outbox WHERE id = ?", [entry.id])


def _this_process() -> int:
    """A pid alone may be in use on two machines."""
    return crc32(os.fsencode(os.uname().nodename)) << 31 | os.getpid()


def _failures_in(database: Database, run: int, wanted: set[str] | None, prefix: str) -> Iterator[Failure]:
    """Those with the logs: a `foreach` is represented by its instances, and a `workflow` task by its run's tasks.

    A child run that was cut short, as by a timeout, is also represented by the tasks that were stopped.
    """
    sql = """
        SELECT name, number, attempts, reason, child FROM tasks
        WHERE run = ? AND (state = 'failed' OR blocked_by IS NOT NULL OR (? AND state = 'cancelled' AND attempts > 0))
        ORDER BY state = 'cancelled', number"""
    rows = database.rows(sql, [run, wanted is None])
    rows = [row for row in rows if wanted is None or row[0].partition("/")[0] in wanted]
    groups = {name.partition("/")[0] for name, *_ in rows if "/" in name}
    for name, number, attempts, reason, child in rows:
        if name not in groups:
            inner = list(_failures_in(database, child, None, f"{prefix}{name} > ")) if child else []
            yield from inner or [Failure(prefix + name, number, attempts, reason, run)]
