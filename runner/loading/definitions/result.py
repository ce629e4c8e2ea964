"""What comes of reading one file. It depends on the rest of the disk only through `bases`, so it can be cached."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from runner.actions import has_output, is_join
from runner.model.definitions import FileSecrets, Task, Workflow
from runner.model.errors import Problem
from runner.model.text import quote


class Expectation(NamedTuple):
    """Something that should be on the disk, which is looked for at every load."""

    kind: Literal["folder", "program", "file"]
    path: str
    warning: Problem  # for when it is not there

    def unmet(self) -> Problem | None:
        if self.kind == "folder":
            return None if os.path.isdir(self.path) else self.warning
        if self.kind == "file":
            return None if os.path.exists(self.path) else self.warning
        if not os.path.isfile(self.path):
            return self.warning
        if not os.access(self.path, os.X_OK):
            message = f"{os.path.basename(self.path)!r} is not executable"
            return self.warning._replace(message=message, hint="make it so with chmod +x")
        return None


class Link(NamedTuple):
    """A name in another file, for the project to check."""

    workflow: str
    task: str  # empty for all of it
    path: Sequence[str | int]  # where it is written
    waiter: str = ""  # the task that waits for it, if any
    purpose: str = ""  # `call` to run it, `output` to read that
    params: Mapping[str, Any] = {}  # of a call


class Compiled(NamedTuple):
    problems: Sequence[Problem]
    name: str = ""  # the workflow's; empty if the file is too broken to tell
    workflow: Workflow | None = None  # only without errors
    settings: Mapping[str, Any] = {}  # the valid keys of a settings file
    expectations: Sequence[Expectation] = ()
    local_zone: str | None = None  # what `local` stood for, if the file uses it
    links: Sequence[Link] = ()
    bases: Mapping[str, str] = {}  # the files that it extends, each with its digest; empty if it cannot be read
    expires: int | None = None  # when it must be compiled again, since a problem names a time that has passed
    secrets: FileSecrets = FileSecrets()


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def lacks_output(task: Task) -> tuple[str, str] | None:
    """A message and a hint, unless its output is kept for other tasks to read."""
    if is_join(task):
        return f"{quote(task.name)} has no action, and so no output", "name one of the tasks that it needs"
    if task.output == "secret":
        return f"the output of {quote(task.name)} is secret, and is erased when its run ends", "make it in this run"
    if not has_output(task):
        return f"{quote(task.name)} keeps no output", "add 'output: text', 'output: lines' or 'output: json' to it"
    return None
