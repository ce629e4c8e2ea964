"""Which tasks are known to have ended before another starts, without walking the graph for each question."""

from collections import Counter
from collections.abc import Iterator, Mapping

from runner.conditions import ConditionError, parse_condition
from runner.model.definitions import Task


def not_upstream(workflow: str, tasks: Mapping[str, Task], asked: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """Of the names that each task asks about, those that neither it nor a task before it needs or waits for."""
    distant = {}
    for name, sources in asked.items():
        direct = _direct(workflow, tasks[name])
        if rest := [source for source in sources if not is_among(source, direct)]:
            distant[name] = rest
    if not distant:
        return
    # One bit for each name in question, handed down in dependency order and dropped once nothing needs it.
    wanted = dict.fromkeys(each for rest in distant.values() for source in rest for each in (source, _whole(source)))
    bits = {name: index for index, name in enumerate(wanted)}
    readers = Counter(need for task in tasks.values() for need in task.needs)
    before: dict[str, int] = {}
    for name, task in tasks.items():
        known = 0
        for each in _direct(workflow, task) & bits.keys():
            known |= 1 << bits[each]
        for need in task.needs:
            readers[need] -= 1
            known |= before.get(need, 0) if readers[need] else before.pop(need, 0)
        for source in distant.get(name, ()):
            if not (known >> bits[source] & 1 or known >> bits[_whole(source)] & 1):
                yield name, source
        if readers[name]:
            before[name] = known


def awaited(workflow: str, *conditions: str | None) -> set[str]:
    """The tasks and workflows that the checks in these conditions name."""
    names: set[str] = set()
    for text in filter(None, conditions):
        try:
            references = parse_condition(text).references
        except ConditionError:
            continue
        names.update(name.removeprefix(f"{workflow}/") for kind, name in references if kind == "pipeline")
    return names


def is_among(source: str, names: set[str]) -> bool:
    return source in names or _whole(source) in names


def _direct(workflow: str, task: Task) -> set[str]:
    return awaited(workflow, task.when, task.if_).union(task.needs)


def _whole(source: str) -> str:
    return source.partition("/")[0] + "/" if "/" in source else source
