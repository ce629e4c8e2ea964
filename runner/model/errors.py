"""Errors that a person can act on, and so are shown without a traceback.

A message that names an argument or a command is a `Text`, so that each front can spell those its own way:

    FlowrunError("run 2 has not ended", Text("wait for it, or end it with ", Command("cancel", 2)))
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Self

_FLAGS = {"params": "-p", "tasks": "-t", "all_jobs": "--all", "from_task": "--from"}  # any other is --NAME
_WORDS: dict[object, str] = {None: "VALUE", True: "true", False: "false"}


class Argument(NamedTuple):
    """An argument of an operation, perhaps with a value to suggest. Its `str` is the command line's spelling."""

    name: str
    value: str | bool | list[str] | Mapping[str, str | bool | None] | None = None  # None in it: any value

    def __str__(self) -> str:
        flag, value = _FLAGS.get(self.name, f"--{self.name}"), self.value
        if value is None or isinstance(value, bool):
            return flag
        if isinstance(value, Mapping):
            value = [f"{key}={_WORDS.get(each, each)}" for key, each in value.items()]
        return " ".join(f"{flag} {_quoted(word)}" for word in ([value] if isinstance(value, str) else value))


class Command(NamedTuple):
    """An operation to suggest, which `Project` has too. Its `str` is the command line's spelling."""

    name: str
    target: str | int | None = None  # a workflow, a job or a run
    arguments: Sequence[Argument] = ()

    def __str__(self) -> str:
        target = [] if self.target is None else [_quoted(str(self.target))]
        return f"`flowrun {' '.join([self.name, *target, *map(str, self.arguments)])}`"


def _quoted(word: str) -> str:
    import shlex

    return shlex.quote(word)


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
    code: Literal["", "unknown_workflow"] = ""  # for the few that a caller treats differently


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
