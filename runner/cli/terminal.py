"""A stream that a person may be reading: its colour, its width, and laying lines out to fit.

rich measures, wraps and crops, and is imported only for a terminal.
"""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from runner.cli.ansi import paint, printable, uncoloured, warning_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

GAP = "  "
MIN_COLUMN_WIDTH = 16
MAX_PADDING = 60
ENCODING_ERRORS = "flowrun.look-alike"
_LOOK_ALIKES = dict(zip("✓✗▶○◌↻⊘■–→…·│┬├└─━×", "+x>o.~!#->.-||||-=x", strict=True))


def prepare_streams() -> None:
    """Make the standard streams safe to write to, whatever the locale and even if they were closed."""
    codecs.register_error(ENCODING_ERRORS, _look_alike)
    # A closed stream's number would go to the next file opened, such as the database.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for descriptor, name in enumerate(("stdout", "stderr"), 1):
        stream = getattr(sys, name) or io.TextIOWrapper(io.FileIO(descriptor, "w", closefd=False))
        stream.reconfigure(errors=ENCODING_ERRORS)
        setattr(sys, name, stream)


def say(text: str, warning: bool) -> None:
    """On standard error, at once."""
    Terminal(sys.stderr).show([warning_line(printable(text)) if warning else printable(text)])


def _look_alike(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _LOOK_ALIKES.get(character) or ascii(character)[1:-1], error.start + 1


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty()
        self.is_capable = self.is_terminal and os.environ.get("TERM") != "dumb"
        self.has_colour = self.is_capable and not os.environ.get("NO_COLOR")

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(file=self.stream, force_terminal=True, color_system="standard")

    @property
    def width(self) -> int:
        return self._console.width if self.is_terminal else sys.maxsize

    def show(self, lines: Iterable[str]) -> None:
        self.write(self.encode(lines))

    def show_json(self, value: object) -> None:
        self.write(self.encode_json(value))

    def write(self, data: bytes) -> bool:
        """False if the reader has gone, as `head` does. That is no error, and leaves the exit status as it is."""
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[write_some(self.stream.fileno(), rest) :]
        except BrokenPipeError:
            return False
        return True

    def encode(self, lines: Iterable[str]) -> bytes:
        text = "\n".join([*lines, ""])
        return (text if self.has_colour else uncoloured(text)).encode(self.stream.encoding, ENCODING_ERRORS)

    def encode_json(self, value: object) -> bytes:
        import json

        # Indenting takes the slow encoder, so only a person gets it.
        return json.dumps(value, indent=2 if self.is_terminal else None).encode() + b"\n"

    def measure(self, text: str) -> int:
        text = uncoloured(text)
        if text.isascii() or not self.is_terminal:
            return len(text)
        from rich.cells import cell_len

        return cell_len(text)

    def pad(self, text: str, width: int) -> str:
        return text + " " * (width - self.measure(text))

    def crop(self, text: str, width: int) -> str:
        if self.measure(text) <= width:
            return text
        from rich.text import Text

        cropped = Text.from_ansi(text)
        cropped.truncate(max(width, 1), overflow="ellipsis")
        return self._to_line(cropped)

    def wrap(self, text: str, lead: str = "") -> list[str]:
        """`lead` then `text`, whose further lines start under its first."""
        if not self.is_terminal:
            return [lead + text]
        indent = self.measure(lead)
        first, *rest = self._fold(text, max(self.width - indent, MIN_COLUMN_WIDTH))
        return [lead + first, *(" " * indent + line for line in rest)]

    def table(self, rows: Iterable[Sequence[str]], header: Sequence[str] = (), indent: str = "") -> Iterator[str]:
        """Aligned columns. Empty ones are left out, and the widest wrap until the table fits."""
        body = list(rows)
        used = [index for index, column in enumerate(zip(*body, strict=True)) if any(column)]
        if header and body:
            body.insert(0, [paint(title, "dim") for title in header])
        body = [[row[index] for index in used] for row in body]
        widths = [max(map(self.measure, column)) for column in zip(*body, strict=True)]
        _shrink(widths, self.width - len(indent) - len(GAP) * (len(widths) - 1))
        for row in body:
            cells = [self._fold(cell, width) for cell, width in zip(row, widths, strict=True)]
            for depth in range(max(map(len, cells), default=0)):
                parts = (cell[depth] if depth < len(cell) else "" for cell in cells)
                padded = (self.pad(part, min(width, MAX_PADDING)) for part, width in zip(parts, widths, strict=True))
                yield (indent + GAP.join(padded)).rstrip()

    def _fold(self, text: str, width: int) -> list[str]:
        if self.measure(text) <= width:
            return [text]
        from rich.text import Text

        lines = Text.from_ansi(text).wrap(self._console, width)
        for line in lines:
            line.rstrip()
        return [self._to_line(line) for line in lines]

    def _to_line(self, text: "Text") -> str:
        segments = text.render(self._console)
        return "".join(style.render(part) if style else part for part, style, _ in segments)


def _shrink(widths: list[int], available: int) -> None:
    widths[:] = [min(width, max(available, MIN_COLUMN_WIDTH)) for width in widths]
    while widths and sum(widths) > available and max(widths) > MIN_COLUMN_WIDTH:
        widths[widths.index(max(widths))] -= 1


def write_some(descriptor: int, data: memoryview) -> int:
    """Like `os.write`, but waits even if another process has made the stream non-blocking."""
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        import select

        select.select([], [descriptor], [])
        return 0
