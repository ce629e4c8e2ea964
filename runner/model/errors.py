"""Errors that a person can act on, and so are shown without a traceback.

A message that names an argument or a command is a `Text`, so that each front can spell those its own way:

    FlowrunError("run 2 has not ended", Text("wait for it, or end it with ", Command("cancel", 2)))
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

_FLAGS = {"params": "-p", "tasks": "-t", "all_jobs": "--all", "from_task": "--from"}  # any other is --NAME


class Argument(NamedTuple):
    """An argument of an operation. Its `str` is the command line's spelling."""

    name: str
    value: str | bool | None = None  # one to suggest; for `params`, the name of a parameter

    def __str__(self) -> str:
        flag = _FLAGS.get(self.name, f"--{self.name}")
        if not isinstance(self.value, str):
            return flag
        return f"{flag} {self.value}=VALUE" if self.name == "params" else f"{flag} {self.value}"


class Command(NamedTuple):
    """An operation to suggest. Its `str` is the command line's spelling."""

    name: str
    target: str | int | None = None  # a workflow, a job or a run
    argument: Argument | None = None

    def __str__(self) -> str:
        return f"`flowrun {' '.join(str(word) for word in self if word is not None)}`"


Spelling = Callable[[Argument | Command], str]


class Text(str):
    """A string in the command line's spelling that keeps its parts. An f-string loses them, so nest it instead."""

    parts: tuple[str | Argument | Command, ...]

    def __new__(cls, *parts: str | Argument | Command) -> Self:
        text = super().__new__(cls, "".join(map(str, parts)))
        text.parts = parts
        return text


def spell(text: str, spelling: Spelling) -> str:
    """A plain string, as one front says it."""
    if not isinstance(text, Text):
        return text
    return "".join(spell(part, spelling) if isinstance(part, str) else spelling(part) for part in text.parts)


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
