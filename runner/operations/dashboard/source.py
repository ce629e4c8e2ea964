"""A workflow's file as it may be shown: without notify URLs, credentials and secret values."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import yaml

from runner.execution.credentials import is_credential
from runner.execution.secrets import Secrets
from runner.execution.supervisor.masking import hide
from runner.execution.variables import environment
from runner.loading.discovery import read_file
from runner.loading.limits import MAX_DEPTH
from runner.loading.source import split_lines
from runner.model.definitions import Workflow
from runner.model.errors import InvalidProjectError, NotFoundError
from runner.operations.dashboard.following import NamedWorkspace
from runner.operations.dashboard.views import SourceView

MOST_CHARACTERS = 2**20
HIDDEN = "***"
_ONLY_A_TEMPLATE = re.compile(r"(\w+ )?\$\{\{[^}'\"]*}}")
# Wherever a URL stands, comments included: its login, its query, and all of one that may be Apprise's.
_IN_URLS = (
    re.compile(r"(://)[^/?#\s]*(?=@)"),
    re.compile(r"(://[^\s?'\"]{1,2000}\?)[^\s'\"]+"),
    re.compile(r"(?i)(\b(?!https?:|file:|s3:|gs:)[a-z][a-z0-9]{1,20}://)[^\s'\"]*[^\s'\",\]}]"),
)


def source(workspace: NamedWorkspace, name: str) -> SourceView:
    try:
        workflow = workspace.workflow(name)
        file = workflow.file
    except InvalidProjectError as error:
        file = error.problems[0].file
        workflow = Workflow(name, file, {}, ())
    try:
        whole = "\n".join(split_lines(read_file(file)))
    except OSError as error:
        raise NotFoundError(f"cannot read {workspace.relative(file)}: {error.strerror}") from None
    text, is_whole = _without_credentials(whole, set(_notify_urls(workflow)))
    masks = Secrets(lambda: workspace.catalog.workflows).masks(workflow, None, environment(workflow, None), ())
    text = hide(text, [mask for mask in masks if b"\n" not in mask])  # each line of a secret is a mask too
    for pattern in _IN_URLS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    truncated = not is_whole or len(text) > MOST_CHARACTERS
    return {"file": workspace.relative(file), "text": text[:MOST_CHARACTERS], "truncated": truncated}


def _notify_urls(workflow: Workflow) -> Iterator[str]:
    for notify in (workflow.notify, *(task.notify for task in workflow.tasks.values())):
        yield from notify.to if notify else ()


def _without_credentials(text: str, known: set[str]) -> tuple[str, bool]:
    """And whether that is all of it: past a syntax error, there is no telling what a value is."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    scalars, end = [], 0
    try:
        for event, is_private in _scalars(text, known):
            start, end = (starts[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
            scalars.append((event, start, end, is_private))
        end = len(text)
    except yaml.YAMLError:
        pass
    pieces, position = [], 0
    for event, first, last, is_private in scalars:
        if is_private and event.value and not _ONLY_A_TEMPLATE.fullmatch(event.value):
            anchor = f"&{event.anchor} " if event.anchor else ""
            pieces += [text[position:first], anchor, HIDDEN, "\n" * text.count("\n", first, last)]
            position = last
    return "".join([*pieces, text[position:end]]), end >= len(text)


def _scalars(text: str, known: set[str]) -> Iterator[tuple[Any, bool]]:
    """Each scalar, and whether it is private by its value or by its place."""
    path: list[str | None] = []  # in a mapping the key, or None while one is awaited
    in_mapping: list[bool] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        is_key = bool(path) and path[-1] is None
        if isinstance(event, yaml.CollectionStartEvent):
            in_mapping.append(isinstance(event, yaml.MappingStartEvent))
            path.append(None if in_mapping[-1] else "")
            if len(path) > MAX_DEPTH:
                raise yaml.YAMLError
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], in_mapping[-1]
            is_key = bool(path) and path[-1] is None
        elif isinstance(event, yaml.ScalarEvent):
            yield event, not is_key and (event.value in known or _is_private([key for key in path if key]))
        if in_mapping and in_mapping[-1]:
            path[-1] = getattr(event, "value", "") if is_key else None


def _is_private(keys: Sequence[str]) -> bool:
    keys = keys[2:] if keys and keys[0] == "tasks" else keys  # a task may have any name
    if not keys or keys[-1] in ("secrets", "events", "late", "type", "description"):
        return False
    named = keys[-2] if keys[-1] == "default" and len(keys) > 1 else keys[-1]
    return "notify" in keys or "query" in keys[1:-1] or is_credential(named)
