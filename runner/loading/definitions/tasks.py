"""Build a workflow's tasks from valid data, in dependency order, each with the keys that go with its action."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.actions import JOIN, action_of, all_actions
from runner.conditions import ConditionError, parse_template
from runner.loading.definitions.order import cycle_in_words, dependency_order
from runner.loading.definitions.result import Expectation, Link
from runner.loading.definitions.shared_keys import read_notify
from runner.loading.schema.scalars import SWITCHES
from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import TASK_FIELDS, Retry, Task, Workflow
from runner.model.text import quote

MAX_ITEMS = 200_000
_ACTIONS = all_actions()
_GOES_WITH = {
    key: [name for name, other in _ACTIONS.items() if key in (*other.keys, *other.shared_keys)]
    for action in _ACTIONS.values()
    for key in (*action.keys[1:], *action.shared_keys)
}
_EXTRA_KEYS = frozenset(key for action in _ACTIONS.values() for key in action.keys) - TASK_FIELDS
# A task with none of these, of its own or by default, is at most a plain `run`, and needs no further checks.
_ACTION_KEYS = frozenset([*_ACTIONS, *_GOES_WITH, "max_parallel"]) - {"run"}
_MODEL_KEYS = TASK_FIELDS | _EXTRA_KEYS


def build_tasks(
    workflow: str, written: Mapping[str, Any], defaults: Mapping[str, Any], links: list[Link], document: Document
) -> dict[str, Task]:
    """Needs in other workflows, and the workflows that tasks run, are added to `links`."""
    inherited = _fields({key: value for key, value in defaults.items() if key != "timezone"})
    has_plain_defaults = _ACTION_KEYS.isdisjoint(inherited)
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
        if has_plain_defaults and _ACTION_KEYS.isdisjoint(own):
            tasks[name] = Task(name, **(inherited | own))
            continue
        task = tasks[name] = Task(name, **_fit_to_action(name, own, inherited, document))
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


def _fit_to_action(name: str, own: dict[str, Any], inherited: Mapping[str, Any], document: Document) -> dict[str, Any]:
    """The task's fields: its own in their long forms, over the defaults that go with its action."""
    path = ("tasks", name)
    written = document.node(path).value  # with the keys whose values were refused, which are not reported twice
    written = written if isinstance(written, dict) else own
    action, *others = [key for key in written if key in _ACTIONS] or [""]
    for other in others:
        message = f"{quote(name)} has both {action!r} and {other!r}, but a task has one action"
        document.error((*path, other), message, "make two tasks, of which one 'needs' the other", key=True)
    fields = {**inherited, **own}
    for key in _ACTION_KEYS.intersection(fields):
        if misfit := _misfit(key, fields[key], action, "foreach" in written):
            del fields[key]
            if own.get(key) is not None and not others:
                document.error((*path, key), *misfit, key=True)
    for key, each in _ACTIONS.items():
        if key in fields and each.normalize:
            each.normalize(fields, path, document)
    fields["extra"] = {key: fields.pop(key) for key in list(fields) if key in _EXTRA_KEYS}
    if "foreach" in fields:
        fields["foreach"] = _items(fields["foreach"], (*path, "foreach"), document)
    return fields


def _misfit(key: str, value: Any, name: str, has_items: bool) -> tuple[str, str] | None:
    if key == "max_parallel" and not has_items:
        hint = "to limit a whole run, set it at the top of the file; to limit some tasks, use a 'pool'"
        return "on a task, 'max_parallel' limits the items of 'foreach', and there is none", hint
    action = _ACTIONS.get(name, JOIN)
    if key not in _GOES_WITH or name in _GOES_WITH[key]:
        if key == "output" and value is not None and value not in action.output_kinds:
            return f"'output: {value}' does not go with {name!r}", action.hints.get(key, "remove it")
        return None
    hint = action.hints.get(key) or f"it goes with {' or '.join(map(repr, _GOES_WITH[key]))}"
    if key == "params":
        hint += "; declare this workflow's own at the top of the file, and give a function 'args'"
    return f"{key!r} does not go with {repr(name) if name else 'a task that has no action'}", hint


def _items(written: Any, path: Path, document: Document) -> Any:
    if isinstance(written, list):
        if len(written) > MAX_ITEMS:
            message = f"this 'foreach' has {len(written):,} items; the limit is {MAX_ITEMS:,}"
            document.error(path, message, "let each item stand for a batch of them", key=True)
        return written
    if isinstance(written, str):
        try:
            parts = parse_template(written.strip()).parts
        except ConditionError:
            return written  # reported with the other templates
        if len(parts) == 1 and not isinstance(parts[0], str):
            return written.strip()
        if re.search(r"[,*]|\.\.|^(params|outputs)[.\[]|^\$", written):
            hint = """write a list such as [a, b], or "${{ outputs.TASK }}" for one that a task makes"""
            document.warn(path, f"this 'foreach' has the one item {quote(written)}", hint)
    return [written]


def expectations(workflow: Workflow, document: Document) -> Iterator[Expectation]:
    """The folders and programs that the tasks need, each at its first use."""
    home = os.path.dirname(workflow.file)
    seen: set[tuple[str, str | None]] = set()
    for task in workflow.tasks.values():
        action = action_of(task)
        program, finding = (action.program and action.program(task)) or (None, None)
        if action is JOIN or "${{" in task.cwd or (task.cwd, program) in seen:
            continue
        folder = os.path.join(home, os.path.expanduser(task.cwd))
        if task.cwd and (task.cwd, None) not in seen:
            hint = "a relative 'cwd' starts at the workflow file's folder; create it, unless an earlier task does"
            levels: list[Path] = [("tasks", task.name), ("defaults",), ()]
            path = next(((*level, "cwd") for level in levels if document.has_key(level, "cwd")), levels[0])
            warning = document.problem("warning", path, f"no folder {quote(task.cwd)}", hint)
            yield Expectation("folder", folder, warning)
        if program:
            hint = f"the task runs in {os.path.normpath(folder)}; correct the path, or set 'cwd'"
            finding = finding or (f"no program {quote(program)}", hint)
            warning = document.problem("warning", ("tasks", task.name, action.keys[0]), *finding)
            yield Expectation("program", os.path.join(folder, program), warning)
        seen.update([(task.cwd, None), (task.cwd, program)])
