"""A file's text, and the problems found at places in it."""

import json
import re
from bisect import bisect_left
from functools import cached_property
from itertools import accumulate
from typing import Literal

from runner.model.errors import Problem
from runner.secrets.names import MIN_LENGTH
from runner.secrets.patterns import Span
from runner.secrets.redactor import HIDDEN, replace

Severity = Literal["error", "warning"]

_MAX_LINE_SHOWN = 2000  # generated files can hold every task, and so every problem, on one line
_QUOTED_FROM = 400  # how far past its line a message may quote a value that continues


class Source:
    def __init__(self, file: str, content: bytes) -> None:
        self.file, self.content = file, content
        self.problems: list[Problem] = []
        self.excused_lines: set[int] = set()  # their syntax is wrong, so any further complaint would be a guess

    @cached_property
    def lines(self) -> list[str]:
        """The text, broken where YAML counts a new line."""
        return split_lines(self.content)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if number <= len(self.lines) else ""

    def problem(self, severity: Severity, line: int, column: int, message: str, hint: str) -> Problem:
        from runner.loading.yaml_tree.private_text import without_values

        text, starts, spans = self._private
        start = starts[min(line, len(starts)) - 1]
        end = start + len(self.line(line))
        near = spans[max(bisect_left(spans, (start, 0)) - 1, 0) : bisect_left(spans, (end + _QUOTED_FROM, 0))]
        shown = ""
        if end - start <= _MAX_LINE_SHOWN:
            within = [(max(first, start) - start, last - start) for first, last in near if first < end and last > start]
            # A value before the mistake keeps its length, so that the column stays right.
            shown = replace(text[start:end], [span for span in within if span[1] >= column], lambda _: HIDDEN)
            shown = replace(shown, [span for span in within if span[1] < column], lambda value: "*" * len(value))
        place = start + column - 1
        values = [
            text[first:last]
            for first, last in near
            if last > max(start, place - _QUOTED_FROM) and first < place + _QUOTED_FROM
            if first < end or last - first >= MIN_LENGTH
        ]
        message, hint = without_values(message, values), without_values(hint, values)
        return Problem(severity, self.file, line, column, message, hint, shown)

    @cached_property
    def _private(self) -> tuple[str, list[int], list[Span]]:
        """The text, where each of its lines starts, and the parts of it that are never shown."""
        from runner.loading.yaml_tree.private_text import private_spans

        text = "\n".join(self.lines)
        return text, [0, *accumulate(len(line) + 1 for line in self.lines)], private_spans(text)

    def report(self, severity: Severity, line: int, column: int, message: str, hint: str) -> None:
        if line not in self.excused_lines:
            self.problems.append(self.problem(severity, line, column, message, hint))

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def split_lines(content: bytes) -> list[str]:
    return re.split("\r\n|[\r\n\x85\u2028\u2029]", content.decode(json.detect_encoding(content), "replace"))
