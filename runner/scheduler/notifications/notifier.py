"""The loop's handle on the sending of notifications. It costs nothing until there is one to send."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from runner.model.definitions import Workflow
from runner.model.errors import Command, Text
from runner.model.state_paths import Layout
from runner.store import outbox
from runner.store.reader import Reader

if TYPE_CHECKING:
    from runner.scheduler.notifications.outbox_worker import OutboxWorker


def addresses_in(workflow: Workflow) -> list[str]:
    """Its own and its tasks', each once, as they are written."""
    levels = [workflow.notify, *(task.notify for task in workflow.tasks.values())]
    return list(dict.fromkeys(address for notify in levels if notify for address in notify.to))


class Notifier:
    def __init__(self, layout: Layout, store: Reader, warn: Callable[[str], None]) -> None:
        self._layout, self._store, self._warn = layout, store, warn
        self._leading = False
        self._worker: OutboxWorker | None = None

    def wake(self) -> None:
        """This process has just committed notifications."""
        if self._worker is None:
            from runner.scheduler.notifications.outbox_worker import OutboxWorker

            self._worker = OutboxWorker(self._layout, self._warn, lambda: self._leading)
        self._worker.wake()

    def send_pending(self) -> None:
        """Take on the notifications of other processes too, from now on."""
        self._leading = True
        self.poll()

    def poll(self) -> None:
        """Another process has written to the store, and may have left notifications."""
        if self._leading and self._worker is None and not outbox.is_empty(self._store.database):
            self.wake()

    def flush(self, seconds: float, give_up: Callable[[], bool]) -> None:
        """Wait until each notification that is due has had one try."""
        self.poll()
        if self._worker and not self._worker.flush(seconds, give_up):
            self._warn(
                Text("a notification is still unsent; ", Command("up"), " or ", Command("tick"), " will send it")
            )

    def close(self) -> None:
        if self._worker:
            self._worker.close()
