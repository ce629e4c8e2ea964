"""Know what must be masked: the project's secrets and credentials, in each form that a program may print them."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from runner.execution.refusal import LaunchRefused
from runner.execution.variables import OWN_CREDENTIALS, Scope, beside, environment, levels
from runner.model.definitions import Task, Workflow
from runner.statements import as_text, parse_template

# A part of a secret that is shorter, such as a line with one brace, gives nothing away and occurs everywhere.
SHORTEST_PART = 4
_LOOK_AT_FILES_EVERY = 1.0


class Secrets:
    """Any task can read what another declares, so each is masked with those of the whole project."""

    def __init__(self, workflows: Callable[[], Mapping[str, Workflow]]) -> None:
        self._workflows = workflows
        self._surveyed: Mapping[str, Workflow] | None = None
        self._names: set[str] = set()
        self._values: frozenset[str] = frozenset()
        self._files: dict[str, int | None] = {}  # the env files behind the values, and when each was changed
        self._look_at = 0.0

    def masks(self, workflow: Workflow, task: Task | None, scope: Scope, others: Iterable[Any]) -> tuple[bytes, ...]:
        """`others` are secret outputs and credentials that only this attempt knows."""
        self._refresh()
        # A run keeps its definition, which may declare what today's no longer does.
        names = (*self._names, *workflow.secrets, *(task.secrets if task else ()))
        if not (names or others or self._values):
            return ()
        own = [scope.get(name, "") for name in names] + [text for other in others for text in _texts(other)]
        return _masks(self._values.union(own))

    def _refresh(self) -> None:
        workflows = self._workflows()
        if workflows is not self._surveyed or (self._files and self._files_changed()):
            self._survey(workflows)

    def _files_changed(self) -> bool:
        if (now := time.monotonic()) < self._look_at:
            return False
        self._look_at = now + _LOOK_AT_FILES_EVERY
        return any(_changed_at(path) != stamp for path, stamp in self._files.items())

    def _survey(self, workflows: Mapping[str, Workflow]) -> None:
        self._surveyed, self._names, self._files = workflows, set(), {}
        values = set(_own_credentials())
        for workflow, task in _holders(workflows):
            for level in levels(workflow, task):
                for path in (beside(workflow, name) for name in level.files):
                    if path not in self._files:
                        self._files[path] = _changed_at(path)
            scope = environment(workflow, task)
            names = (*workflow.secrets, *(task.secrets if task else ()))
            self._names.update(names)
            values.update(scope.get(name, "") for name in names)
            values.update(_credentials(task or workflow, scope))
        # A task that sets another value can still find ours.
        self._values = frozenset(values.union(os.environ.get(name, "") for name in self._names) - {""})


def _own_credentials() -> Iterator[str]:
    """No task inherits them, but one can come upon them, as in our process's environment."""
    for name in OWN_CREDENTIALS:
        if value := os.environ.get(name):
            yield value
            if "://" in value:
                from runner.execution.credentials import in_database_url

                yield from in_database_url(value)


def _holders(workflows: Mapping[str, Workflow]) -> Iterator[tuple[Workflow, Task | None]]:
    for workflow in workflows.values():
        if workflow.secrets or workflow.notify:
            yield workflow, None
        for task in workflow.tasks.values():
            if task.secrets or task.notify or task.http or (workflow.secrets and task.env_file):
                yield workflow, task


def _credentials(holder: Workflow | Task, scope: Scope) -> Iterator[str]:
    """Those that can be told without a run."""
    for template in holder.notify.to if holder.notify else ():
        from runner.execution.credentials import in_url

        url = _known_start(template, scope)
        if len(url.partition("://")[2]) >= SHORTEST_PART:
            yield from (url, *in_url(url))
    if isinstance(holder, Task) and holder.http:
        from runner.execution.http_requests import known_credentials

        yield from known_credentials(holder, scope)


def _known_start(template: str, scope: Scope) -> str:
    """Up to the first value that only a run has."""
    text = ""
    with suppress(LaunchRefused):
        for part in parse_template(template).parts:
            text += part if isinstance(part, str) else scope.part(part, "notify")
    return text


def _changed_at(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except (OSError, ValueError):
        return None


def _texts(value: Any) -> list[str]:
    """A secret output may be a structure, of which a task is given one part."""
    texts, parts = [as_text(value)], [value]
    for part in parts:
        if isinstance(part, dict | list):
            parts += part.values() if isinstance(part, dict) else part
        elif isinstance(part, str) and len(part) >= SHORTEST_PART:
            texts.append(part)
    return texts


@lru_cache(maxsize=16)
def _masks(values: frozenset[str]) -> tuple[bytes, ...]:
    return tuple(sorted({form for value in values if value.strip() for form in _forms(value)}))


@lru_cache(maxsize=1024)
def _forms(value: str) -> set[bytes]:
    from urllib.parse import quote, quote_plus

    lines = [line for line in map(str.strip, value.splitlines()) if len(line) >= SHORTEST_PART]
    forms: set[bytes] = set()
    for text in {value.strip(), *lines}:
        raw = _encoded(text)
        escaped = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        escaped |= {each.replace("/", "\\/") for each in escaped}
        twice = {json.dumps(each, ensure_ascii=False)[1:-1] for each in escaped}  # JSON in a function's text result
        forms.update(map(_encoded, {text, repr(text)[1:-1], quote(raw), quote(raw, ""), quote_plus(raw)}))
        forms.update(map(_encoded, escaped | twice))
    return forms


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a character, which JSON allows
        return text.encode(errors="backslashreplace")
