"""Defer a terminal's stop (Ctrl-Z, or I/O from the background) until no thread has the write lock.

A signal mask would not do: a stop that any one thread takes stops them all.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TERMINAL_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
MAX_WAIT_FOR_STOP = 2.0
SAME_BATCH = 0.01  # seconds between the handlers of signals that came during one call into C


class _State:
    def __init__(self) -> None:
        self.guard = threading.RLock()  # A handler may interrupt the main thread while that has it.
        self.writers = 0
        self.pending = 0  # the signal that was postponed
        self.continued_at = 0.0


_state = _State()
_is_handling = False
os.register_at_fork(after_in_child=lambda: _State.__init__(_state))


@contextmanager
def handling_stops() -> Iterator[None]:
    """Protect the writes of every thread. Only the main thread can, and a program's own handlers are left alone."""
    global _is_handling
    if _is_handling or threading.current_thread() is not threading.main_thread():
        yield
        return
    taken = [number for number in (signal.SIGCONT, *TERMINAL_STOPS) if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _on_continue if number == signal.SIGCONT else _on_stop)
    _is_handling = True
    try:
        yield
    finally:
        _is_handling = False
        for number in reversed(taken):
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stops_deferred() -> Iterator[None]:
    """Around whatever holds the write lock, or may be granted it."""
    if not _is_handling and threading.current_thread() is threading.main_thread():
        with handling_stops(), stops_deferred():
            yield
        return
    if _state.pending:  # Threads that take turns could defer it for ever.
        deadline = time.monotonic() + MAX_WAIT_FOR_STOP
        while _state.pending and time.monotonic() < deadline:
            time.sleep(0.001)
    with _state.guard:
        _state.writers += 1
    try:
        yield
    finally:
        with _state.guard:
            _state.writers -= 1
            if (number := _state.pending) and not _state.writers:
                signal.pthread_kill(threading.main_thread().ident or 0, number)


def _on_stop(number: int, _: object) -> None:
    # Python runs handlers in the order of their numbers, so a SIGCONT that came after this signal may have run first.
    since = time.monotonic() - SAME_BATCH
    with _state.guard:
        _state.pending = number if _state.writers else 0
        if _state.continued_at > since:
            _state.pending = 0
        elif not _state.writers:
            _stop(number, since)


def _stop(number: int, since: float) -> None:
    """By the same signal, so that the shell says why, and a job that no shell could continue is not stopped.

    It is raised while blocked: the kernel then drops it for a later SIGCONT, and we for an earlier one.
    """
    on_continue = signal.getsignal(signal.SIGCONT)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {number})
    try:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        if on_continue is _on_continue:  # The SIGCONT that ends this stop must not cancel the next one.
            signal.signal(signal.SIGCONT, signal.SIG_DFL)
        if _state.continued_at > since:
            signal.signal(number, signal.SIG_IGN)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if on_continue is _on_continue:
            signal.signal(signal.SIGCONT, _on_continue)
        signal.signal(number, _on_stop)


def _on_continue(*_: object) -> None:
    _state.pending, _state.continued_at = 0, time.monotonic()
