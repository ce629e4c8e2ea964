"""Tell a job that was deleted from one that is only not being scheduled. In doubt, it was not deleted."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from runner.model.definitions import Workflow, is_made_in_code
from runner.store.reader import Reader


def last_loaded(store: Reader) -> list[Workflow]:
    """The whole project as a scheduler last had it, whatever path it was given. That includes broken files."""
    return [store.definition(digest) for digest in store.last_good().values()]


class DeletedJobs:
    """`load` gives the project's workflows, and `broken` names those whose files have errors."""

    def __init__(self, store: Reader, load: Callable[[], Iterable[Workflow]], broken: Collection[str] = ()) -> None:
        self._store, self._load, self._broken = store, load, broken

    @cached_property
    def _workflows(self) -> dict[str, Workflow]:
        """Also by their former names, under which runs stay until a scheduler has applied the rename."""
        workflows = list(self._load())
        return {old: flow for flow in workflows for old in flow.renamed_from} | {flow.name: flow for flow in workflows}

    def includes(self, job: str) -> bool:
        name, _, head = job.partition("/")
        if name in self._broken:
            return False
        if workflow := self._workflows.get(name):
            heads = (workflow.tasks[each.head] for each in workflow.jobs if each.head)
            return bool(head) and all(head not in (task.name, *task.renamed_from) for task in heads)
        return all(self._is_gone(self._store.definition(run.definition)) for run in self._store.runs(name, 1))

    def _is_gone(self, workflow: Workflow) -> bool:
        """One that the project does not list may have been made in code, or be in a file that is run by its path."""
        if is_made_in_code(workflow.file):
            return False
        try:
            os.lstat(workflow.file)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return any(other.file == workflow.file for other in self._workflows.values())
