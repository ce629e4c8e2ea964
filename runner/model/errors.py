"""Errors that a person can act on, and so are shown without a traceback."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Problem(NamedTuple):
    """A mistake, or a likely one, at a place in a file. Lines and columns count from 1."""

    severity: Literal["error", "warning"]
    file: str
    line: int
    column: int
    message: str
    hint: str
    source: str = ""  # the line itself


class FlowrunError(Exception):
    """Bad input or usage."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


class NotFoundError(FlowrunError):
    """No such workflow, job, task or run."""


class InvalidProjectError(FlowrunError):
    """The files that a command depends on have errors."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        errors = (problem for problem in problems if problem.severity == "error")
        super().__init__("\n".join(f"{e.file}:{e.line}:{e.column}: {e.message}" for e in errors))
        self.problems = problems
