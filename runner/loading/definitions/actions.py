"""What a task does: its one action, the keys that go with it, and their short forms."""

import re
from collections.abc import Mapping
from typing import Any

from runner.actions import JOIN, all_actions
from runner.conditions import ConditionError, parse_template
from runner.loading.yaml_tree.document import Document, Path
from runner.loading.yaml_tree.size_limits import MAX_ITEMS
from runner.model.definitions import TASK_FIELDS
from runner.model.text import quote

_ACTIONS = all_actions()
_GOES_WITH = {
    key: [name for name, other in _ACTIONS.items() if key in (*other.keys, *other.shared_keys)]
    for action in _ACTIONS.values()
    for key in (*action.keys[1:], *action.shared_keys)
}
EXTRA_KEYS = frozenset(key for action in _ACTIONS.values() for key in action.keys) - TASK_FIELDS
# A task with none of these, of its own or by default, is at most a plain `run`, and needs no closer look.
KEYS = frozenset([*_ACTIONS, *_GOES_WITH, "max_parallel"]) - {"run"}


def fit_to_action(name: str, own: dict[str, Any], inherited: Mapping[str, Any], document: Document) -> dict[str, Any]:
    """The task's fields: its own in their long forms, over the defaults that go with its action."""
    path = ("tasks", name)
    written = document.node(path).value  # with the keys whose values were refused, which are not blamed twice
    written = written if isinstance(written, dict) else own
    action, *others = [key for key in written if key in _ACTIONS] or [""]
    for other in others:
        message = f"{quote(name)} has both {action!r} and {other!r}, but a task has one action"
        document.error((*path, other), message, "make two tasks, of which one 'needs' the other", key=True)
    fields = {**inherited, **own}
    for key in KEYS.intersection(fields):
        if misfit := _misfit(key, fields[key], action, "foreach" in written):
            del fields[key]
            if own.get(key) is not None and not others:
                document.error((*path, key), *misfit, key=True)
    for key, each in _ACTIONS.items():
        if key in fields and each.normalize:
            each.normalize(fields, path, document)
    fields["extra"] = {key: fields.pop(key) for key in list(fields) if key in EXTRA_KEYS}
    if "foreach" in fields:
        fields["foreach"] = _items(fields["foreach"], (*path, "foreach"), document)
    return fields


def _misfit(key: str, value: Any, name: str, has_items: bool) -> tuple[str, str] | None:
    if key == "max_parallel" and not has_items:
        hint = "to limit a whole run, set it at the top of the file; to limit some tasks, use a 'pool'"
        return "on a task, 'max_parallel' limits the items of 'foreach', and there is none", hint
    action = _ACTIONS.get(name, JOIN)
    if key not in _GOES_WITH or name in _GOES_WITH[key]:
        if key == "output" and value is not None and value not in action.output_kinds:
            return f"'output: {value}' does not go with {name!r}", action.hints.get(key, "remove it")
        return None
    hint = action.hints.get(key) or f"it goes with {' or '.join(map(repr, _GOES_WITH[key]))}"
    if key == "params":
        hint += "; declare this workflow's own at the top of the file, and give a function 'args'"
    return f"{key!r} does not go with {repr(name) if name else 'a task that has no action'}", hint


def _items(written: Any, path: Path, document: Document) -> Any:
    if isinstance(written, list):
        if len(written) > MAX_ITEMS:
            message = f"this 'foreach' has {len(written):,} items; the limit is {MAX_ITEMS:,}"
            document.error(path, message, "let each item stand for a batch of them", key=True)
        return written
    if isinstance(written, str):
        try:
            parts = parse_template(written.strip()).parts
        except ConditionError:
            return written  # reported with the other templates
        if len(parts) == 1 and not isinstance(parts[0], str):
            return written.strip()
        if re.search(r"[,*]|\.\.|^(params|outputs)[.\[]|^\$", written):
            hint = """write a list such as [a, b], or "${{ outputs.TASK }}" for one that a task makes"""
            document.warn(path, f"this 'foreach' has the one item {quote(written)}", hint)
    return [written]
