"""A task's log file: made at the first byte, capped, and never a reason for the task to fail."""

import os

LIMIT = 100 * 1024 * 1024


class Log:
    """Past the limit, the latest output is moved up to follow the first 80% and a marker, and writing continues."""

    __slots__ = ("_cut", "_limit", "_marker_size", "_path", "_size", "_unwritten")

    def __init__(self, path: str, limit: int = LIMIT) -> None:
        self._path = path
        self._limit = limit
        self._size = 0
        self._cut = 0  # bytes taken out of the middle
        self._marker_size = 0
        self._unwritten = 0  # bytes lost to errors that the file does not tell of yet

    def write(self, data: bytes) -> None:
        try:
            # Opened afresh each time, which costs little and halves the descriptors that a task needs.
            descriptor = self._open()
            try:
                self._size = os.lseek(descriptor, 0, os.SEEK_END)
                if self._unwritten:
                    self._append(descriptor, notice(f"up to {self._unwritten:,} bytes of output could not be written"))
                    self._unwritten = 0
                self._append(descriptor, data)
                if self._size > self._limit:
                    self._cut_middle(descriptor)
            finally:
                os.close(descriptor)
        except OSError:
            self._unwritten += len(data)

    def finish(self) -> None:
        if self._unwritten:
            self.write(b"")

    def _open(self) -> int:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
        try:
            return os.open(self._path, flags, 0o600)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            return os.open(self._path, flags, 0o600)

    def _append(self, descriptor: int, data: bytes) -> None:
        while data:
            written = os.write(descriptor, data)
            self._size += written
            data = data[written:]

    def _cut_middle(self, descriptor: int) -> None:
        head, tail = self._limit * 4 // 5, self._limit // 20
        end = os.pread(descriptor, tail, self._size - tail)
        os.ftruncate(descriptor, head)
        self._cut += self._size - tail - head - self._marker_size
        marker = notice(f"the log is too long: {self._cut:,} bytes are left out here")
        self._size, self._marker_size = head, len(marker)
        self._append(descriptor, marker + end)


def notice(text: str) -> bytes:
    """A line of our own among a task's output."""
    return f"\n[flowrun: {text}]\n".encode()
