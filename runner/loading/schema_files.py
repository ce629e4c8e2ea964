"""The JSON Schemas, which are the one definition of the file format.

Beside the standard keywords, the loader reads these:

- `x-read-as`: the name of a reader in `scalars.READERS`, which turns the text into its value.
- `x-keep-single`: a lone item means something else than a list of it, so it is not put in one.
- `x-free-form`: a scalar here is read by YAML's own rules, whatever types the subschema lists.
- `x-data`: the value is passed on as JSON data and never as text, so `0.50` anywhere in it is a number.
- `x-null-lifts`: though text is expected here, `null` means no value, and so lifts a default.
- `x-null-means`: the value that `null` stands for.
- `x-not-null`: the spellings of `null` that are text here.
- `x-null-error`, `x-null-warning`: `null` without quotes gets an error or a warning, with this hint.
- `x-no-switch`: `false`, `none` and the like, without quotes, are reported: what they are `read_as`, and a `hint`.
- `x-error`: the `message` and `hint` for a value that breaks this subschema's constraints.

A scalar that may be a string keeps its spelling, and a subschema without a `type` is free-form.
"""

import json
import os
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from runner.actions import all_actions

Kind = Literal["workflow", "settings"]
Schema = dict[str, Any]

_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "schemas")


@cache
def load_schema(kind: Kind) -> Schema:
    """The schema, with the definitions that it borrows from another file and the keys that actions bring."""
    name = f"{kind}.schema.json"
    schema = _read(name)
    definitions = schema.setdefault("$defs", {})
    definitions_of = cache(lambda file: _read(file)["$defs"])
    pending = [(name, schema)]
    while pending:
        home, part = pending.pop()
        for holder in list(_references(part)):
            file, _, definition = holder["$ref"].partition("#/$defs/")
            holder["$ref"] = f"#/$defs/{definition}"
            if definition not in definitions:
                definitions[definition] = definitions_of(file or home)[definition]
                pending.append((file or home, definitions[definition]))
    if kind == "workflow":
        _add_action_keys(forms(definitions["task"], schema)["object"]["properties"])
    return schema


def _add_action_keys(properties: Schema) -> None:
    for action in all_actions().values():
        if wrong := [key for key in (*action.keys, *action.schema) if (key in properties) == (key in action.schema)]:
            raise TypeError(f"the key {wrong[0]!r} needs one schema, in workflow.schema.json or in its action")
        properties |= action.schema


def resolve(part: Schema, root: Schema) -> Schema:
    """A subschema laid over the definition that it refers to."""
    if "$ref" not in part:
        return part
    own = {keyword: value for keyword, value in part.items() if keyword != "$ref"}
    return resolve(root["$defs"][part["$ref"].rpartition("/")[2]], root) | own


def forms(part: Schema, root: Schema) -> dict[str, Schema]:
    """For each JSON type that a subschema allows, the alternative that describes it."""
    part = resolve(part, root)
    types = part.get("type", [])
    found = dict.fromkeys([types] if isinstance(types, str) else types, part)
    for alternative in part.get("anyOf", ()):
        for name, form in forms(alternative, root).items():
            found.setdefault(name, form)
    return found


def _read(name: str) -> Schema:
    with open(os.path.join(_FOLDER, name), "rb") as file:
        schema: Schema = json.load(file)
    return schema


def _references(part: Any) -> Iterator[Schema]:
    if isinstance(part, dict):
        if "$ref" in part:
            yield part
        part = list(part.values())
    if isinstance(part, list):
        for item in part:
            yield from _references(item)
