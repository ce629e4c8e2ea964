"""Waiting for a database's lock: when to warn, and when to give up."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from runner.store.backends.base import Database, LockedError, LockHolder

WARN_AFTER = 3.0
TIMEOUT = 30.0
SAMPLE_INTERVAL = 0.05

Say = Callable[[str, bool], None]  # a text, and whether it is a warning

# These hold for one thread only, so that background threads do not repeat the warning.
_say: ContextVar[Say | None] = ContextVar("say", default=None)
_cancel_checks: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("cancel_checks", default=())
_beat: ContextVar[Callable[[], None]] = ContextVar("beat", default=lambda: None)

Value = TypeVar("Value")


def reporting_waits(say: Say) -> AbstractContextManager[None]:
    return _setting(_say, say)


def cancelling_waits(is_cancelled: Callable[[], bool]) -> AbstractContextManager[None]:
    """Once it is true, a wait ends after WARN_AFTER, which leaves time for the last commits before a stop."""
    return _setting(_cancel_checks, (*_cancel_checks.get(), is_cancelled))


def beating_in_waits(beat: Callable[[], None]) -> AbstractContextManager[None]:
    """`beat` is called after each failed try."""
    return _setting(_beat, beat)


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class LockWait:
    """One connection's tries for the lock since it last had it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._since: float | None = None
        self._has_warned = False

    def refused(self, began: float) -> None:
        """After a failed try of a wait that `began` on the monotonic clock. Raises LockedError to end the wait."""
        _beat.get()()
        now, database = time.monotonic(), self._database
        self._since = began if self._since is None else self._since
        if now - self._since < WARN_AFTER:
            return
        if now - began >= TIMEOUT or any(is_cancelled() for is_cancelled in _cancel_checks.get()):
            raise LockedError(database.name, database.lock_holder())
        if not self._has_warned and (say := _say.get()):
            self._has_warned = True
            error = LockedError(database.name, database.lock_holder())
            say(f"{error.message}; waiting for it ({error.hint})", True)

    def granted(self) -> None:
        if self._has_warned and (say := _say.get()):
            say("the database is no longer locked", False)
        self._since, self._has_warned = None, False


def lasting_holder(database: Database) -> LockHolder | None:
    """Whoever holds the write lock for longer than a commit takes. If it is held, finding out takes a while."""
    first, deadline = database.lock_holder(), time.monotonic() + WARN_AFTER
    while first and time.monotonic() < deadline:
        time.sleep(SAMPLE_INTERVAL)
        if database.lock_holder() != first:
            return None
    return first
