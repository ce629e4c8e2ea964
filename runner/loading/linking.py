"""The mistakes that no file shows alone: names used twice, names in other files, and cycles across files."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from runner.loading.compiled import Compiled
from runner.loading.discovery import default_name
from runner.loading.graph import cycle_in_words, dependency_order
from runner.loading.hints import Speller
from runner.loading.source import quote
from runner.model.definitions import Workflow
from runner.model.errors import Problem

if TYPE_CHECKING:
    from runner.loading.document import Document


class File:
    def __init__(self, path: str, content: bytes, compiled: Compiled) -> None:
        self.path, self.content, self.compiled = path, content, compiled

    @property
    def likely_name(self) -> str:
        if self.compiled.name:
            return self.compiled.name
        written = re.search(rb"""(?m)^name: +["']?([\w.-]+)["']?\s*(#|$)""", self.content)
        return written[1].decode() if written else default_name(self.path)

    def error(self, path: Sequence[str | int], message: str, hint: str) -> Problem:
        if self._document is None:
            return Problem("error", self.path, 1, 1, message, hint)
        return self._document.problem("error", path, message, hint)

    @cached_property
    def _document(self) -> "Document | None":
        from runner.loading.files import parse_again

        return parse_again(self.path, self.content)


def link(root: str, files: Sequence[File]) -> Iterator[Problem]:
    by_name: dict[str, list[File]] = {}
    for file in files:
        if file.compiled.name:
            by_name.setdefault(file.compiled.name, []).append(file)
    for name, namesakes in by_name.items():
        for file in namesakes if len(namesakes) > 1 else ():
            other = os.path.relpath(namesakes[1 if file is namesakes[0] else 0].path, root)
            message = f"the workflow name {name!r} is also used by {other}"
            yield file.error(("name",), message, "names are unique in a project: give one of them another 'name'")
    if linked := [file for file in files if file.compiled.links]:
        named = {file.likely_name: file for file in files}
        yield from _unknown_names(linked, named)
        yield from _cycles(linked, named)
    yield from _taken_old_names(files, by_name)


def _unknown_names(linked: Sequence[File], named: dict[str, File]) -> Iterator[Problem]:
    speller = Speller()
    for file in linked:
        for workflow, task, path, _ in file.compiled.links:
            if workflow not in named:
                hint = speller.suggest(workflow, named, "workflows")
                yield file.error(path, f"there is no workflow {quote(workflow)}", hint)
            elif task and (other := named[workflow].compiled.workflow) and task not in other.tasks:
                hint = speller.suggest(task, other.tasks, "tasks")
                yield file.error(path, f"{quote(workflow)} has no task {quote(task)}", hint)


def _cycles(linked: Sequence[File], named: dict[str, File]) -> Iterator[Problem]:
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
                yield file.error(path, message, "each waits for the next, so none can start; remove one of these")


def _nodes(workflow: Workflow) -> dict[str, list[str]]:
    """Each task with its needs in the same file, and `workflow/`, which needs them all."""
    whole = f"{workflow.name}/"
    nodes = {whole + name: [whole + n for n in task.needs if "/" not in n] for name, task in workflow.tasks.items()}
    return nodes | {whole: list(nodes)}


def _taken_old_names(files: Sequence[File], by_name: dict[str, list[File]]) -> Iterator[Problem]:
    claimed: dict[str, str] = {name: name for name in by_name}
    for file in files:
        workflow = file.compiled.workflow
        for index, old in enumerate(workflow.renamed_from if workflow else ()):
            if old in claimed:
                message = f"the name {quote(old)} still belongs to the workflow {quote(claimed[old])}"
                yield file.error(("renamed_from", index), message, "its history can go to only one workflow")
            claimed.setdefault(old, file.compiled.name)
