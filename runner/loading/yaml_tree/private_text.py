"""The parts of a file's text that are never shown, and the secrets of a file that cannot be loaded."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from runner.actions import all_actions
from runner.loading.schema_files import forms, load_schema
from runner.model.definitions import FileSecrets
from runner.secrets.data import option_names
from runner.secrets.names import is_secret_name
from runner.secrets.outline import Value, read_values
from runner.secrets.patterns import Span, find_address, find_literal_parts, find_private_url_parts, find_secrets
from runner.secrets.redactor import merged

_NEVER_PRIVATE = ("secrets", "events", "late", "type", "description", "env_file")
_QUOTED = r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*\""""


def private_spans(text: str) -> list[Span]:
    """In order: `env` values, notify URLs, credentials, and whatever stands under a key that we do not know."""
    values = list(read_values(text))
    anchors = {value.anchors[-1] for value in values if value.anchors}
    aliases = {text[value.start + 1 : value.end] for value in values if text.startswith("*", value.start)}
    private = _private_anchors(text, values)
    spans: list[Span] = []
    for before, value in pairwise([Value(0, 0, (), ()), *values]):
        written = text[value.start : value.end]
        if written[:1] in ("*", "&") and written[1:] in anchors and written[1:] in aliases:
            continue  # Only one that stands alone may be a password.
        inner = _without_quotes(text, value)
        if re.fullmatch(r"\$\{?[A-Z_]+}?", text[slice(*inner)]):  # A variable's name is the mistake, and no secret.
            continue
        is_private = _is_private(value.keys) or not private.isdisjoint(value.anchors)
        found = _in_value(text[slice(*inner)], value, is_private, text[before.start : before.end])
        spans += ((inner[0] + start, inner[0] + end) for start, end in found)
    return merged(spans)


def without_values(message: str, values: Sequence[str]) -> str:
    """A message whose quotations hold none of these, whole or in part."""
    spellings = {form for value in values for form in (value, repr(value)[1:-1], value.replace("'", "''"))}

    def hide(quotation: re.Match[str]) -> str:
        mark, inner = quotation[0][0], quotation[0][1:-1]
        for spelling in sorted(spellings, key=len, reverse=True):
            if len(inner.strip(": ")) > 1 and inner.removesuffix("...") in spelling:
                return f"{mark}***{mark}"
            if inner.endswith("...") and (cut := inner.find(spelling[:4])) >= 0:
                inner = inner[:cut] + "***"
            inner = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?!(?<=[A-Za-z0-9])[A-Za-z0-9])", "***", inner)
        return mark + inner + mark

    return re.sub(rf"(?<![\w\[])(?:{_QUOTED})", hide, message) if spellings else message


def secrets_of_broken(text: str) -> FileSecrets:
    """The secrets of a file with errors, as far as they can be found, so that a typo does not reveal them."""
    values = [(value.keys, text[slice(*_without_quotes(text, value))]) for value in read_values(text) if value.keys]
    # The typo may be in the key itself.
    names = [name for keys, name in values if re.fullmatch("(?i)s[cerst]{4,7}", keys[-1]) and name.isidentifier()]
    files = [path for keys, path in values if re.fullmatch("(?i)env[-_]?files?", keys[-1])]
    found: list[str] = []
    for keys, value in values:
        name = keys[-2] if keys[-1] in ("default", "enum") and len(keys) > 1 else keys[-1]
        is_address = "notify" in keys and "://" in value
        spans = find_address(value) if is_address else find_secrets(value, name, is_declared=keys[-1] in names)
        found += (value[start:end] for start, end in spans)
    return FileSecrets(found, names, files)


def _in_value(written: str, value: Value, is_private: bool, before: str) -> Iterator[Span]:
    # What follows a password may be the rest of it, but a comment in `env` is only a comment.
    if is_private and (not value.is_comment or (written[:1] == "#" and written[1:2].strip())):
        yield from find_literal_parts(written)
        return
    has_paths = value.is_comment or "http" in value.keys or not _is_known(value.keys)
    yield from find_private_url_parts(written, with_paths=has_paths)
    yield from find_secrets(written, option_names([before, written])[1] if "run" in value.keys else "")
    for named in re.finditer(r"(?<![\w-])([\w-]++)(?::| is| was) *(\S+)", written) if value.is_comment else ():
        if is_secret_name(named[1]):
            yield named.span(2)


def _private_anchors(text: str, values: Sequence[Value]) -> set[str]:
    private: set[str] = set()
    for value in reversed(values):  # An alias comes after what it names.
        if text.startswith("*", value.start) and (_is_private(value.keys) or not private.isdisjoint(value.anchors)):
            private.add(text[value.start + 1 : value.end])
    return private


def _is_private(path: Sequence[str]) -> bool:
    keys = _below_task(path)
    if not keys:
        return False
    if "env" in keys and keys[0] != "params":
        return True
    if keys[-1] in _NEVER_PRIVATE:
        return False
    is_variable = keys[0] != "params" and keys[-1].isupper() and not {"args", "json", "calendars"} & set(keys)
    is_misplaced = is_variable or (not _is_known(path) and len(keys) > 1)
    is_in_request = "query" in keys[1:-1] or keys[-1] == "headers"
    return is_misplaced or is_in_request or "notify" in keys or any(map(is_secret_name, keys))


def _is_known(path: Sequence[str]) -> bool:
    keys = _below_task(path)
    return not keys or keys[0] in _known_keys() or keys[0].startswith("x-") or keys[0] == "<<"


def _below_task(path: Sequence[str]) -> Sequence[str]:
    """A task may have any name."""
    if path and path[0] in ("tasks", "defaults"):
        return path[2:] if path[0] == "tasks" else path[1:]
    return path


def _without_quotes(text: str, value: Value) -> Span:
    start, end = value.start, value.end
    is_quoted = end - start > 1 and text[start] == text[end - 1] and text[start] in "'\""
    return (start + 1, end - 1) if is_quoted else (start, end)


@cache
def _known_keys() -> frozenset[str]:
    workflow = load_schema("workflow")
    task = forms(workflow["$defs"]["task"], workflow)["object"]
    keys = frozenset([*workflow["properties"], *task["properties"], *load_schema("settings")["properties"]])
    # Nothing here can tell where a further action has its credentials, so its keys are hidden as unknown ones are.
    return keys.difference(*(action.schema for action in all_actions().values()))
