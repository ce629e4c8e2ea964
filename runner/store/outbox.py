"""Notices that wait to be sent, one letter for each address. Change them inside `database.writing()`.

To claim a letter is to count a try and put off its due time, so the claim of a process that dies expires by itself.
"""

import json
import os
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

from runner.model.records import Notice
from runner.model.states import NoticeEvent
from runner.store.database import Database

# The process that made a letter has the first try, since the address may name a variable that only it has.
RESERVED_FOR = 5.0
MOST_FAILURES = 5


class Failure(NamedTuple):
    """As it was at the time, since the run may be retried before the letter goes."""

    task: str
    number: int
    attempt: int
    reason: str


class Letter(NamedTuple):
    id: str  # sorts by age
    workflow: str
    run: int
    event: NoticeEvent
    happened: float
    url: str  # as written
    reason: str
    created: float
    tries: int


def add(database: Database, notices: Iterable[Notice]) -> None:
    sql = """
        INSERT INTO outbox (id, run, event, happened, url, reason, failures, created, tries, maker, due)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)"""
    now, maker = time.time(), _this_process()
    batch = f"{time.time_ns():020}-{os.urandom(4).hex()}"
    for place, notice in enumerate(notices):
        failed = json.dumps(_find_failures(database, notice.run, notice.tasks))
        for index, url in enumerate(dict.fromkeys(notice.to)):
            letter = [f"{batch}-{place:09}-{index}", notice.run, notice.event, notice.at, url, notice.reason, failed]
            database.rows(sql, [*letter, now, maker, now + RESERVED_FOR])


def is_empty(database: Database) -> bool:
    return not database.rows("SELECT 1 FROM outbox LIMIT 1")


def due(database: Database, now: float, *, of_others_too: bool) -> list[Letter]:
    """The oldest letter that this process may try now, for each address of each workflow."""
    sql = """
        SELECT outbox.id, workflow, run, event, happened, url, outbox.reason, outbox.created, tries
        FROM outbox JOIN runs ON runs.id = run WHERE outbox.id IN (
            SELECT min(outbox.id) FROM outbox JOIN runs ON runs.id = run
            WHERE (maker = ? AND (tries = 0 OR due <= ?)) OR (? AND due <= ?) GROUP BY url, workflow
        ) ORDER BY outbox.id"""
    return [Letter(*row) for row in database.rows(sql, [_this_process(), now, of_others_too, now])]


def failures(database: Database, letter: Letter) -> tuple[list[Failure], int]:
    """The first few, and how many there were."""
    first, total = json.loads(database.rows("SELECT failures FROM outbox WHERE id = ?", [letter.id])[0][0])
    return [Failure(*each) for each in first], total


def claim(database: Database, letter: Letter, until: float) -> Letter | None:
    """None if another process has claimed it since it was read."""
    if not database.rows("SELECT 1 FROM outbox WHERE id = ? AND tries = ?", [letter.id, letter.tries]):
        return None
    database.rows("UPDATE outbox SET tries = tries + 1, due = ? WHERE id = ?", [until, letter.id])
    return letter._replace(tries=letter.tries + 1)


def put_off(database: Database, claimed: Letter, until: float) -> None:
    database.rows("UPDATE outbox SET due = ? WHERE id = ? AND tries = ?", [until, claimed.id, claimed.tries])


def remove(database: Database, letter: Letter) -> None:
    database.rows("DELETE FROM outbox WHERE id = ?", [letter.id])


def _this_process() -> int:
    """A pid alone may be in use on two machines."""
    return crc32(os.fsencode(os.uname().nodename)) << 31 | os.getpid()


def _find_failures(database: Database, run: int, names: Sequence[str]) -> tuple[list[Failure], int]:
    """A `foreach` is represented by its failed instances, which have the logs."""
    if not names:
        return [], 0
    sql = """
        SELECT name, number, attempts, reason FROM tasks
        WHERE run = ? AND (state = 'failed' OR blocked_by IS NOT NULL) ORDER BY number"""
    wanted = set(names)
    found = [Failure(*row) for row in database.rows(sql, [run]) if row[0].partition("/")[0] in wanted]
    groups = {each.task.partition("/")[0] for each in found if "/" in each.task}
    found = [each for each in found if each.task not in groups]
    return found[:MOST_FAILURES], len(found)
