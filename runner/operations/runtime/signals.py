"""Count the requests to stop, so that a loop can act on them between passes."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.store.backends.base import LockedError
from runner.store.backends.job_control import handling_stops
from runner.store.backends.lock_waits import Say, cancelling_waits, reporting_waits

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def sharing_the_lock(say: Say) -> Iterator[None]:
    """Around a whole command: Ctrl-Z waits for its writes, and `say` is told of a long wait for the write lock."""
    with handling_stops(), reporting_waits(say):
        yield


@contextmanager
def stop_requests(wake: Callable[[], None]) -> Iterator[list[int]]:
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        wake()

    on_main_thread = threading.current_thread() is threading.main_thread()
    # Under nohup a hangup is ignored, and must stay so.
    wanted = [n for n in STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    before = {
        number: signal.signal(number, note)
        for number in wanted
        if on_main_thread and signal.getsignal(number) is not None
    }
    try:
        with handling_stops(), cancelling_waits(lambda: bool(received)):
            yield received
    except LockedError as error:
        if signal.SIGINT in received:  # which is what ended the wait
            raise KeyboardInterrupt from error
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
