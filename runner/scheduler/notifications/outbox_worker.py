"""Work through the outbox on a thread of its own: claim each entry, have it sent, and record how that went."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from runner.model.errors import Command, Text
from runner.model.state_paths import Layout
from runner.scheduler.notifications.addresses import Address, UnsendableError, address_of, lacks_env_file, parts_of
from runner.scheduler.notifications.message import Message, compose
from runner.store import outbox
from runner.store.backends.base import StoreError
from runner.store.connect import open_database
from runner.store.outbox import OutboxEntry
from runner.store.reader import Reader

POLL_INTERVAL = 1.0
CLAIMED_FOR = 20.0  # and renewed for as long as the sending lasts
SEND_TIMEOUT = 600.0  # A service that never finishes its answer must not hold up later entries for ever.
MAX_BACKOFF = 900
MAX_AGE = 86400.0
MIN_TRIES = 10  # so that a day with no scheduler does not use up an entry's chances

Lane = tuple[str, str, str]  # sends one entry at a time, so that they arrive in order


class OutboxWorker:
    def __init__(self, layout: Layout, warn: Callable[[str], None], is_leading: Callable[[], bool]) -> None:
        self._layout, self._warn, self._is_leading = layout, warn, is_leading
        self._news: SimpleQueue[tuple[OutboxEntry, Exception | None] | None] = SimpleQueue()
        self._sending: dict[Lane, OutboxEntry] = {}
        self._deadlines: dict[Lane, float] = {}
        self._renewed = 0.0
        self._flush: tuple[float, threading.Event] | None = None
        self._closing = False
        self._warned: set[tuple[Lane, str]] = set()
        self._thread = threading.Thread(target=self._work, name="flowrun-outbox", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._news.put(None)

    def flush(self, seconds: float, give_up: Callable[[], bool]) -> bool:
        """True once each entry that is due now has had a try."""
        done, deadline = threading.Event(), time.monotonic() + seconds
        self._flush = time.time(), done
        self.wake()
        while not done.wait(0.05) and not give_up() and time.monotonic() < deadline:
            pass
        self._flush = None
        return done.is_set()

    def close(self) -> None:
        """An entry that is on its way stays claimed until that expires, since it may yet arrive."""
        self._closing = True
        self.wake()
        self._thread.join(POLL_INTERVAL)

    def _work(self) -> None:
        while not self._closing:
            try:
                with closing(Reader(open_database(self._layout))) as store:
                    while not self._closing or not self._news.empty():
                        self._turn(store)
            except (StoreError, OSError) as error:
                self._warn_once(("", "", ""), f"notifications cannot be sent for now: {error}")
                time.sleep(POLL_INTERVAL)

    def _turn(self, store: Reader) -> None:
        with suppress(Empty):
            if news := self._news.get(timeout=POLL_INTERVAL):
                self._record_result(store, *news)
        if self._closing:
            return
        for lane, entry in list(self._sending.items()):
            if time.monotonic() > self._deadlines[lane]:
                self._record_result(
                    store, entry, UnsendableError("the service did not finish its answer", permanent=False)
                )
        database, flush, now = store.database, self._flush, time.time()
        if self._sending and abs(now - self._renewed) > CLAIMED_FOR / 4:
            self._renewed = now
            with database.writing():
                for entry in self._sending.values():
                    outbox.postpone(database, entry, now + CLAIMED_FOR)
        entries = outbox.due(database, flush[0] if flush else now, of_others_too=self._is_leading())
        for entry in entries:
            if _lane(entry) not in self._sending:
                self._start(store, entry)
        if entries and not self._sending:  # Another process took them, and there may be more behind.
            self.wake()
        elif flush and not self._sending:
            flush[1].set()

    def _start(self, store: Reader, waiting: OutboxEntry) -> None:
        with store.database.writing():
            entry = outbox.claim(store.database, waiting, time.time() + CLAIMED_FOR)
        if entry is None:
            return
        lane = _lane(entry)
        self._sending[lane], self._deadlines[lane] = entry, time.monotonic() + SEND_TIMEOUT
        try:
            address = address_of(store, entry)
            if len(address.urls) > 1:
                with store.database.writing():
                    outbox.split(store.database, entry, parts_of(address.urls))
                self._news.put((entry, None))
                return
            # Another process, or this one once its env_file is back, may have what is missing.
            may_be_set = bool(address.unset) and (entry.tries > 1 or not entry.is_own or lacks_env_file(store, entry))
            arguments = entry, address, compose(store, self._layout, entry), may_be_set
            threading.Thread(target=self._send, args=arguments, name="flowrun-notification", daemon=True).start()
        except Exception as error:  # One bad entry must not stop the others.
            self._news.put((entry, error))

    def _send(self, entry: OutboxEntry, address: Address, message: Message, may_be_set: bool) -> None:
        try:
            if not address.urls:
                raise UnsendableError(address.why_empty, permanent=True)
            from runner.scheduler.notifications.send import send

            send(address.urls[0], message)
        except UnsendableError as error:
            is_explained = error.permanent and address.unset
            self._news.put(
                (entry, UnsendableError(address.why_empty, permanent=not may_be_set) if is_explained else error)
            )
        except Exception as error:
            self._news.put((entry, error))
        else:
            self._news.put((entry, None))

    def _record_result(self, store: Reader, entry: OutboxEntry, error: Exception | None) -> None:
        lane, now = _lane(entry), time.time()
        if self._sending.get(lane) is entry:
            del self._sending[lane], self._deadlines[lane]
        elif error:  # It was overdue, and has been postponed already.
            return
        is_permanent = isinstance(error, UnsendableError) and error.permanent
        too_old = now - entry.created > MAX_AGE and entry.tries >= MIN_TRIES
        with store.database.writing():
            if error is None or is_permanent or too_old:
                outbox.remove(store.database, entry)
            else:
                outbox.postpone(store.database, entry, now + min(2**entry.tries, MAX_BACKOFF))
        if error is None:
            return
        # Any other error's text may quote the address.
        why = str(error) if isinstance(error, UnsendableError) else type(error).__name__
        what = f"the {entry.event} notification of run {entry.run}"
        if is_permanent:
            self._warn_once(lane, f"notifications of '{entry.workflow}' to one address are dropped: {why}")
        elif too_old:
            self._warn(f"gave up on {what} after {entry.tries} tries: {why}")
        elif entry.tries == 1:
            self._warn(
                Text(f"could not send {what}: {why}; ", Command("up"), " or ", Command("tick"), " will try again")
            )

    def _warn_once(self, lane: Lane, text: str) -> None:
        if (lane, text) not in self._warned:
            self._warned.add((lane, text))
            self._warn(text)


def _lane(entry: OutboxEntry) -> Lane:
    """An address with `${{ }}` may mean a different service in each workflow."""
    return entry.url, entry.part, entry.workflow if "${{" in entry.url else ""
