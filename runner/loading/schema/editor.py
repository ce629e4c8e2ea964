"""Derive the schema for editors from the loader's.

The loader checks data that it has converted and merged over the file that it extends. An editor checks one file as
YAML 1.2 reads it, in which `yes` and `"3"` are text, and a mapping may lack what its base has.
"""

import json
from collections.abc import Iterable
from typing import Any

from runner.loading.schema import scalars
from runner.loading.schema_files import Kind, Schema, forms, load_schema

_NAMED_PARTS = ("properties", "patternProperties", "$defs")
_PARTS = ("additionalProperties", "items", "prefixItems", "anyOf", "allOf")
_COMPLETENESS = ("required", "minProperties")
_WHOLE_FROM = {0: r"\+?[0-9]+|-0+", 1: r"\+?0*[1-9][0-9]*"}


def editor_schema(kind: Kind) -> str:
    schema = load_schema(kind)
    printed: Schema = _loosened(schema, is_partial="extends" in schema["properties"])
    if "extends" in schema["properties"]:
        printed["then"] = _completeness(schema, schema, is_partial=True)
        printed["else"] = schema["else"] | _completeness(schema, schema, is_partial=False)
        # yaml-language-server explains the first form, and so would call a task with a misspelt key "not text".
        printed["$defs"]["task"]["anyOf"].reverse()
    return json.dumps(printed, indent=2) + "\n"


def _loosened(part: Any, *, is_partial: bool) -> Any:
    """A copy that takes each spelling of a scalar, and if `is_partial` a mapping that lacks keys."""
    if isinstance(part, list):
        return [_loosened(each, is_partial=is_partial) for each in part]
    if not isinstance(part, dict):
        return part
    loose = {}
    for keyword, value in part.items():
        if keyword in _NAMED_PARTS:
            loose[keyword] = {name: _loosened(each, is_partial=is_partial) for name, each in value.items()}
        elif keyword in _PARTS:
            loose[keyword] = _loosened(value, is_partial=is_partial)
        elif not keyword.startswith("x-") and not (is_partial and keyword in _COMPLETENESS):
            loose[keyword] = value
    if "x-no-switch" in part:
        loose["not"] = {"type": "boolean"}
    if choices := loose.pop("enum", None):
        return loose | {"anyOf": [{"enum": choices}, _text(_in_any_case(choices), f"one of {', '.join(choices)}")]}
    return loose | _as_text(part)


def _as_text(part: Schema) -> Schema:
    """For a subschema that takes no text, the keywords that let it take the text which the loader reads as its type."""
    types = [part["type"]] if isinstance(part.get("type"), str) else part.get("type", [])
    if "string" in types:
        return {}
    if "number" in types:
        text = _text(scalars.DECIMAL.pattern, "a number")
    elif "integer" in types and "minimum" in part:
        text = _text(_WHOLE_FROM[min(part["minimum"], 1)], f"a whole number of at least {part['minimum']}")
    elif "integer" in types:
        text = _text(scalars.INTEGER.pattern, "a whole number")
    elif "boolean" in types:
        text = _text(_in_any_case(scalars.BOOLEANS), "true or false")
    else:
        return {}
    return text | {"type": [*types, "string"]}


def _text(pattern: str, expected: str) -> Schema:
    # yaml-language-server shows this message in place of the pattern.
    return {"pattern": f"^(?:{pattern})$", "patternErrorMessage": f"Expected {expected}."}


def _in_any_case(words: Iterable[str]) -> str:
    """The patterns of JSON Schema have no flags."""
    return "|".join("".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in word) for word in words)


def _completeness(part: Schema, root: Schema, *, is_partial: bool, above: tuple[Schema, ...] = ()) -> Schema:
    """Only the keywords that ask for keys, each in its place. A list is not merged, so no item of it is partial."""
    allowed = forms(part, root)
    mapping, items = allowed.get("object", {}), allowed.get("array", {}).get("items")

    def within(inner: Any, *, is_partial: bool = is_partial) -> Schema:
        if not isinstance(inner, dict) or any(inner is each for each in above):  # a rule's `except` holds rules
            return {}
        return _completeness(inner, root, is_partial=is_partial, above=(*above, inner))

    found = {keyword: mapping.get(keyword) for keyword in _COMPLETENESS if not is_partial} | {
        "properties": {key: asked for key, inner in mapping.get("properties", {}).items() if (asked := within(inner))},
        "additionalProperties": within(mapping.get("additionalProperties")),
        "items": within(items, is_partial=False),
    }
    return {keyword: value for keyword, value in found.items() if value}
