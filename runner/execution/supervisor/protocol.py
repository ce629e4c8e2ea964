"""What an owner and a supervisor say to each other, and the connection that carries it.

A message is a tuple of plain built-in values, its kind first. A frame is a length and a marshalled list of messages.
"""

import _socket
import marshal
import os
import select

TYPE_CHECKING = False  # Importing `typing` would double the supervisor's start-up.
if TYPE_CHECKING:
    from typing import Any

Message = tuple["Any", ...]

# Covers messages and journal records. It is part of the socket's name, so that two versions never connect.
VERSION = 3

# The descriptors that a supervisor starts with.
LOCK_FD, JOURNAL_FD, LISTENER_FD, OWNER_FD = HANDED_DOWN = (3, 4, 5, 6)
# The descriptor on which a Python host finds its link to the supervisor.
LINK_FD = 3

# Orders
START = "start"  # attempt, argv, cwd, env, log, timeout, call, capture, masks, refused, secret
STOP = "stop"  # attempt, why
FORGET = "forget"  # attempt
ADOPT = "adopt"  # attempt
FOLLOW = "follow"
DEADLINE = "deadline"  # the monotonic time at which all tasks are killed, unless a later one has come

# Reports
READY = "ready"
ENDED = "ended"  # attempt, at, code, stopped, error, output, tail, retry_after (which may be left out)
NEVER_BEGAN = "never began"  # attempt
PRINTED = "printed"  # attempt, data

# The reason for stopping tasks whose owner has gone.
ORPHANED = "orphaned"
# And for killing those whose owner let its deadline pass.
CUT_OFF = "cut off"

# The entry of an order's environment that holds a script. No variable can have this name.
SCRIPT_TEXT = "=script"
# What stands for the path of that script's file in the order's arguments.
SCRIPT_PATH = "\0script"

# Every task carries this variable, so that it can be found even if its supervisor dies before noting its pid.
MARK = "FLOWRUN_LAUNCH"

MARSHAL_VERSION = 4  # Fixed, because the two ends may run different Pythons after an upgrade.
CHUNK = 65536
MAX_LOG_SIZE = 100 * 1024 * 1024
MAX_OUTPUT = 4 * 1024 * 1024
TOO_LARGE = "its output is over the limit of 4 MiB; write it to a file and pass on the path"
TAIL = 1024  # what is kept of output that has no log
_CHUNKS_PER_TURN = 32
_MAX_BACKLOG = 16 * 1024 * 1024


class Channel:
    """One end of a connection. It never blocks, so neither end can deadlock against the other."""

    __slots__ = ("_poller", "_received", "_waiting", "broken", "descriptor", "unsent")

    def __init__(self, descriptor: int, poller: select.poll) -> None:
        os.set_blocking(descriptor, False)
        poller.register(descriptor, select.POLLIN)
        self.descriptor = descriptor
        self.unsent = bytearray()
        self.broken = False  # the other end has gone, and all that it sent has been received
        self._poller = poller
        self._received = bytearray()
        self._waiting = False

    def send(self, messages: list[Message]) -> None:
        frame = marshal.dumps(messages, MARSHAL_VERSION)
        self.unsent += len(frame).to_bytes(8)
        self.unsent += frame
        self.flush()

    def flush(self) -> None:
        """Send what fits, and have the poller say when more will."""
        try:
            del self.unsent[: os.write(self.descriptor, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()  # The other end has gone, which `receive` will find.
        if self._waiting != bool(self.unsent):
            self._waiting = not self._waiting
            self._poller.modify(self.descriptor, select.POLLIN | (select.POLLOUT if self._waiting else 0))

    def receive(self) -> list[Message]:
        received = self._received
        for _ in range(_CHUNKS_PER_TURN):
            try:
                data = os.read(self.descriptor, CHUNK)
            except BlockingIOError:
                break
            except OSError:
                data = b""
            received += data
            if len(data) < CHUNK:
                self.broken = not data
                break
        messages: list[Message] = []
        while len(received) >= (end := 8 + int.from_bytes(received[:8])):
            messages += marshal.loads(received[8:end])
            del received[:end]
        return messages

    def close(self) -> None:
        self._poller.unregister(self.descriptor)
        os.close(self.descriptor)


def mark(supervisor: str, attempt: str) -> str:
    return f"{supervisor}.{attempt.encode(errors='replace').hex()}"


def host_mark(supervisor: str) -> str:
    """For Python hosts. A call's process and its forks show this one, since they keep the host's start-up variables."""
    return mark(supervisor, "")


def wake_pipe(poller: select.poll) -> tuple[int, int]:
    """A pipe, to read and to write, that ends the poller's wait when it is written to."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    poller.register(reader, select.POLLIN)
    return reader, writer


def notice(text: str) -> bytes:
    """A line of our own among a task's output."""
    return f"\n[flowrun: {text}]\n".encode()


class OwnerConnection:
    """The supervisor's side of the connection: one owner at a time, or none."""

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
