"""An `env` is filled in from first to last: settle its order, and warn of an entry that reads a later one."""

from collections.abc import Collection, Iterator
from typing import Any

from runner.loading.yaml_tree.document import Document, Path
from runner.model.templates import references
from runner.model.text import quote


def ordered_env(env: dict[str, Any], params: Collection[str], path: Path, document: Document) -> dict[str, Any]:
    """`extends` leaves an overridden entry in its old place, which may be ahead of an entry that it reads."""
    reads = {
        name: [read for kind, read in references(text) if kind == "env" and read != name and read in env]
        for name, text in env.items()
    }

    def is_written_later(read: str, name: str) -> bool:
        one, other = (document.node((*path, each), key=True) for each in (read, name))
        is_same_file = document.source_of(one) is document.source_of(other)
        return is_same_file and (one.line, one.column) > (other.line, other.column)

    def needs(name: str) -> Iterator[str]:
        return (read for read in reads[name] if not is_written_later(read, name))

    ordered: dict[str, Any] = {}
    seen = set()
    for first in env:
        pending = [] if first in seen else [(first, needs(first))]
        seen.add(first)
        while pending:
            name, rest = pending[-1]
            if (read := next(rest, None)) is None:
                for late in reads[name]:
                    if late not in ordered and late not in params:
                        message = f"{quote(name)} reads {quote(late)}, which is set after it and so lacks that value"
                        document.warn((*path, name), message, f"move {quote(late)} above {quote(name)}")
                ordered[pending.pop()[0]] = env[name]
            elif read not in seen:
                seen.add(read)
                pending.append((read, needs(read)))
    return ordered
