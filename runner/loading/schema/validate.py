"""Check data against the schema. jsonschema-rs says "valid" quickly; jsonschema explains anything else."""

from functools import cache
from typing import Any

import jsonschema_rs

from runner.loading.schema_files import Kind, load_schema
from runner.loading.yaml_tree.document import Document, Path


def is_valid(data: Any, kind: Kind) -> bool:
    return _quick_validator(kind).is_valid(data)


def valid_part(data: Any, kind: Kind, document: Document) -> dict[str, Any]:
    """Report what breaks the schema and return the rest, so that later checks still find their own mistakes."""
    if not is_valid(data, kind):
        from runner.loading.schema.messages import explain

        _drop(data, explain(_suspect_part(data, kind), kind, document), document)
    return data if isinstance(data, dict) else {}


@cache
def _quick_validator(kind: Kind) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(load_schema(kind))


def _suspect_part(data: Any, kind: Kind) -> Any:
    """The data without its valid tasks, over which jsonschema would take a hundred times as long."""
    if not isinstance(data, dict) or not isinstance(tasks := data.get("tasks"), dict) or not tasks:
        return data
    suspects = {name: task for name, task in tasks.items() if not is_valid({"tasks": {name: task}}, kind)}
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
