"""Put jsonschema's findings into words, each at its place in the file and with a hint."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import Draft202012Validator

from runner.loading.discovery import SETTINGS_FILE
from runner.loading.schema_files import Kind, Schema, forms, load_schema, resolve
from runner.loading.yaml_tree.document import Document, Path
from runner.loading.yaml_tree.nodes import Node
from runner.loading.yaml_tree.suggestions import our_word
from runner.model.text import quote

_TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_BOUND_WORDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "more than"}
_TASKS_HINT = "a workflow needs 'tasks:' and, indented below it, lines such as 'hello: echo hello'"


def explain(data: Any, kind: Kind, document: Document) -> list[Path]:
    """Report each way in which the data breaks the schema. Returns the paths of the values that cannot be used."""
    explainer = _Explainer(kind, document)
    for error in _causes(Draft202012Validator(load_schema(kind)).iter_errors(data)):
        explainer.explain(error)
    return explainer.unusable


def _causes(errors: Iterable[Any]) -> Iterator[Any]:
    """Of a value's alternative forms, only the one with the value's own type has anything useful to say."""
    for error in errors:
        misfits = _misfits(error)
        causes = [cause for cause in error.context if cause.relative_schema_path[0] not in misfits]
        yield from _causes(causes) if causes else [error]


def _misfits(error: Any) -> set[int]:
    """The alternatives that are for values of another type."""
    return {
        cause.relative_schema_path[0]
        for cause in error.context
        if not cause.relative_path
        and (cause.validator == "type" or (cause.context and len(_misfits(cause)) == len(cause.validator_value)))
    }


class _Explainer:
    def __init__(self, kind: Kind, document: Document) -> None:
        self._kind, self._document, self._root = kind, document, load_schema(kind)
        self._explained: set[Node] = set()
        self.unusable: list[Path] = []

    def explain(self, error: Any) -> None:
        path = tuple(error.absolute_path)
        if error.validator == "additionalProperties":
            for key in _unknown_keys(error.instance, error.schema):
                self.unusable.append((*path, key))
                hint = self._key_hint(key, path, error.schema["properties"])
                within = f" in {_subject(path)}" if path else ""
                self._report((*path, key), f"unknown key {quote(key)}{within}", hint, key=True)
        elif error.validator == "required":
            self._explain_missing(error, path)
        elif "propertyNames" in error.absolute_schema_path:
            message, hint = self._describe(error, path)
            self._report((*path, error.instance), f"{quote(error.instance)} {message}", hint, key=True)
        else:
            self.unusable.append(path)
            message, hint = self._describe(error, path)
            self._report(path, f"{_subject(path)} {message}", hint)

    def _report(self, path: Path, message: str, hint: str, *, key: bool = False) -> None:
        node = self._document.node(path, key=key)
        if node not in self._explained:  # aliases lead to one node many times
            self._explained.add(node)
            self._document.report("error", node, message, hint)

    def _explain_missing(self, error: Any, path: Path) -> None:
        part = error.schema if path else self._root  # at the top, what is required depends on `extends`
        valid = part["properties"]
        meant = {
            our_word(key, valid) or self._document.speller.nearest(key, valid)
            for key in _unknown_keys(error.instance, part)
        }
        for key in error.validator_value:
            if key not in self._document.node(path).value and key not in meant:
                hint = self._tasks_hint() if key == "tasks" else f"add it{self._example(valid[key], key)}"
                self._document.error(path, f"{_subject(path)} has no {key!r}", hint, key=True)

    def _describe(self, error: Any, path: Path) -> tuple[str, str]:
        keyword, limit, value = error.validator, error.validator_value, error.instance
        if keyword in ("type", "anyOf"):
            return self._describe_type(error, path)
        if "x-error" in error.schema:
            return error.schema["x-error"]["message"], error.schema["x-error"]["hint"]
        if keyword == "enum":
            return f"cannot be {quote(value)}", self._document.speller.suggest(str(value), limit, "choices")
        if keyword in _BOUND_WORDS:
            return (
                f"must be {_BOUND_WORDS[keyword]} {limit}, not {value}",
                f"change it{self._example(error.schema, path[-1])}",
            )
        if keyword in ("minItems", "minProperties") and not value:
            return "is empty", _TASKS_HINT if path == ("tasks",) else "give it a value, or remove it"
        return f"is not valid: {error.message[:200]}", "`flowrun schema` describes every key"

    def _describe_type(self, error: Any, path: Path) -> tuple[str, str]:
        allowed = forms(error.schema, self._root)
        written = self._document.node(path).value
        if "string" in allowed:  # numbers and booleans are there for editors, which do not know that they are text
            allowed = {name: form for name, form in allowed.items() if name in ("string", "array", "object")}
        expected = " or ".join(words for name, words in _TYPE_WORDS.items() if name in allowed)
        found = quote(written) if isinstance(written, str) else "a list" if isinstance(written, list) else "a mapping"
        message = f"must be {expected}, not {found}" if written != "" else "is empty"
        if not path:
            return message, self._tasks_hint() if self._kind == "workflow" else "write lines such as 'timezone: UTC'"
        if path == ("tasks",):
            return message, "drop the dashes and write 'name: command' for each task; 'needs' sets the order" if (
                isinstance(written, list)
            ) else _TASKS_HINT
        if _is_task(path):
            return message, "write 'run: |' with one command a line, or 'run: [program, argument]'"
        choices = error.schema.get("enum") or (["true", "false"] if list(allowed) == ["boolean"] else None)
        if choices:
            return message, f"the choices are {', '.join(choices)}"
        if example := self._example(error.schema, path[-1]):
            return message, f"write {expected}{example}"
        return message, "put text in quotes if it holds ': ' or starts with a bracket" if "string" in allowed else (
            f"write {expected}"
        )

    def _example(self, part: Schema, key: str | int | None = None) -> str:
        examples = resolve(part, self._root).get("examples")
        label = f"{key}: " if isinstance(key, str) else ""
        return f", as in {label}{json.dumps(examples[0])}" if examples else ""

    def _tasks_hint(self) -> str:
        if os.path.basename(self._document.source.file).lower() in (SETTINGS_FILE, "flowrun.yml"):
            return f"settings are read only from a file named {SETTINGS_FILE}"
        return f"{_TASKS_HINT}; to have the file ignored, start its name with '_'"

    def _key_hint(self, key: str, path: Path, valid: Schema) -> str:
        if ours := our_word(key, valid):
            return f"flowrun calls this {ours!r}"
        workflow = load_schema("workflow")
        if key in forms(workflow["$defs"]["task"], workflow)["object"]["properties"] and not _is_task(path):
            shared = key in workflow["$defs"]["defaults"]["properties"]
            return f"{key!r} belongs in a task" + (", or under 'defaults' for all tasks" if shared else "")
        if key == "name" and _is_task(path):
            return "a task is named by its key under 'tasks'; use 'description' for more"
        if key in workflow["properties"]:
            return f"{key!r} belongs at the top level of a workflow file"
        if key in load_schema("settings")["properties"]:
            return f"{key!r} belongs at the top level of {SETTINGS_FILE}"
        value = self._document.node((*path, key))
        if value.plain and not value.value and not self._document.speller.nearest(key, valid):
            return "inside { }, a comma ends a value and a colon needs a space after it: put the value in quotes"
        return self._document.speller.suggest(key, valid, "keys here")


def _unknown_keys(mapping: dict[str, Any], part: Schema) -> list[str]:
    patterns = part.get("patternProperties", ())
    return [key for key in mapping if key not in part["properties"] and not any(re.search(p, key) for p in patterns)]


def _is_task(path: Path) -> bool:
    return len(path) == 2 and path[0] == "tasks"


def _subject(path: Path) -> str:
    if not path:
        return "the file"
    if isinstance(path[-1], int):
        return f"an item of {_subject(path[:-1])}"
    return f"task {quote(path[-1])}" if _is_task(path) else quote(path[-1])
