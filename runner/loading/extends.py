"""Read a workflow file, merged over the files that it extends. Trees are merged, so each value keeps its place."""

import os

from runner.loading.definitions.result import content_digest
from runner.loading.discovery import Read, absolute
from runner.loading.yaml_tree.document import Document
from runner.loading.yaml_tree.nodes import MAX_DEPTH, Node
from runner.loading.yaml_tree.parser import parse
from runner.loading.yaml_tree.source import Source
from runner.model.text import quote

_NOT_INHERITED = ("name", "renamed_from", "extends")
_SWITCHES = ("yes", "no", "on", "off")  # text in YAML 1.2, unless the type is known


def read_workflow(source: Source, bases: dict[str, str], read: Read) -> Document | None:
    """None if a file of the chain cannot be used. `bases` gets a digest of each file that was looked for."""
    root = parse(source)
    if root is None:
        return None
    document, layers, chain = Document(source, root), [root], [source.file]
    while isinstance(layers[-1].value, dict) and (written := layers[-1].value.get("extends")):
        if (base := _read_base(written, chain, bases, document, read)) is None:
            return None
        layers.append(base)
    merged = layers.pop()
    for layer in reversed(layers):
        inherited = _copy(merged, document)
        inherited.value = {key: node for key, node in merged.value.items() if key not in _NOT_INHERITED}
        merged = _merge(inherited, layer, (), document)
    if layers:
        del merged.value["extends"]
    document.root = merged
    return document


def _read_base(written: Node, chain: list[str], bases: dict[str, str], document: Document, read: Read) -> Node | None:
    def refuse(message: str, hint: str) -> None:
        document.report("error", written, message, hint)

    if not isinstance(written.value, str) or not written.value.strip() or "\0" in written.value:
        refuse("'extends' must be the path of one file", "write it like extends: _base.yaml")
        return None
    path = absolute(os.path.join(os.path.dirname(chain[-1]), os.path.expanduser(written.value)))
    if os.path.realpath(path) in map(os.path.realpath, chain):
        names = " -> ".join(map(os.path.basename, [*chain, path]))
        refuse(f"files extend each other in a cycle: {names}", "remove one of these 'extends'")
        return None
    if len(chain) > MAX_DEPTH:
        refuse(f"more than {MAX_DEPTH} files extend each other", "join some of them")
        return None
    chain.append(path)
    try:
        source = Source(path, read(path))
    except OSError as error:
        bases[path] = ""
        refuse(f"cannot read {quote(written.value)}: {error.strerror}", "'extends' is a path from this file's folder")
        return None
    bases[path] = content_digest(source.content)
    source.problems = document.source.problems
    if (root := parse(source)) is None:
        return None
    _note_origin(root, source, document)
    if not isinstance(root.value, dict):
        refuse(f"{quote(written.value)} holds no keys to extend", "it must be a mapping, like a workflow file")
        return None
    return root


def _note_origin(node: Node, source: Source, document: Document) -> None:
    if node not in document.origins:
        document.origins[node] = source
        if not isinstance(node.value, str):
            for child in node.value if isinstance(node.value, list) else [*node.value.values(), *node.keys.values()]:
                _note_origin(child, source, document)


def _merge(base: Node, over: Node, path: tuple[str, ...], document: Document) -> Node:
    if len(path) == 2 and path[0] == "tasks":
        base, over = _long_form(base, document), _long_form(over, document)
    if len(path) == 2 and path[0] == "params" and not isinstance(over.value, dict):
        return _replace_default(base, over, document)
    if not isinstance(base.value, dict) or not isinstance(over.value, dict):
        return over
    merged = _copy(over, document)
    merged.keys, merged.value = base.keys | over.keys, base.value | over.value
    for key in base.value.keys() & over.value.keys():
        merged.value[key] = _merge(base.value[key], over.value[key], (*path, key), document)
    return merged


def _replace_default(base: Node, default: Node, document: Document) -> Node:
    """A parameter's short form keeps the rest of its declaration. Without a value, it makes the parameter required."""
    is_declared = isinstance(base.value, dict)
    values, keys = (dict(base.value), dict(base.keys)) if is_declared else ({"default": base}, {})
    if "type" not in values and _is_word(values.get("default"), "true", "false") and _is_word(default, *_SWITCHES):
        values["type"] = keys["type"] = kind = _copy(default, document)
        kind.value = "boolean"
    elif not is_declared:
        return default
    values["default"] = keys["default"] = default
    if _is_word(default, "", "~", "null"):
        del values["default"], keys["default"]
    merged = _copy(default, document)
    merged.value, merged.keys, merged.plain = values, keys, False
    return merged


def _is_word(node: Node | None, *words: str) -> bool:
    return node is not None and node.plain and node.value.lower() in words


def _long_form(task: Node, document: Document) -> Node:
    if not isinstance(task.value, str):
        return task
    mapping = _copy(task, document)
    mapping.value, mapping.keys, mapping.plain = {"run": task}, {"run": task}, False
    return mapping


def _copy(node: Node, document: Document) -> Node:
    """Aliases share nodes, so merging must not change one."""
    copy = Node(node.value, node.line, node.column, node.plain)
    copy.keys = getattr(node, "keys", {})
    document.origins[copy] = document.source_of(node)
    return copy
