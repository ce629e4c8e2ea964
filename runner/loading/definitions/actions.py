"""What a task does: its one action, the keys that go with it, and their short forms."""

import re
from collections.abc import Mapping
from typing import Any

from runner.conditions import ConditionError, parse_template
from runner.loading.yaml_tree.document import Document, Path
from runner.loading.yaml_tree.size_limits import MAX_ITEMS
from runner.loading.yaml_tree.source import quote

ACTIONS = ("run", "call", "http", "workflow")
_GOES_WITH = {
    "args": ("call",),
    "params": ("workflow",),
    "output": ("run", "call", "http"),
    "pool": ("run", "call", "http"),
    "queue": ("run", "call", "http"),
    "foreach": ACTIONS,
}
# A task with none of these, of its own or by default, needs no look at its action.
KEYS = frozenset([*ACTIONS[1:], *_GOES_WITH, "max_parallel"])


def fit_to_action(name: str, own: dict[str, Any], inherited: Mapping[str, Any], document: Document) -> dict[str, Any]:
    """The task's fields: its own in their long forms, over the defaults that go with its action."""
    path = ("tasks", name)
    written = document.node(path).value  # with the keys whose values were refused, which are not blamed twice
    written = written if isinstance(written, dict) else own
    action, *others = [key for key in written if key in ACTIONS] or [""]
    for other in others:
        message = f"{quote(name)} has both {action!r} and {other!r}, but a task has one action"
        document.error((*path, other), message, "make two tasks, of which one 'needs' the other", key=True)
    fields = {**inherited, **own}
    for key in KEYS.intersection(fields):
        if misfit := _misfit(key, fields[key], action, "foreach" in written):
            del fields[key]
            if own.get(key) is not None and not others:
                document.error((*path, key), *misfit, key=True)
    if "call" in fields:
        _check_function(fields["call"], (*path, "call"), document)
    if "http" in fields:
        fields["http"] = [_request(each, (*path, "http", at), document) for at, each in enumerate(fields["http"])]
    if not isinstance(fields.get("args"), list | dict | None):
        fields["args"] = [fields["args"]]
    if "foreach" in fields:
        fields["foreach"] = _items(fields["foreach"], (*path, "foreach"), document)
    return fields


def _misfit(key: str, value: Any, action: str, has_items: bool) -> tuple[str, str] | None:
    if key == "max_parallel" and not has_items:
        hint = "to limit a whole run, set it at the top of the file; to limit some tasks, use a 'pool'"
        return "on a task, 'max_parallel' limits the items of 'foreach', and there is none", hint
    if key == "output" and action == "call" and value != "secret":
        return f"'output: {value}' does not go with 'call'", "remove it: what the function returns is the output"
    if key not in _GOES_WITH or action in _GOES_WITH[key]:
        return None
    hint = f"it goes with {' or '.join(map(repr, _GOES_WITH[key]))}"
    if key == "args" and action == "run":
        hint = "write the arguments in the command, or as a list: run: [program, argument]"
    elif key == "params":
        hint += "; declare this workflow's own at the top of the file, and give a function 'args'"
    elif action == "workflow":
        hint = "set it on the tasks of that workflow"
    return f"{key!r} does not go with {repr(action) if action else 'a task that has no action'}", hint


def _check_function(text: str, path: Path, document: Document) -> None:
    module, colon, function = text.partition(":")
    is_name = all(part.isidentifier() for part in [*module.split("."), *function.split(".")])
    if (not is_name or module.endswith(".py")) and "${{" not in text:
        if not colon:
            module, _, function = text.removesuffix(".py").rpartition(".")
        module, function = module.removesuffix(".py").strip("./ ").replace("/", "."), function.strip("() ")
        meant = f"{module}:{function}"
        fits = re.fullmatch(r"[^\W\d][\w.]*:[^\W\d]\w*", meant)
        hint = f"did you mean {quote(meant)}?" if fits else "write it like etl.load:main, with arguments under 'args'"
        document.error(path, f"'call' must be module:function, not {quote(text)}", hint)


def _request(written: str | dict[str, Any], path: Path, document: Document) -> dict[str, Any]:
    request = {"url": written} if isinstance(written, str) else dict(written)
    if "url" in request and not re.match(r"(?i)https?://[^/\s]|(https?)?\$\{\{", request["url"]):
        hint = "write it like https://example.com/path; a method goes under 'method'"
        document.error((*path, "url"), "the URL must start with http:// or https:// and a host", hint)
    if "json" in request and "body" in request:
        document.error((*path, "body"), "a request has 'json' or 'body', not both", "remove one of them", key=True)
    if "${{" not in (method := request.get("method", "${{")):
        request["method"] = method.upper()
        if not re.fullmatch(r"[A-Za-z-]+", method):
            document.error((*path, "method"), f"{quote(method)} is not an HTTP method", "write one such as GET or POST")
    for header in request.get("headers", ()):
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", header) and "${{" not in header:
            message = f"{quote(header)} is not a name for a header"
            document.error((*path, "headers", header), message, "use letters, digits and '-'", key=True)
    return request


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
