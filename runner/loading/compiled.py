"""What comes of reading one file. It does not depend on the rest of the disk, so it can be cached."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from runner.model.definitions import Workflow
from runner.model.errors import Problem


class Expectation(NamedTuple):
    """Something that should be on the disk, which is looked for at every load."""

    kind: Literal["folder", "program"]
    path: str
    warning: Problem  # for when it is not there

    def unmet(self) -> Problem | None:
        if self.kind == "folder":
            return None if os.path.isdir(self.path) else self.warning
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
    waiter: str = ""  # the task that cannot end before it, if that is what the name is for


class Compiled(NamedTuple):
    problems: Sequence[Problem]
    name: str = ""  # the workflow's; empty if the file is too broken to tell
    workflow: Workflow | None = None  # only without errors
    settings: Mapping[str, Any] = {}  # the valid keys of a settings file
    expectations: Sequence[Expectation] = ()
    local_zone: str | None = None  # what `local` stood for, if the file uses it
    links: Sequence[Link] = ()
