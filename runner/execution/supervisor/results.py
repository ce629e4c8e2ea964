"""What a task hands back apart from its log: captured standard output, or a function's reply."""

import marshal
import os

from .protocol import MARSHAL_VERSION, Message

MAX_OUTPUT = 4 * 1024 * 1024
_PID_SIZE = 8
TOO_LARGE = "its output is over the limit of 4 MiB; write it to a file and pass on the path"


class Capture:
    __slots__ = ("_data",)

    def __init__(self) -> None:
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        if len(self._data) <= MAX_OUTPUT + _PID_SIZE + 1:
            self._data += data

    def outcome(self) -> tuple[str | None, bytes | None]:
        """The error and the output."""
        return _within_limit(self._data)


class Conversation(Capture):
    """With a call's process, which gives its pid, is sent its request, and replies."""

    __slots__ = ("_unsent",)

    def __init__(self, request: Message) -> None:
        super().__init__()
        body = marshal.dumps((*request, MAX_OUTPUT), MARSHAL_VERSION)
        self._unsent = memoryview(len(body).to_bytes(8) + body)

    @property
    def pid(self) -> int:
        """0 until it has said."""
        return int.from_bytes(self._data[:_PID_SIZE]) if len(self._data) >= _PID_SIZE else 0

    def send(self, line: int) -> bool:
        """Send what fits of the request. Returns whether there is more."""
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(line, self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            return False
        return bool(self._unsent)

    def outcome(self) -> tuple[str | None, bytes | None]:
        kind, body = self._data[_PID_SIZE : _PID_SIZE + 1], self._data[_PID_SIZE + 1 :]
        if kind == b"=":
            return _within_limit(body)
        return body.decode(errors="replace") if kind == b"!" else None, None


def not_kept(cause: str) -> bytes:
    """In the form that model/outputs.py reads."""
    import json

    return b'{"not kept":NaN,"cause":%b}' % json.dumps(cause).encode()


def _within_limit(output: bytearray) -> tuple[str | None, bytes | None]:
    return (TOO_LARGE, None) if len(output) > MAX_OUTPUT else (None, bytes(output))
