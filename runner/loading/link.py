"""The mistakes that no file shows alone: names used twice, names in other files, and cycles across files."""

import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from runner.loading.definitions.order import cycle_in_words, dependency_order
from runner.loading.definitions.result import Compiled, Link, lacks_output
from runner.loading.discovery import default_name, read_file
from runner.loading.yaml_tree.source import Source
from runner.loading.yaml_tree.suggestions import Speller
from runner.model.definitions import Workflow
from runner.model.errors import FlowrunError, Problem
from runner.model.params import declaration, missing_params, resolve_param
from runner.model.text import quote

if TYPE_CHECKING:
    from runner.loading.yaml_tree.document import Document


class File:
    def __init__(self, path: str, content: bytes, compiled: Compiled) -> None:
        self.path, self.content, self.compiled = path, content, compiled
        self.problems = list(compiled.problems)  # they may lie in a file that it extends

    @property
    def likely_name(self) -> str:
        if self.compiled.name:
            return self.compiled.name
        written = re.search(rb"""(?m)^name: +["']?([\w.-]+)["']?\s*(#|$)""", self.content)
        return written[1].decode() if written else default_name(self.path)

    def error(self, path: Sequence[str | int], message: str, hint: str) -> None:
        found = self._document and self._document.problem("error", path, message, hint)
        self.problems.append(found or Problem("error", self.path, 1, 1, message, hint))

    def explain_inherited_errors(self) -> None:
        """Say in the file itself why it cannot be used, if all its errors lie in those that it extends."""
        errors = [problem for problem in self.problems if problem.severity == "error"]
        if errors and all(error.file != self.path for error in errors):
            first, source = errors[0], Source(self.path, self.content)
            place = f"{os.path.relpath(first.file, os.path.dirname(self.path))}:{first.line}:{first.column}"
            lines = (n for n, line in enumerate(source.lines, 1) if re.match(r"""\s*["']?extends\b""", line))
            message = f"inherited from {place}: {first.message}"
            self.problems.append(source.problem("error", next(lines, 1), 1, message, first.hint))

    @cached_property
    def _document(self) -> "Document | None":
        """Trees are not kept, so the file is parsed again to find the position of an error."""
        from runner.loading.extends import read_workflow

        return read_workflow(Source(self.path, self.content), {}, read_file)


def link(root: str, files: Sequence[File]) -> None:
    """Adds what it finds to the `problems` of each file."""
    by_name: dict[str, list[File]] = {}
    for file in files:
        if file.compiled.name:
            by_name.setdefault(file.compiled.name, []).append(file)
    for name, duplicates in by_name.items():
        for file in duplicates if len(duplicates) > 1 else ():
            other = os.path.relpath(duplicates[1 if file is duplicates[0] else 0].path, root)
            message = f"the workflow name {name!r} is also used by {other}"
            file.error(("name",), message, "names are unique in a project: give one of them another 'name'")
    if linked := [file for file in files if file.compiled.links]:
        named = {file.likely_name: file for file in files}
        _check_names(linked, named)
        _cycles(linked, named)
    _taken_old_names(files, by_name)


def _check_names(linked: Sequence[File], named: dict[str, File]) -> None:
    speller = Speller()
    for file in linked:
        for each in file.compiled.links:
            if each.workflow not in named:
                hint = speller.suggest(each.workflow, named, "workflows")
                file.error(each.path, f"there is no workflow {quote(each.workflow)}", hint)
                file.problems[-1] = file.problems[-1]._replace(code="unknown_workflow")
            elif (other := named[each.workflow].compiled.workflow) is None:
                continue
            elif each.task and each.task not in other.tasks:
                hint = speller.suggest(each.task, other.tasks, "tasks")
                file.error(each.path, f"{quote(each.workflow)} has no task {quote(each.task)}", hint)
            elif each.purpose == "output" and (lack := lacks_output(other.tasks[each.task])):
                file.error(each.path, *lack)
            elif each.purpose == "call":
                _check_call(file, each, other)


def _check_call(file: File, call: Link, child: Workflow) -> None:
    for name, value in call.params.items():
        try:
            if "${{" in json.dumps(value):
                declaration(child, name)
            else:
                resolve_param(child, name, value)
        except FlowrunError as error:
            file.error((*call.path[:-1], "params", name), error.message, error.hint)
    for name in missing_params(child, call.params):
        message = f"the workflow {quote(child.name)} needs a value for its parameter {quote(name)}"
        file.error(call.path, message, f"add 'params: {{{name}: VALUE}}' to this task")


def _cycles(linked: Sequence[File], named: dict[str, File]) -> None:
    edges = {
        (f"{file.compiled.name}/{each.waiter}", f"{each.workflow}/{each.task}"): (file, each.path)
        for file in linked
        for each in file.compiled.links
        if each.waiter
    }
    # Only a workflow that both waits and is waited for can be part of a cycle.
    waiting, awaited = ({edge[end].partition("/")[0] for edge in edges} for end in (0, 1))
    needs: dict[str, list[str]] = {}
    for name in sorted(waiting & awaited):
        if workflow := named[name].compiled.workflow:
            needs |= _nodes(workflow)
    for waiter, target in edges:
        if waiter in needs and target in needs:
            needs[waiter].append(target)
    for cycle in dependency_order(needs)[1]:
        message = f"tasks wait for each other in a cycle: {cycle_in_words(cycle)}"
        for edge in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
            if edge in edges:
                file, path = edges[edge]
                file.error(path, message, "each waits for the next, so none can start; remove one of these")


def _nodes(workflow: Workflow) -> dict[str, list[str]]:
    """Each task with its needs in the same file, and `workflow/`, which needs them all."""
    whole = f"{workflow.name}/"
    nodes = {whole + name: [whole + n for n in task.needs if "/" not in n] for name, task in workflow.tasks.items()}
    return nodes | {whole: list(nodes)}


def _taken_old_names(files: Sequence[File], by_name: dict[str, list[File]]) -> None:
    claimed: dict[str, str] = {name: name for name in by_name}
    for file in files:
        workflow = file.compiled.workflow
        for index, old in enumerate(workflow.renamed_from if workflow else ()):
            if old in claimed:
                message = f"the name {quote(old)} still belongs to the workflow {quote(claimed[old])}"
                file.error(("renamed_from", index), message, "its history can go to only one workflow")
            # Half way through a rollback both files exist, and the old one must not start without its history.
            for duplicate in (each for each in by_name.get(old, ()) if each is not file):
                message = f"the name {quote(old)} is in the 'renamed_from' of the workflow {quote(file.compiled.name)}"
                duplicate.error(("name",), message, "delete one of the two files, or remove that 'renamed_from'")
            claimed.setdefault(old, file.compiled.name)
