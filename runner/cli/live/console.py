"""Standard output and standard error, each behind a writer."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from runner.cli.ansi import paint
from runner.cli.live.writer import Writer
from runner.cli.terminal import Terminal
from runner.model.text import counted


class OutputStream(NamedTuple):
    screen: Terminal
    writer: Writer

    def show(self, lines: Iterable[str], *, essential: bool = False) -> None:
        self.writer.put(self.screen.encode(lines), essential=essential)

    def conclude(self, value: object, lines: Iterable[str] = ()) -> None:
        """The command's result: `value` as JSON, or `lines` if it is None."""
        self.writer.put(self.screen.encode(lines) if value is None else self.screen.encode_json(value), essential=True)


@contextmanager
def channels(*, as_json: bool) -> Iterator[tuple[OutputStream, OutputStream]]:
    """Standard output and standard error. Where both lead to one place they share a writer, to keep their order."""
    out_screen, err_screen = Terminal(sys.stdout), Terminal(sys.stderr)

    def in_words(lines: int) -> bytes:
        return err_screen.encode([paint(f"… {counted(lines, 'line')} dropped: the reader fell behind", "warn")])

    def in_json(lines: int) -> bytes:
        return json.dumps({"event": "dropped", "lines": lines}).encode() + b"\n"

    out = Writer(sys.stdout.fileno(), in_json if as_json else in_words)
    shared = os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    err = out if shared else Writer(sys.stderr.fileno(), in_words)
    try:
        yield OutputStream(out_screen, out), OutputStream(err_screen, err)
    finally:
        lost = out.close()
        if not shared:
            if lost:
                warning = f"{paint('warning:', 'warn')} standard output did not take {counted(lost, 'line')}"
                err.put(err_screen.encode([warning]), essential=True)
            err.close()
