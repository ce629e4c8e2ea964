"""The supervisor's side of the connection: one owner at a time, or none."""

import _socket
import select

from .logs import notice
from .protocol import LISTENER_FD, OWNER_FD, PRINTED, READY, Channel, Message

_MAX_BACKLOG = 16 * 1024 * 1024


class OwnerConnection:
    def __init__(self, poller: select.poll) -> None:
        self.channel: Channel | None = Channel(OWNER_FD, poller)
        self.reports: list[Message] = [(READY,)]
        self.follows = False
        self._poller = poller
        self._listener = _socket.socket(fileno=LISTENER_FD)
        self._listener.setblocking(False)

    def show(self, attempt: str, data: bytes, unseen: int) -> int:
        """Pass output to an owner that follows it, unless it is far behind. Takes and returns the bytes it missed."""
        if not self.follows or self.channel is None:
            return 0
        # Resuming only once it has half caught up makes a few long gaps rather than many short ones.
        if len(self.channel.unsent) > (_MAX_BACKLOG // 2 if unseen else _MAX_BACKLOG):
            return unseen + len(data)
        if unseen:
            self.show_gap(attempt, unseen)
        self.reports.append((PRINTED, attempt, data))
        return 0

    def show_gap(self, attempt: str, size: int) -> None:
        if self.follows:
            self.reports.append((PRINTED, attempt, notice(f"{size:,} bytes came too fast to show; see the log")))

    def send_reports(self) -> None:
        if self.channel is not None:
            self.channel.send(self.reports)
        self.reports.clear()

    def detach(self) -> None:
        """Only now is a successor let in, so every order of the last owner has been obeyed before it asks."""
        if self.channel is not None:
            self.channel.close()
        self.channel, self.follows = None, False
        self._poller.register(LISTENER_FD, select.POLLIN)

    def accept(self) -> None:
        try:
            descriptor, _ = self._listener._accept()  # type: ignore[attr-defined]
        except OSError:
            return
        self._poller.unregister(LISTENER_FD)
        self.channel = Channel(descriptor, self._poller)
