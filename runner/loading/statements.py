"""Check the statements of a file, and the names in them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.loading.compiled import Link
from runner.loading.document import Document, Path
from runner.loading.source import quote
from runner.model.definitions import Task
from runner.statements import Reference, Statement, StatementError, parse_statement
from runner.timing import RuleError, find_calendar

KEYS = ("when", "if", "stop_when")


class StatementCheck:
    def __init__(
        self,
        name: str,
        data: Mapping[str, Any],
        tasks: Mapping[str, Task],
        calendars: Mapping[str, Any],
        document: Document,
    ) -> None:
        self.name, self.data, self.tasks, self.calendars, self.document = name, data, tasks, calendars, document
        self.links: list[Link] = []

    def check_file(self) -> None:
        for path, keys, task in self._places():
            for key in filter(keys.__contains__, KEYS):
                if statement := read_statement(keys, path, key, self.document):
                    self.check_references(statement.references, (*path, key), task)

    def check_references(self, references: Sequence[Reference], path: Path, task: Task | None) -> None:
        for kind, name in references:
            if kind in ("activity", "pipeline"):
                self._check_name(name, path)
            elif kind == "states":
                self._check_source(kind, name, path, task)
            elif kind == "calendar":
                try:
                    find_calendar(name, self.calendars)
                except RuleError as error:
                    self.document.refuse(self.document.node(path), error)
            elif kind in ("params", "outputs", "item"):
                self.document.error(path, f"there is no {kind} here", "use env, states or run")

    def _places(self) -> Iterator[tuple[Path, Mapping[str, Any], Task | None]]:
        yield (), self.data, None
        yield ("defaults",), self.data.get("defaults", {}), None
        for name, keys in self.data.get("tasks", {}).items():
            if type(keys) is dict:
                yield ("tasks", name), keys, self.tasks[name]

    def _check_name(self, name: str, path: Path) -> bool:
        workflow, slash, task = name.partition("/")
        if slash and workflow != self.name:
            self.links.append(Link(workflow, task, path))
            return True
        own = task if slash else name
        if (slash and not task) or own in self.document.node(("tasks",)).value:
            return True
        close = self.document.speller.nearest(own, self.tasks)
        hint = f"did you mean {quote(close)}?" if close else f"for a workflow, write '{own}/' or '{own}/TASK'"
        self.document.error(path, f"there is no task {quote(own)} in this workflow", hint)
        return False

    def _check_source(self, kind: str, name: str, path: Path, task: Task | None) -> None:
        """A task's state or output means something only where it is known to have ended."""
        if not self._check_name(name, path):
            return
        name = name.removeprefix(f"{self.name}/")
        statements = [self.data.get("when"), self.data.get("if")]
        pending = [task] if task else []
        seen: set[str] = set()
        while pending:
            each = pending.pop()
            if name in each.needs or ("/" in name and name.partition("/")[0] + "/" in each.needs):
                return
            statements += [each.when, each.if_]
            pending += [self.tasks[need] for need in each.needs if need in self.tasks and need not in seen]
            seen.update(each.needs)
        awaited = {each.removeprefix(f"{self.name}/") for text in statements if text for each in _awaited(text)}
        if name not in awaited and name.partition("/")[0] + "/" not in awaited:
            message = f"{kind}: {quote(name)} is not upstream, so it may not have ended yet"
            self.document.error(path, message, f"add {quote(name)} to 'needs', or wait for it with after_success()")


def read_statement(keys: Mapping[str, Any], path: Path, key: str, document: Document) -> Statement | None:
    try:
        statement = parse_statement(keys[key])
    except StatementError as error:
        node = document.node((*path, key))
        line = document.source.line(node.line)
        start = line.find(keys[key], node.column - 1)  # not there if it has escapes or spans lines
        column = node.column if start < 0 else start + 1 + error.offset
        document.source.report("error", node.line, column, error.message, error.hint)
        return None
    if key != "if" and not statement.can_change:
        message = f"this {key!r} cannot change during a run, so waiting for it is of no use"
        document.error((*path, key), message, "use 'if', which is asked once and skips when it is false")
    return statement


def _awaited(text: str) -> list[str]:
    try:
        return [name for kind, name in parse_statement(text).references if kind == "pipeline"]
    except StatementError:
        return []
