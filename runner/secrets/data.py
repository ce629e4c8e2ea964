"""Walk through plain data, such as a definition or a view, and say of each text what it is."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from operator import is_not
from typing import Any, Literal

# message: our own words, which may quote a definition
# written: part of a definition, as the user wrote it
# result: a task's output or item, which programs rely on
# address: a notify URL
Kind = Literal["message", "written", "result", "address"]
Change = Callable[[Any, str, Kind], Any]  # takes a text or a whole number, the key above it and its kind

# Names and fixed words. Commands, links and the engine depend on them, so they are never changed.
_IDENTIFIERS = frozenset(
    "cause change changed child command created cut_outputs ended events file from id item_counts item_of job kind "  # noqa: SIM905
    "last_good last_slot links mentioned name needs next not_compared outside_needs parent paused pool pools project "
    "queue reason_code renamed_from scheduled secrets severity slot started state tags task time timezone type upon "
    "watches workflow".split()
)
# Below these every key is the user's own.
_USERS_DATA: dict[str, Kind] = {
    **dict.fromkeys(("output", "item"), "result"),
    **dict.fromkeys(("args", "default", "enum", "env", "extra", "foreach", "http", "params", "values"), "written"),
}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("action", "approval", "description", "rule", "rule_after", "rule_before"), "written"),
    "statements": "written",
    "notify": "address",
}
_PARAMETER = frozenset(("default", "description", "enum", "maximum", "minimum", "pattern", "required", "type"))


def transform(data: Any, change: Change, key: str = "", kind: Kind = "message", is_users: bool = False) -> Any:
    """A copy with `change` applied, or `data` itself if that changes nothing."""
    if isinstance(data, str) or (is_users and type(data) is int):
        return change(data, key if is_users else "", kind)
    if isinstance(data, dict):
        if is_users:
            return _transform_users_mapping(data, change, key, kind)
        changed = _changed_fields(compress(data.items(), data.values()), change, kind)
        return data | changed if changed else data
    if hasattr(data, "_fields"):
        if is_users:  # the declaration of a parameter
            fields = data._asdict()
            new = _transform_users_mapping(fields, change, key, kind)
            return data if new is fields else data._replace(**new)
        changed = _changed_fields(compress(zip(data._fields, data, strict=True), data), change, kind)
        return data._replace(**changed) if changed else data
    if isinstance(data, list | tuple):
        if key == "run" and not is_users:
            items = [change(word, name, kind) for word, name in zip(data, option_names(data), strict=True)]
        else:
            items = [transform(item, change, key, kind, is_users) for item in data]
        return type(data)(items) if any(map(is_not, items, data)) else data
    return data


def option_names(words: Sequence[str]) -> list[str]:
    """For each word of a command, the option that it follows, if any."""
    return [word if word.startswith("-") and "=" not in word else "" for word in ["", *words][:-1]]


def texts_in(data: Any) -> list[tuple[str, str, Kind]]:
    """Each text, with the key above it and its kind."""
    found = []

    def note(value: Any, key: str, kind: Kind) -> Any:
        if isinstance(value, str):
            found.append((value, key, kind))
        return value

    transform(data, note)
    return found


def _changed_fields(fields: Iterable[tuple[str, Any]], change: Change, kind: Kind) -> dict[str, Any]:
    changed = {}
    for key, value in fields:
        if isinstance(value, tuple) and hasattr(value, "name"):  # a task, whose key may be any word
            new = transform(value, change, "", kind)
        elif key in _IDENTIFIERS or isinstance(value, int | float):
            continue
        elif key in _USERS_DATA:
            new = transform(value, change, "", _USERS_DATA[key], True)
        else:
            new = transform(value, change, key, _KINDS.get(key, kind))
        if new is not value:
            changed[key] = new
    return changed


def _transform_users_mapping(data: dict[Any, Any], change: Change, parent: str, kind: Kind) -> dict[Any, Any]:
    if data.keys() >= _PARAMETER:  # Its default and its choices go by its name.
        names = dict.fromkeys(("default", "enum"), data.get("name", parent)) | {"description": "", "pattern": ""}
        keys = list(data)
    else:
        names = {key: str(key) for key in data}
        keys = transform(list(data), change, "", "result")
    values = [
        transform(value, change, names[key], kind, True) if key in names else value for key, value in data.items()
    ]
    is_changed = any(map(is_not, [*keys, *values], [*data, *data.values()]))
    return dict(zip(keys, values, strict=True)) if is_changed else data
