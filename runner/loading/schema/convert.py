"""Turn a tree into valid data: give each scalar the meaning that the schema expects there, then validate the whole.

jsonschema-rs says "valid" quickly; jsonschema explains anything else.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import jsonschema_rs

from runner.loading.schema import scalars
from runner.loading.schema_files import Kind, Schema, forms, load_schema, resolve
from runner.loading.yaml_tree.document import Document, Path
from runner.loading.yaml_tree.nodes import Node
from runner.model.text import quote
from runner.timing import RuleError

_SCALAR_TYPES = ("string", "number", "integer", "boolean")


def convert(document: Document, kind: Kind) -> Any:
    """The document's data. A key whose value a reader refuses is reported and left out."""
    return _top(kind).convert(document.root, document)


@cache
def _top(kind: Kind) -> "_Place":
    return _Place(load_schema(kind), load_schema(kind))


class _Place:
    """What a subschema expects, worked out once for all the values that it applies to."""

    def __init__(self, part: Schema, root: Schema, *, in_data: bool = False) -> None:
        part = resolve(part, root)
        self._root = root
        self._forms = forms(part, root)
        self._mapping = self._forms.get("object", {})
        self._list = self._forms.get("array", {})
        self._is_free = not self._forms or bool(part.get("x-free-form"))
        self._is_data = in_data or bool(part.get("x-data"))
        self._wraps = bool(self._list) and not part.get("x-keep-single") and not self._is_free
        scalar = next((self._forms[name] for name in _SCALAR_TYPES if name in self._forms), {})
        self._reader = part.get("x-read-as") or scalar.get("x-read-as")
        self._read = self._scalar_reader(scalar)
        # Text keeps its spelling even if that is `null`.
        keeps_null = "string" in self._forms and not (self._reader or self._wraps or part.get("x-null-lifts"))
        self._nullable = "null" in self._forms and not keeps_null
        self._nulls = scalars.NULLS.difference(part.get("x-not-null", ()))
        self._null_means = part.get("x-null-means")
        self._null_error = part.get("x-null-error") or scalar.get("x-null-error")
        self._null_warning = part.get("x-null-warning")
        self._no_switch = part.get("x-no-switch")
        self._properties: dict[str, _Place] = {}

    def convert(self, node: Node, document: Document) -> Any:
        value = node.value
        if type(value) is list:
            first, item = self._first_item.convert, self._item.convert
            return [(item if index else first)(child, document) for index, child in enumerate(value)]
        if node.plain and value in self._nulls:
            if self._nullable:
                return [] if self._list and "minItems" not in self._list else {} if self._mapping else self._null_means
            if value:
                self._check_null(node, document)
        elif node.plain and self._no_switch and value.lower() in scalars.SWITCHES:
            self._check_switch(node, document)
        if self._wraps and (type(value) is str or self._mapping):
            return [self._item.convert(node, document)]
        if type(value) is dict:
            return self._convert_mapping(value, document)
        if "${{" in value:
            document.has_templates = True
        if self._is_data and node.plain:
            return _read_data(node, document)
        if self._is_free:
            return scalars.free_form(value) if node.plain else value
        if self._reader == "timezone" and value.strip().lower() == "local":
            document.local_zone = ""  # stays, and matches no zone, if the machine's cannot be told
            document.local_zone = self._read(value)
        return self._read(value)

    def _check_null(self, node: Node, document: Document) -> None:
        if self._null_error:
            raise RuleError(f"text is expected here, not {node.value}", self._null_error)
        if self._null_warning:
            document.report("warning", node, "YAML's null is read as text here, as it is spelt", self._null_warning)

    def _check_switch(self, node: Node, document: Document) -> None:
        assert self._no_switch
        word, hint = node.value.lower(), self._no_switch["hint"]
        message, read_as = f"{quote(word)} turns nothing on or off here", self._no_switch["read_as"]
        # `no` may be Norway, but no shell has such a name.
        if word in scalars.CORE_BOOLEANS or self._reader == "shell":
            raise RuleError(f"{message}: it would be read as {read_as}", hint)
        hint += "; if the word is meant, put it in quotes"
        document.report("warning", node, f"{message}: it is read as {read_as}", hint)

    def _convert_mapping(self, children: dict[str, Node], document: Document) -> dict[str, Any]:
        data = {}
        for key, child in children.items():
            if "${{" in key:
                document.has_templates = True
            try:
                data[key] = (self._properties.get(key) or self._place_of(key)).convert(child, document)
            except RuleError as error:
                document.refuse(child, error)
        return data

    def _place_of(self, key: str) -> "_Place":
        if key in self._mapping.get("properties", ()):
            self._properties[key] = _Place(self._mapping["properties"][key], self._root)
            return self._properties[key]
        for pattern, place in self._patterns:
            if pattern.search(key):
                return place
        return self._other

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], "_Place"]]:
        parts = self._mapping.get("patternProperties", {})
        return [(re.compile(pattern), _Place(part, self._root)) for pattern, part in parts.items()]

    @cached_property
    def _other(self) -> "_Place":
        part = self._mapping.get("additionalProperties")
        return _Place(part if isinstance(part, dict) else {}, self._root, in_data=self._is_data)

    @cached_property
    def _item(self) -> "_Place":
        return _Place(self._list.get("items", {}), self._root, in_data=self._is_data)

    @cached_property
    def _first_item(self) -> "_Place":
        return _Place(self._list["prefixItems"][0], self._root) if "prefixItems" in self._list else self._item

    def _scalar_reader(self, scalar: Schema) -> Callable[[str], Any]:
        if self._reader:
            return scalars.READERS[self._reader]
        if "enum" in scalar:
            choices = {str(choice).lower(): choice for choice in scalar["enum"]}
            return lambda text: choices.get(text.lower(), text)
        readers = {"string": str, "number": scalars.number, "integer": scalars.integer, "boolean": scalars.boolean}
        return next((reader for name, reader in readers.items() if name in self._forms), str)  # type: ignore[return-value]


def _read_data(node: Node, document: Document) -> Any:
    value = scalars.data(node.value)
    if isinstance(value, str) and (reason := scalars.why_no_number(value)):
        hint = "for a number, write one such as 1000 or -0.5, of at most 15 digits; for text, put it in quotes"
        document.report("warning", node, f"this looks like a number but is passed as text, since {reason}", hint)
    return value


@cache
def quick_validator(kind: Kind) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(load_schema(kind))


def valid_data(document: Document, kind: Kind) -> dict[str, Any]:
    """Report what breaks the schema and return the rest, so that later checks still find their own mistakes."""
    data = convert(document, kind)
    if not quick_validator(kind).is_valid(data):
        from runner.loading.schema.messages import explain

        _drop(data, explain(_suspect_part(data, kind), kind, document), document)
    return data if isinstance(data, dict) else {}


def _suspect_part(data: Any, kind: Kind) -> Any:
    """The data without its valid tasks, over which jsonschema would take a hundred times as long."""
    if not isinstance(data, dict) or not isinstance(tasks := data.get("tasks"), dict) or not tasks:
        return data
    is_valid = quick_validator(kind).is_valid
    suspects = {name: task for name, task in tasks.items() if not is_valid({"tasks": {name: task}})}
    return data | {"tasks": suspects or dict([next(iter(tasks.items()))])}


def _drop(data: Any, paths: list[Path], document: Document) -> None:
    holders: dict[Path, tuple[Any, set[Any]]] = {}
    for path in filter(None, paths):
        holder = data
        for step in path[:-1]:
            holder = holder[step]
        holders.setdefault(path[:-1], (holder, set()))[1].add(path[-1])
    nodes = {path: document.node(path) for path in holders}
    for path, (holder, steps) in holders.items():
        if isinstance(holder, dict):
            for step in steps:
                del holder[step]
        else:
            holder[:] = _without(holder, steps)
            if isinstance(nodes[path].value, list):
                document.kept_items[nodes[path]] = _without(nodes[path].value, steps)


def _without(items: list[Any], indexes: set[int]) -> list[Any]:
    return [item for index, item in enumerate(items) if index not in indexes]
