"""Write standard output and standard error from threads, so that a stalled or closed reader stops no work."""

import json
import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from runner.cli.ansi import paint, warning_line
from runner.cli.terminal import Terminal, write_some
from runner.model.text import counted

CAPACITY = 32 * 1024 * 1024
CLOSE_TIMEOUT = 3.0  # seconds without a byte taken before `close` gives up
BATCH_PAUSE = 0.02
FOOTER_PAUSE = 0.1
# A write returns only when all of it is taken, so small ones tell a slow reader from a stalled one.
PIPE_CHUNK = 4096


class Writer:
    """A bounded queue of whole lines in front of a file descriptor. `put` never blocks."""

    def __init__(self, descriptor: int, gap_notice: Callable[[int], bytes]) -> None:
        self._descriptor, self._gap_notice = descriptor, gap_notice
        self._chunk = CAPACITY if stat.S_ISREG(os.fstat(descriptor).st_mode) else PIPE_CHUNK
        self._lock = threading.Lock()
        self._queue: list[bytes] = []
        self._batch = b""  # being written; `_sent` of it has been
        self._sent = 0
        self._accepted = self._written = 0  # bytes, each counted by one thread only
        self._gap = self._dropped = 0  # lines: since the last notice, and in all
        self._footer: Callable[[], bytes] | None = None
        self._footer_height = 0
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="console", daemon=True)
        self._thread.start()

    def put(self, lines: bytes, *, essential: bool = False) -> None:
        """Queue `lines`, or count them as dropped if the queue is full and they are not `essential`."""
        if not lines:
            return
        if self._accepted - self._written >= CAPACITY and not essential:
            self._gap += lines.count(b"\n")
            return
        self._enqueue(lines)

    def set_footer(self, footer: Callable[[], bytes] | None) -> None:
        """Keep the lines that `footer` returns below all else. It is called on the writer's thread."""
        self._footer = footer
        self._wake.set()

    def close(self) -> int:
        """Wait for as long as the reader keeps reading. Returns how many lines it never got."""
        self._footer = None
        self._enqueue(b"")
        self._closing.set()
        self._wake.set()
        written, deadline = -1, 0.0
        while self._thread.is_alive():
            if written != self._written:
                written, deadline = self._written, time.monotonic() + CLOSE_TIMEOUT
            elif time.monotonic() > deadline:
                break
            self._thread.join(BATCH_PAUSE)
        with self._lock:
            return self._dropped + self._batch.count(b"\n", self._sent) + sum(p.count(b"\n") for p in self._queue)

    def _enqueue(self, lines: bytes) -> None:
        if self._gap:
            lines = self._gap_notice(self._gap) + lines
            self._dropped += self._gap
            self._gap = 0
        with self._lock:
            self._queue.append(lines)
        self._accepted += len(lines)
        if not self._wake.is_set():
            self._wake.set()

    def _work(self) -> None:
        # A signal taken by this thread would not wake the loop.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD})
        while True:
            self._wake.wait(FOOTER_PAUSE if self._footer else None)
            self._wake.clear()
            is_last = self._closing.is_set()
            self._write_batch()
            if is_last:
                return
            # Letting lines gather spares the loop a thread switch for each of them.
            if self._closing.wait(BATCH_PAUSE):
                self._wake.set()

    def _write_batch(self) -> None:
        with self._lock:
            self._batch, self._sent, self._queue = b"".join(self._queue), 0, []
        footer = draw() if (draw := self._footer) else b""
        if self._footer_height:
            self._send(b"\r\x1b[%dA\x1b[J" % self._footer_height)
        batch = memoryview(self._batch)
        while self._sent < len(batch):
            size = self._send(batch[self._sent : self._sent + self._chunk])
            self._sent += size
            self._written += size
        self._send(footer)
        self._footer_height = footer.count(b"\n")

    def _send(self, data: bytes | memoryview) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[write_some(self._descriptor, rest) :]
        except (BrokenPipeError, ConnectionResetError):
            pass  # The reader has all that it wanted, as with `head`.
        except OSError:
            self._dropped += bytes(rest).count(b"\n")  # A full disk, or a terminal that has hung up.
        return len(data)


class OutputStream(NamedTuple):
    terminal: Terminal
    writer: Writer

    def show(self, lines: Iterable[str], *, essential: bool = False) -> None:
        self.writer.put(self.terminal.encode(lines), essential=essential)


class Console:
    """If both streams lead to one place they share a writer, which keeps their lines in order."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        out = Writer(sys.stdout.fileno(), _gap_in_json if as_json else self._gap_in_words)
        is_shared = os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
        err = out if is_shared else Writer(sys.stderr.fileno(), self._gap_in_words)
        self.out, self.messages = OutputStream(Terminal(sys.stdout), out), OutputStream(Terminal(sys.stderr), err)
        self.results = self.messages if as_json else self.out  # With --json, standard output has nothing else.

    def answer(self, value: object, lines: Iterable[str] = ()) -> None:
        """Print `value` with --json, and `lines` without it."""
        terminal, writer = self.out
        writer.put(terminal.encode_json(value) if self._as_json else terminal.encode(lines), essential=True)

    def close(self) -> None:
        lost = self.out.writer.close()
        if self.messages.writer is not self.out.writer:
            if lost:
                warning = warning_line(f"standard output did not take {counted(lost, 'line')}")
                self.messages.show([warning], essential=True)
            self.messages.writer.close()

    def _gap_in_words(self, lines: int) -> bytes:
        text = f"… {counted(lines, 'line')} dropped: the reader fell behind"
        return self.messages.terminal.encode([paint(text, "warn")])


def _gap_in_json(lines: int) -> bytes:
    return json.dumps({"event": "dropped", "lines": lines}).encode() + b"\n"
