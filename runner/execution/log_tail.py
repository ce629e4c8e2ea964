"""Read a log as it grows, though the supervisor may cut its middle out meanwhile."""

import re
from collections.abc import Callable, Iterator

from runner.execution.supervisor.protocol import MAX_LOG_SIZE, notice

CHUNK = 1 << 18
CUT_AT = MAX_LOG_SIZE * 4 // 5
_CUT = re.compile(rb"\n\[flowrun: the log is too long: ([\d,]+) bytes are left out here]\n")

ReadAt = Callable[[int, int], bytes]  # at most so many bytes, from that offset


class LogFollower:
    """Continues from where it stopped."""

    def __init__(self, cut_at: int = CUT_AT) -> None:
        self._cut_at = cut_at
        self._position = 0  # in all that the task wrote, cut or not

    def read(self, read_at: ReadAt) -> Iterator[bytes]:
        while data := self._next(read_at):
            yield data

    def _next(self, read_at: ReadAt) -> bytes:
        if self._position < self._cut_at:
            data = read_at(min(CHUNK, self._cut_at - self._position), self._position)
        else:
            while True:
                cut, marker = find_cut(read_at, self._cut_at)
                if (lost := self._cut_at + cut - self._position) > 0:
                    self._position += lost
                    return notice(f"the log is too long: {lost:,} bytes are left out here")
                data = read_at(CHUNK, self._position - cut + marker)
                if find_cut(read_at, self._cut_at) == (cut, marker):
                    break
        self._position += len(data)
        return data


def find_cut(read_at: ReadAt, cut_at: int) -> tuple[int, int]:
    """How many bytes are missing, and the size of the line that says so."""
    found = _CUT.match(read_at(128, cut_at))
    return (int(found[1].replace(b",", b"")), found.end()) if found else (0, 0)
