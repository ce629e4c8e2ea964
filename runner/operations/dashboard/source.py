"""A workflow's file as it may be shown: without notify URLs, credentials, `env` values and secrets."""

import re
from collections.abc import Callable, Iterator, Sequence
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
from runner.model.errors import NotFoundError
from runner.operations.dashboard.following import NamedWorkspace
from runner.operations.dashboard.views import SourceView

MOST_CHARACTERS = 2**20
HIDDEN = "***"
_TEMPLATE = re.compile(r"(\$\{\{[^{}'\"\n]*}})")  # One that quotes a text may hold a secret.
_ONLY_A_TEMPLATE = re.compile(rf"(?i)((bearer|basic|token) )?{_TEMPLATE.pattern}")
# Wherever a URL stands, comments included: its login, its query, and all of one that may be Apprise's.
_IN_URLS = (
    re.compile(r"(://)[^/?#\s]*(?=@)"),
    re.compile(r"(://[^\s?'\"]{1,2000}\?)[^\s'\"]+"),
    re.compile(r"(?i)(\b(?!https?:|file:|s3:|gs:)[a-z][a-z0-9]{1,20}://)[^\s'\"]*[^\s'\",\]}]"),
)


def source(workspace: NamedWorkspace, name: str) -> SourceView:
    workflow = workspace.workflow_or_blank(name)
    file = workflow.file
    try:
        whole = "\n".join(split_lines(read_file(file)))
    except OSError as error:
        raise NotFoundError(f"cannot read {workspace.relative(file)}: {error.strerror}") from None
    urls = set(_notify_urls(workflow))

    def is_private(value: str, keys: Sequence[str]) -> bool:
        return value in urls or _is_private_place(keys)

    text, is_whole = _without_credentials(whole, is_private)
    masks = Secrets(lambda: workspace.catalog.workflows).masks(workflow, None, environment(workflow, None), ())
    text = hide(text, [mask for mask in masks if b"\n" not in mask])  # each line of a secret is a mask too
    for pattern in _IN_URLS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    truncated = not is_whole or len(text) > MOST_CHARACTERS
    return {"file": workspace.relative(file), "text": text[:MOST_CHARACTERS], "truncated": truncated}


def _notify_urls(workflow: Workflow) -> Iterator[str]:
    for notify in (workflow.notify, *(task.notify for task in workflow.tasks.values())):
        yield from notify.to if notify else ()


def _without_credentials(text: str, is_private: Callable[[str, Sequence[str]], bool]) -> tuple[str, bool]:
    """And whether that is all of it: past a syntax error, there is no telling what a value is."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    scalars, aliases, end = [], [], 0
    try:
        for event, keys, anchors in _leaves(text):
            start, end = (starts[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
            if isinstance(event, yaml.ScalarEvent):
                scalars.append((event, start, end, anchors, keys is not None and is_private(event.value, keys)))
            else:
                aliases.append((event.anchor, anchors, bool(keys and is_private("", keys))))
        end = len(text)
    except yaml.YAMLError:
        pass
    private_anchors: set[str] = set()
    for name, anchors, hidden in reversed(aliases):  # An alias comes after what it names.
        if hidden or anchors & private_anchors:
            private_anchors.add(name)
    pieces, position = [], 0
    for event, first, last, anchors, hidden in scalars:
        if (hidden or anchors & private_anchors) and event.value and not _ONLY_A_TEMPLATE.fullmatch(event.value):
            anchor = f"&{event.anchor} " if event.anchor else ""
            pieces += [text[position:first], anchor, _only_templates(event.value), "\n" * text.count("\n", first, last)]
            position = last
    return "".join([*pieces, text[position:end]]), end >= len(text)


def _only_templates(value: str) -> str:
    return "".join(part if index % 2 else part and HIDDEN for index, part in enumerate(_TEMPLATE.split(value)))


def _leaves(text: str) -> Iterator[tuple[Any, list[str] | None, set[str]]]:
    """Each scalar and alias, the keys that lead to it (None for a key) and the anchors whose value it is part of."""
    anchors: list[str | None] = []
    path: list[str | None] = []  # in a mapping the key, or None while one is awaited
    in_mapping: list[bool] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        is_key = bool(path) and path[-1] is None
        if isinstance(event, yaml.CollectionStartEvent):
            in_mapping.append(isinstance(event, yaml.MappingStartEvent))
            anchors.append(event.anchor)
            path.append(None if in_mapping[-1] else "")
            if len(path) > MAX_DEPTH:
                raise yaml.YAMLError
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], in_mapping[-1], anchors[-1]
            is_key = bool(path) and path[-1] is None
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            own = event.anchor if isinstance(event, yaml.ScalarEvent) else None
            within = {anchor for anchor in (own, *(() if is_key else anchors)) if anchor}
            yield event, None if is_key else [key for key in path if key], within
        if in_mapping and in_mapping[-1]:
            path[-1] = getattr(event, "value", "") if is_key else None


def _is_private_place(keys: Sequence[str]) -> bool:
    keys = keys[2:] if keys and keys[0] == "tasks" else keys  # a task may have any name
    if "env" in keys and keys[0] != "params":
        return True
    if not keys or keys[-1] in ("secrets", "events", "late", "type", "description"):
        return False
    named = keys[-2] if keys[-1] == "default" and len(keys) > 1 else keys[-1]
    return "notify" in keys or "query" in keys[1:-1] or is_credential(named)
