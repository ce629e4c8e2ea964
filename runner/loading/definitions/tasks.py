"""Build a workflow's tasks from valid data, in dependency order."""

from collections.abc import Mapping
from typing import Any

from runner.loading.definitions import actions
from runner.loading.definitions.order import cycle_in_words, dependency_order
from runner.loading.definitions.result import Link
from runner.loading.definitions.shared_keys import read_notify
from runner.loading.schema.scalars import SWITCHES
from runner.loading.yaml_tree.document import Document
from runner.model.definitions import TASK_FIELDS, Retry, Task
from runner.model.text import quote

_MODEL_KEYS = TASK_FIELDS | actions.EXTRA_KEYS


def build_tasks(
    workflow: str, written: Mapping[str, Any], defaults: Mapping[str, Any], links: list[Link], document: Document
) -> dict[str, Task]:
    """Needs in other workflows, and the workflows that tasks run, are added to `links`."""
    inherited = _fields({key: value for key, value in defaults.items() if key != "timezone"})
    has_plain_defaults = actions.KEYS.isdisjoint(inherited)
    tasks = {}
    for name, keys in written.items():
        own: dict[str, Any] = {"run": keys} if type(keys) is str else _fields(keys)
        if isinstance(own.get("approval"), bool):
            own["approval"] = f"Run {name}?" if own["approval"] else None
        if "needs" in own:
            keys["needs"] = [need.removeprefix(f"{workflow}/") or need for need in keys["needs"]]
            own["needs"] = _known_needs(name, keys["needs"], written, links, document)
        if "upon" in own and "needs" not in document.node(("tasks", name)).value:
            message = f"'upon' has no effect, as {quote(name)} has no 'needs'"
            document.warn(("tasks", name, "upon"), message, "name the tasks that it is about under 'needs'")
        for old in filter(written.__contains__, own.get("renamed_from", ())):
            document.error(("tasks", name, "renamed_from"), f"{quote(old)} is still a task", "remove one or the other")
        if has_plain_defaults and actions.KEYS.isdisjoint(own):
            tasks[name] = Task(name, **(inherited | own))
            continue
        task = tasks[name] = Task(name, **actions.fit_to_action(name, own, inherited, document))
        if task.workflow is not None and "${{" not in task.workflow:
            links.append(Link(task.workflow, "", ("tasks", name, "workflow"), name, "call", task.params))
    order, cycles = dependency_order(
        {name: [need for need in task.needs if "/" not in need] for name, task in tasks.items()}
    )
    for cycle in cycles:
        _report_cycle(cycle, written, document)
    return {name: tasks[name] for name in order}


def _fields(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a Task that these keys set."""
    fields = {key: value for key, value in keys.items() if key in _MODEL_KEYS}
    if "if" in keys:
        fields["if_"] = keys["if"]
    if "shell" in fields:
        fields["shell"] = fields["shell"] or ()
    if "retry" in fields:
        retry = fields["retry"]
        fields["retry"] = Retry(**retry) if isinstance(retry, dict) else Retry(retry)
    if "notify" in fields:
        fields["notify"] = read_notify(fields["notify"])
    return fields


def _known_needs(
    name: str, needs: list[str], tasks: Mapping[str, Any], links: list[Link], document: Document
) -> list[str]:
    known: dict[str, Any] = {}
    for index, need in enumerate(needs):
        if need in tasks:
            known[need] = True
        elif "/" in need and "," not in need:
            known[need] = True
            workflow, _, task = need.partition("/")
            links.append(Link(workflow, task, ("tasks", name, "needs", index), name))
        elif need not in (names := document.node(("tasks",)).value):  # else it is there, and reported as invalid
            if "," in need:
                hint = "to name several tasks, write a list: [one, other]"
            elif SWITCHES.get(need.lower()) is False:
                hint = "for no needs, write [] or remove the key"
            else:
                hint = document.speller.suggest(need, names, "tasks")
            document.error(("tasks", name, "needs", index), f"{quote(name)} needs unknown task {quote(need)}", hint)
    return list(known)


def _report_cycle(cycle: list[str], written: Mapping[str, Any], document: Document) -> None:
    first, second = cycle[0], cycle[1 % len(cycle)]
    message = f"tasks need each other in a cycle: {cycle_in_words(cycle)}"
    hint = "each needs the next, so none can start; remove one of these needs"
    if len(cycle) == 1:
        message, hint = f"{quote(first)} needs itself: {cycle_in_words(cycle)}", "remove it from its own 'needs'"
    document.error(("tasks", first, "needs", written[first]["needs"].index(second)), message, hint)
