"""A parsed file, in which problems are reported by the path of the value that they are about."""

from collections.abc import Sequence

from runner.loading.yaml_tree.nodes import Node
from runner.loading.yaml_tree.source import Severity, Source
from runner.loading.yaml_tree.suggestions import Speller
from runner.model.errors import Problem
from runner.timing import RuleError

Path = Sequence[str | int]


class Document:
    def __init__(self, source: Source, root: Node) -> None:
        self.source, self.root = source, root
        self.speller = Speller()
        self.local_zone: str | None = None  # what `local` stood for, if the file uses it
        self.expires: int | None = None  # when an error that names a future time becomes out of date
        self.has_templates = False  # if not, the file is not searched for them
        self.origins: dict[Node, Source] = {}  # for the nodes that come from a file that this one extends
        self.kept_items: dict[Node, list[Node]] = {}  # for a list whose invalid items were left out of the data

    def node(self, path: Path, *, key: bool = False) -> Node:
        """The value at a path into the data, or its key. Short forms end a path early, at what was written."""
        node = label = self.root
        for step in path:
            if isinstance(node.value, dict) and step in node.value:
                node, label = node.value[step], node.keys[str(step)]
            elif isinstance(node.value, list) and isinstance(step, int):
                items = self.kept_items.get(node, node.value)
                if step < len(items):
                    node = label = items[step]
        return label if key else node

    def has_key(self, path: Path, key: str) -> bool:
        """Whether it is written there, even if its value was refused and so is not in the data."""
        return isinstance(keys := self.node(path).value, dict) and key in keys

    def source_of(self, node: Node) -> Source:
        return self.origins.get(node, self.source)

    def has_comment_after(self, path: Path) -> bool:
        """Whether the text at the path has no quotes around it, and a `#` ended it."""
        node = self.node(path)
        end = node.column - 1 + len(node.value)
        return node.plain and self.source_of(node).line(node.line)[end : end + 80].lstrip().startswith("#")

    def problem(self, severity: Severity, path: Path, message: str, hint: str) -> Problem:
        node = self.node(path)
        return self.source_of(node).problem(severity, node.line, node.column, message, hint)

    def error(self, path: Path, message: str, hint: str, *, key: bool = False) -> None:
        self.report("error", self.node(path, key=key), message, hint)

    def warn(self, path: Path, message: str, hint: str) -> None:
        self.report("warning", self.node(path), message, hint)

    def refuse(self, node: Node, error: RuleError) -> None:
        self.report("error", node, error.message, error.hint or "`flowrun schema` describes every key")

    def report(self, severity: Severity, node: Node, message: str, hint: str) -> None:
        self.source_of(node).report(severity, node.line, node.column, message, hint)
