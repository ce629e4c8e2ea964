"""Tasks' output for display: whole lines, each after its task's name."""

from runner.cli.ansi import RESET, one_line, only_colour, paint, shorten
from runner.cli.terminal import Terminal

MAX_LINE_BYTES = 64 * 1024
MAX_LABEL_WIDTH = 32
KEPT_END = 7


class TaskOutput:
    """Holds each task's unfinished line, so that tasks which run side by side never share one."""

    def __init__(self, terminal: Terminal, *, labelled: bool = True) -> None:
        self._terminal = terminal
        self._labelled = labelled
        self._unfinished: dict[str, bytes] = {}
        self._width = 0

    def label(self, task: str) -> str:
        """The task's name, as wide as the widest so far."""
        name = one_line(task)
        if len(name) > MAX_LABEL_WIDTH:  # Its end may be an item's index.
            name = shorten(name, MAX_LABEL_WIDTH - KEPT_END) + name[-KEPT_END:]
        width = self._terminal.measure(name)
        self._width = max(self._width, width)
        return name + " " * (self._width - width)

    def feed(self, task: str, data: bytes) -> bytes:
        whole, newline, rest = (self._unfinished.pop(task, b"") + data).rpartition(b"\n")
        shown = [self._render(task, whole)] if newline else []
        while len(rest) > MAX_LINE_BYTES:
            cut = _character_start(rest, MAX_LINE_BYTES)
            shown.append(self._render(task, rest[:cut]))
            rest = rest[cut:]
        if rest:
            self._unfinished[task] = rest
        return b"".join(shown)

    def finish(self, task: str) -> bytes:
        rest = self._unfinished.pop(task, None)
        return self._render(task, rest) if rest else b""

    def aside(self, task: str, text: str) -> bytes:
        """A line from flowrun, shown among the task's output."""
        label = f"{self.label(task)} " if self._labelled else ""
        return self._terminal.encode([paint(f"{label}── {text}", "dim")])

    def finish_all(self) -> bytes:
        return b"".join(self.finish(task) for task in list(self._unfinished))

    def _render(self, task: str, lines: bytes) -> bytes:
        prefix = f"{paint(self.label(task), 'accent')} {paint('│', 'dim')} " if self._labelled else ""
        if not self._terminal.is_terminal:
            raw = self._terminal.encode([prefix])[:-1]
            return raw + lines.replace(b"\n", b"\n" + raw) + b"\n"
        # A progress bar redraws itself after a carriage return; each drawing gets a line.
        text = lines.decode(errors="replace").replace("\r\n", "\n").strip("\r").replace("\r", "\n")
        safe = only_colour(text).split("\n")
        return self._terminal.encode(prefix + line + (RESET if "\x1b" in line else "") for line in safe)


def _character_start(data: bytes, position: int) -> int:
    """The nearest place at or before `position` that is not inside a UTF-8 character."""
    return next((at for at in range(position, position - 4, -1) if data[at] & 0xC0 != 0x80), position)
