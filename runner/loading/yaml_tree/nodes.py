"""Build a tree with positions from the YAML parser's events, with scalars still as they were written.

PyYAML's own composer recurses, and so crashes on deep nesting; it also takes three times as long.
"""

import re
from typing import Any, NamedTuple

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from runner.loading.yaml_tree.source import Source
from runner.model.text import quote

MAX_DEPTH = 64
MAX_NODES = 2_000_000
MAX_ALIASED_TEXT = 128 * 2**20
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep", "look for brackets that are not closed"


class Node:
    """A scalar (`value` is a str), a sequence (a list of nodes) or a mapping (a dict of nodes by their keys' text)."""

    __slots__ = ("column", "keys", "line", "plain", "value")
    keys: dict[str, "Node"]  # only in a mapping

    def __init__(self, value: Any, line: int, column: int, plain: bool = False) -> None:
        self.value, self.line, self.column = value, line, column
        self.plain = plain  # a scalar without quotes, `|` or `>`


class TooLargeError(Exception):
    def __init__(self, mark: Any, message: str, hint: str) -> None:
        super().__init__(message)
        self.line, self.column, self.message, self.hint = mark.line + 1, mark.column + 1, message, hint


class _Anchor(NamedTuple):
    """What an alias adds to the document."""

    node: Node
    nodes: int
    height: int
    characters: int


def build_tree(text: bytes | str, source: Source) -> Node | None:
    """The first document, if there is one. Raises YAMLError or TooLargeError where reading cannot continue."""
    next_event: Any = yaml.CSafeLoader(text).get_event
    anchors: dict[str, _Anchor | None] = {}  # None while the anchored node is still open
    documents: list[Node] = []
    children = documents
    parents: list[tuple[Any, list[Node], int, int, int]] = []
    nodes = deepest = aliased = 0
    while (event := next_event()) is not None:
        kind = event.__class__
        mark = event.start_mark
        if kind is ScalarEvent:
            node = Node(event.value, mark.line + 1, mark.column + 1, not event.style)
            children.append(node)
            nodes += 1
            if event.tag:
                _refuse_tag(event, source)
            if event.anchor:
                anchors[event.anchor] = _Anchor(node, 1, 0, len(event.value))
                if node.plain and not event.value and f"*{event.anchor}".encode() not in source.content:
                    message = f"YAML reads {quote('&' + event.anchor)} as an anchor, which leaves this value empty"
                    hint = "if the '&' is part of the value, put the whole value in quotes"
                    source.report("error", node.line, node.column, message, hint)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            parents.append((event, children, nodes, deepest, aliased))
            children, deepest = [], len(parents)
            nodes += 1
            _check_depth(deepest, mark)
            if event.tag:
                _refuse_tag(event, source)
            if event.anchor:
                anchors[event.anchor] = None
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            start, siblings, nodes_before, deepest_before, aliased_before = parents.pop()
            node = Node(children, start.start_mark.line + 1, start.start_mark.column + 1)
            if kind is MappingEndEvent:
                _pair_up(node, source)
            if start.anchor:
                characters = mark.index - start.start_mark.index + aliased - aliased_before
                anchors[start.anchor] = _Anchor(node, nodes - nodes_before, deepest - len(parents), characters)
            children, deepest = siblings, max(deepest, deepest_before)
            children.append(node)
        elif kind is AliasEvent:
            anchor = anchors.get(event.anchor) or _refuse_alias(event, event.anchor in anchors, source)
            children.append(anchor.node)
            nodes += anchor.nodes
            aliased += anchor.characters
            deepest = max(deepest, len(parents) + anchor.height)
            _check_depth(deepest, mark)
            if aliased > MAX_ALIASED_TEXT:
                message = f"aliases repeat more than {MAX_ALIASED_TEXT // 2**20} MiB of text"
                raise TooLargeError(mark, message, "move the long text into a script")
        elif kind is DocumentStartEvent and documents:
            hint = "a file holds one workflow: remove this '---', or move what follows it to a file of its own"
            source.report("error", mark.line + 1, mark.column + 1, "a second YAML document starts here", hint)
            break
        if nodes > MAX_NODES:
            message = f"the file has more than {MAX_NODES:,} values, counting what aliases repeat"
            raise TooLargeError(mark, message, "split it, or use fewer aliases of aliases")
    return documents[0] if documents else None


def _check_depth(depth: int, mark: Any) -> None:
    if depth > MAX_DEPTH:
        raise TooLargeError(mark, *TOO_DEEP)


def _pair_up(mapping: Node, source: Source) -> None:
    """Turn a node that holds keys and values in turn into a mapping."""
    values: dict[str, Node] = {}
    keys: dict[str, Node] = {}
    items = iter(mapping.value)
    for key in items:
        value, name = next(items), key.value
        if type(name) is not str:
            hint = _hint_for_key(key)
            source.report("error", key.line, key.column, "a key must be text, not a list or a mapping", hint)
            source.excused_lines.add(key.line)
        elif name in keys:
            message = f"{quote(name)} is repeated: it is on line {keys[name].line} and on line {key.line}"
            hint = "to merge several, write <<: [*one, *other]" if name == "<<" else "remove or rename one of the two"
            source.report("error", key.line, key.column, message, hint)
        else:
            values[name], keys[name] = value, key
    mapping.value, mapping.keys = values, keys
    if "<<" in keys and keys["<<"].plain:
        _merge(mapping, source)


def _hint_for_key(key: Node) -> str:
    """YAML reads `{{ x }}` as a mapping whose key is a mapping. Only a known name is repeated: it may be a password."""
    from runner.conditions.expressions.other_tools import counterpart

    as_text = "if this is text that starts with '{{' or '[', put it in quotes"
    if not isinstance(key.value, dict):
        return as_text
    inside = next(iter(key.value), "")
    if ours := re.match(r"(?:params|env|outputs|states|run)(?:\.\w+)+|item\b(?:\.\w+)*", inside):
        expression = ours[0]
    else:
        expression = (known.expression if (known := counterpart(inside)) else "") or "params.NAME"
    return f"to fill in a value, write ${{{{ {expression} }}}} (for a command, in its env); {as_text}"


def _merge(mapping: Node, source: Source) -> None:
    marker, merged = mapping.keys.pop("<<"), mapping.value.pop("<<")
    values: dict[str, Node] = {}
    keys: dict[str, Node] = {}
    for base in merged.value if isinstance(merged.value, list) else [merged]:
        if isinstance(base.value, dict):
            for name, value in base.value.items():
                if name not in values:
                    values[name], keys[name] = value, base.keys[name]
        else:
            hint = "anchor a mapping with &name, then write <<: *name"
            source.report("error", marker.line, marker.column, "'<<' can only merge mappings", hint)
    mapping.value, mapping.keys = values | mapping.value, keys | mapping.keys


def _refuse_tag(event: Any, source: Source) -> None:
    tag = event.tag.replace("tag:yaml.org,2002:", "!!")
    message = f"YAML reads {quote(tag)} as a tag and would drop it"
    hint = "if the '!' is part of the value, put the whole value in quotes; else remove the tag"
    source.report("error", event.start_mark.line + 1, event.start_mark.column + 1, message, hint)


def _refuse_alias(event: Any, is_open: bool, source: Source) -> _Anchor:
    line, column, name = event.start_mark.line + 1, event.start_mark.column + 1, event.anchor
    if is_open:
        message = "is inside the value that it refers to"
        hint = "move the shared part to an x- key, and anchor it there"
    else:
        message, hint = "has no anchor", "define it with '&' further up; if this is text, put it in quotes"
    source.report("error", line, column, f"the alias {quote('*' + name)} {message}", hint)
    source.excused_lines.add(line)
    return _Anchor(Node("", line, column), 1, 0, 0)
