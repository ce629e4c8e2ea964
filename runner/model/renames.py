"""Work out which stored names must change to match the files: by `renamed_from`, or because a rename was undone.

A name is that of a workflow, or `workflow/task`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from runner.model.definitions import Catalog, Workflow

Found = TypeVar("Found")


class Renames:
    """The renames that `workflows` call for. `catalog` is their project, if they are not all of it."""

    def __init__(
        self, former_names: Mapping[str, str], workflows: Collection[Workflow], catalog: Catalog | None = None
    ) -> None:
        self.moves: list[tuple[str, str]] = []  # old and new name, in the order in which they apply
        self.former_names = dict(former_names)  # as they are after the moves, each with the present name
        project = [*(catalog.workflows.values() if catalog else ()), *workflows]
        declared = {workflow.name: workflow.renamed_from for workflow in project}
        self._follow([workflow.name for workflow in workflows], declared, catalog.broken.values() if catalog else ())
        with_former_tasks = {name.rpartition("/")[0] for name in self.former_names}
        for workflow in workflows:
            if workflow.name in with_former_tasks or any(task.renamed_from for task in workflow.tasks.values()):
                declared = {
                    f"{workflow.name}/{name}": [f"{workflow.name}/{old}" for old in task.renamed_from]
                    for name, task in workflow.tasks.items()
                }
                self._follow(declared, declared, ())

    def present_name(self, name: str) -> str:
        for old, new in self.moves:
            name = _moved(name, old, new)
        return name

    def look_up(self, name: str, find: Callable[[str], Found | None]) -> Iterator[Found]:
        """What `find` has under each name that the records of `name` may have before the moves, its own first."""
        names = {name: None}
        for old, new in reversed(self.moves):
            names |= {_moved(each, new, old): None for each in names}
        return filter(None, map(find, names))

    def _follow(self, names: Collection[str], declared: Mapping[str, Sequence[str]], broken: Iterable[str]) -> None:
        """`declared` has every name in use, with its `renamed_from`."""
        in_use = {*declared, *broken, *(old for olds in declared.values() for old in olds)}
        for name in names:
            # The last good version of a broken file can still declare a name that another workflow has taken since.
            for old in (old for old in declared[name] if old not in declared):
                if (holder := self.former_names.get(old)) and holder not in in_use:
                    self._move(holder, name)
                self._move(old, name)
        for name in names:
            if (holder := self.former_names.get(name)) is None:
                continue
            if holder not in in_use:
                self._move(holder, name)
            elif holder in declared and name not in declared[holder]:  # The two exist side by side, unrelated.
                del self.former_names[name]

    def _move(self, old: str, new: str) -> None:
        self.moves.append((old, new))
        if self.former_names.get(old) != new:
            moved = {_moved(name, old, new): _moved(holder, old, new) for name, holder in self.former_names.items()}
            self.former_names = {name: holder for name, holder in moved.items() if name != new} | {old: new}


def _moved(name: str, old: str, new: str) -> str:
    """`name`, if it is or lies under `old`, moved to `new`."""
    return new + name[len(old) :] if f"{name}/".startswith(f"{old}/") else name
