"""A file's text, and the problems found at places in it."""

import json
import re
from functools import cached_property
from typing import Literal

from runner.model.errors import Problem

Severity = Literal["error", "warning"]

_LONGEST_LINE_SHOWN = 2000  # generated files can hold every task, and so every problem, on one line
_TEMPLATE = r"\$\{\{[^}]*}}"
_URL = rf"(?i)\b([a-z][a-z0-9+]{{1,20}})://((?:[,\]}}]*(?:{_TEMPLATE}|[^\s'\",\]}}]))+)"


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
        text = self.line(line)
        shown = text if len(text) <= _LONGEST_LINE_SHOWN else ""
        if "://" in text:
            shown = re.sub(_URL, _masked, shown)
            message = re.sub(_URL, lambda url: _masked(url) if url[0].rstrip(".") in text else url[0], message)
        return Problem(severity, self.file, line, column, message, hint, shown)

    def report(self, severity: Severity, line: int, column: int, message: str, hint: str) -> None:
        if line not in self.excused_lines:
            self.problems.append(self.problem(severity, line, column, message, hint))

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def _masked(url: re.Match[str]) -> str:
    """A star for each character, so that columns hold. A web host and templates stay; a hook's path is its secret."""
    scheme, rest = url.groups()
    if scheme.lower() == "file":
        return url[0]
    hidden = re.sub(rf"({_TEMPLATE}|[/?@])|.", lambda part: part[1] or "*", rest)
    if scheme.lower() in ("http", "https") and (host := re.match(r"(?:[^?]*@)?([^/?#]*)", rest)):
        hidden = hidden[: host.start(1)] + host[1] + hidden[host.end(1) :]
    return f"{scheme}://{hidden}"


def split_lines(content: bytes) -> list[str]:
    return re.split("\r\n|[\r\n\x85\u2028\u2029]", content.decode(json.detect_encoding(content), "replace"))


def quote(text: object) -> str:
    """A user's text for a message: escaped, and cut short if it is long."""
    whole = str(text)
    return repr(whole if len(whole) <= 80 else whole[:77] + "...")
