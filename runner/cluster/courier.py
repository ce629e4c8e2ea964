"""Ship the logs of an owner's local tasks, off its loop."""

import threading
from collections.abc import Callable
from contextlib import suppress

from runner.cluster.shipping import MOST_PIECES_A_TURN, SHIP_EVERY, Outbox, Shipment
from runner.model.errors import FlowrunError
from runner.model.launch import Ended
from runner.model.state_paths import Layout
from runner.store.backends.base import Database
from runner.store.connect import connect_shared


class LogCourier:
    """An attempt's end is held back until its log is whole, so that whoever learns of the end can read it all."""

    def __init__(self, layout: Layout, outbox: Outbox, deliver: Callable[[Ended], None]) -> None:
        self._layout, self._outbox, self._deliver = layout, outbox, deliver
        self._shipments: dict[str, Shipment] = {}
        self._ends: dict[str, Ended] = {}
        self._database: Database | None = None
        self._has_work, self._hurry = threading.Event(), threading.Event()
        self._closed = False
        threading.Thread(target=self._work, name="log courier", daemon=True).start()

    def follow(self, attempt: str) -> None:
        self._shipments.setdefault(attempt, Shipment(attempt, self._outbox.path(attempt)))
        self._has_work.set()

    def forget(self, attempt: str) -> None:
        self._shipments.pop(attempt, None)

    def hold_back(self, end: Ended) -> bool:
        """False if there is nothing to ship."""
        if not ((shipment := self._shipments.get(end.attempt)) and shipment.has_begun):
            self.forget(end.attempt)
            return False
        self._ends[end.attempt] = end
        self._hurry.set()
        return True

    def close(self) -> None:
        self._closed = True
        self._has_work.set()

    def _work(self) -> None:
        while self._has_work.wait() and not self._closed:
            self._hurry.wait(SHIP_EVERY)
            self._hurry.clear()
            self._has_work.clear()
            with suppress(FlowrunError, OSError):  # The loop tells of an outage; we only try again.
                self._ship()
            if self._shipments or self._closed:
                self._has_work.set()
        if self._database:
            self._database.close()

    def _ship(self) -> None:
        for attempt, shipment in self._shipments.copy().items():
            end = self._ends.get(attempt)  # looked at first, so that the file is complete when it is read
            if not shipment.has_begun and end is None:
                continue
            self._database = self._database or connect_shared(self._layout)
            if shipment.ship(self._database) == MOST_PIECES_A_TURN:
                self._hurry.set()
            elif end:
                self.forget(attempt)
                self._deliver(self._ends.pop(attempt))
