"""Check the names in a workflow's conditions and templates."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from runner.actions import is_join
from runner.conditions import ConditionError, parse_condition
from runner.loading.definitions.result import Link, lacks_output
from runner.loading.definitions.templates import CONDITION_KEYS, Use
from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Task, Workflow
from runner.model.templates import references
from runner.model.text import quote
from runner.timing import RuleError
from runner.timing.rules.holidays import calendar_mistakes, find_calendar

_STORED = ("foreach", "params")
_BEFORE_ITEMS = ("foreach", "when", "if")
_TRUTH_WORDS = ("true", "false", "yes", "no", "on", "off", "0")
# A parameter that is a condition by itself, and not compared or handed to a function.
_PARAM = r"""[\s(]*+params(?:\.|\[['"])(\w+)(?:['"]])?"""
_BARE_PARAM = re.compile(rf"(?:^|\b(?:not|and|or|if|bool)\b){_PARAM}(?=[\s)]*+(?:$|(?:and|or|else)\b))")
# In a template, `params.x or 'other'` gives the value itself.
_TESTED_PARAM = re.compile(rf"(?:\b(?:not|if)\b|\{{(?=\s*+\S++\s+and\b)){_PARAM}(?=[\s)]*+(?:}}|(?:and|or|else)\b))")


class ReferenceCheck:
    def __init__(self, workflow: Workflow, data: Mapping[str, Any], document: Document) -> None:
        self.workflow, self.data, self.document = workflow, data, document
        self.links: list[Link] = []
        self.conditions: set[str] = set()  # the parameters without a type that are a condition by themselves
        self._awaited_by_all = _awaited(workflow.name, data.get("when"), data.get("if"))
        self._sources: dict[str, dict[str, tuple[str, Use]]] = {}  # by task: whose state or output it reads, and where
        self._reported: set[tuple[Path, str]] = set()

    def check(self, uses: Iterable[Use]) -> None:
        for use in uses:
            if not use.from_settings or self._applies(use):
                self._check_use(use)
        asked = {task: set(sources) for task, sources in self._sources.items()}
        for task, name in _not_upstream(self.workflow.name, self.workflow.tasks, asked):
            self._refuse_source(name, *self._sources[task][name], task)

    def _check_use(self, use: Use) -> None:
        for kind, name in use.references:
            if kind in ("activity", "pipeline"):
                self._check_name(name, use)
            elif kind in ("states", "outputs"):
                self._check_source(kind, name, use)
            elif kind == "item":
                self._check_item(use)
            elif kind == "params" and name not in self.workflow.params:
                close = self.document.speller.did_you_mean(name, self.workflow.params)
                hint = close or "declare it under 'params' at the top of the file"
                self._error(use, f"there is no parameter {quote(name)}", hint)
            elif kind == "env" and use.key in _STORED and use.task and name in self._secrets(use.task):
                self._refuse_secret(f"env.{name}", use)
            elif kind == "env" and name not in self.workflow.params:
                self._check_variable(name, use)
            elif kind == "calendar":
                self._check_calendar(name, use)
        if self.workflow.params:
            self._check_bare_params(use)

    def _check_calendar(self, name: str, use: Use) -> None:
        try:
            find_calendar(name, self.workflow.calendars)
        except RuleError as error:
            self._error(use, error.message, error.hint)
        else:  # One that the project defines is checked there.
            for message, hint in () if name in self.workflow.calendars else calendar_mistakes(name):
                self.document.warn(use.place, message, hint)

    def _check_bare_params(self, use: Use) -> None:
        """In YAML 1.2 `no` and `off` are text, and any text is true."""
        for name in (_BARE_PARAM if use.key in CONDITION_KEYS else _TESTED_PARAM).findall(use.text):
            if (param := self.workflow.params.get(name)) is None or param.type:
                continue
            self.conditions.add(name)
            if isinstance(param.default, str) and param.default.lower() in _TRUTH_WORDS:
                message = f"the default of {quote(name)} is the text {quote(param.default)}, and any text is true here"
                self._error(use, message, "write the default as true or false, without quotes")

    def _check_variable(self, name: str, use: Use) -> None:
        """Warn of a read of `env` that will not find what the file sets."""
        if use.from_settings:
            return
        if use.key in (*CONDITION_KEYS, *_STORED):
            for task in self._users(use):
                if name in self._made_from(task, set(), lambda kind, _: kind in ("outputs", "states")):
                    message = f"{use.key!r} cannot read env.{name}, which is made from a task's output or state"
                    self.document.warn(use.path, message, "read outputs.TASK or states.TASK here directly")
                    return
        elif use.key == "env" and use.task is None and name != use.path[-1]:
            if any(level.files or name in level.values for level in self.workflow.variables):
                return
            for task in self._users(use):
                if task and name in task.env and ("env", name) not in references(task.env[name]):
                    message = f"this is filled in before the task {quote(task.name)} sets {quote(name)}"
                    self.document.warn(use.path, message, f"move this entry to that task's 'env', below {quote(name)}")
                    return

    def _error(self, use: Use, message: str, hint: str) -> None:
        origin = f" (used by {use.key!r} in flowrun.yaml)" if use.from_settings else ""
        self.document.error(use.place, message + origin, hint)

    def _error_once(self, use: Use, subject: str, message: str, hint: str) -> None:
        """What many tasks inherit is reported for the first of them."""
        if (use.path, subject) not in self._reported:
            self._reported.add((use.path, subject))
            self._error(use, message, hint)

    def _applies(self, use: Use) -> bool:
        """Whether a value from the project's settings applies, because the workflow does not override it."""
        levels = [self.data.get("defaults", {})] + ([] if use.key in CONDITION_KEYS else [self.data])
        return not any(_overrides(keys, use) for keys in levels)

    def _users(self, use: Use) -> Iterator[Task | None]:
        """The tasks for which it is evaluated. None stands for the run as a whole."""
        if use.task is not None:
            yield self.workflow.tasks[use.task]
        elif len(use.path) == 1 and use.key in CONDITION_KEYS:
            yield None
        else:
            for name, task in self.workflow.tasks.items():
                if not _overrides(self.data["tasks"][name], use) and (use.key in CONDITION_KEYS or not is_join(task)):
                    yield task

    def _check_item(self, use: Use) -> None:
        if use.key in _BEFORE_ITEMS:
            hint = "filter the list in the task that makes it" if use.key != "foreach" else "give the list itself"
            self._error(use, f"there is no item in {use.key!r}, which is evaluated once for the whole task", hint)
            return
        for task in self._users(use):
            if task and task.foreach is None and not self.document.has_key(("tasks", task.name), "foreach"):
                message = f"there is no item in {quote(task.name)}, which has no 'foreach'"
                self._error_once(use, "item", message, "add one to the task, as in foreach: [a, b]")

    def _check_name(self, name: str, use: Use, purpose: str = "") -> bool:
        workflow, slash, task = name.partition("/")
        if slash and workflow != self.workflow.name:
            self.links.append(Link(workflow, task, use.place, purpose=purpose))
            return True
        own = task if slash else name
        if (slash and not task) or own in self.document.node(("tasks",)).value:
            return True
        close = self.document.speller.did_you_mean(own, self.workflow.tasks)
        hint = close or f"for a workflow, write '{own}/' or '{own}/TASK'"
        self._error(use, f"there is no task {quote(own)} in this workflow", hint)
        return False

    def _check_source(self, kind: str, name: str, use: Use) -> None:
        """A task's state or output means something only where it is known to have ended."""
        if name.endswith("/"):
            self._error(use, f"{kind} are those of a task, not of a whole workflow", f"write {kind}['{name}TASK']")
            return
        if not self._check_name(name, use, "output" if kind == "outputs" else ""):
            return
        name = name.removeprefix(f"{self.workflow.name}/")
        if kind == "outputs" and (source := self.workflow.tasks.get(name)):
            if source.output == "secret" and use.key in _STORED:
                self._refuse_secret(f"the output of {quote(name)}", use)
            elif source.output != "secret" and (lack := lacks_output(source)):
                self._error(use, *lack)
        in_condition = _awaited(self.workflow.name, use.text) if use.key in CONDITION_KEYS else set()
        if _is_among(name, self._awaited_by_all) or _is_among(name, in_condition):
            return
        for task in self._users(use):
            if task:
                self._sources.setdefault(task.name, {}).setdefault(name, (kind, use))
            else:
                self._refuse_source(name, kind, use, None)

    def _refuse_source(self, name: str, kind: str, use: Use, task: str | None) -> None:
        of_task = f" of {quote(task)}" if task and use.task is None else ""
        message = f"{kind}: {quote(name)} is not upstream{of_task}, so it may not have ended yet"
        self._error_once(use, name, message, f"add {quote(name)} to 'needs', or wait for it with after_success()")

    def _refuse_secret(self, what: str, use: Use) -> None:
        hint = "name the secret under 'secrets' where it is needed, and read it from the environment there"
        self._error(use, f"{what} is a secret, and the values of {use.key!r} are stored", hint)

    def _secrets(self, name: str) -> set[str]:
        """The task's secret variables, with those that are made from a secret."""
        tasks = self.workflow.tasks

        def is_secret_output(kind: str, read: str) -> bool:
            source = tasks.get(read.removeprefix(f"{self.workflow.name}/"))
            return kind == "outputs" and source is not None and source.output == "secret"

        return self._made_from(tasks[name], {*self.workflow.secrets, *tasks[name].secrets}, is_secret_output)

    def _made_from(self, task: Task | None, variables: set[str], is_source: Callable[[str, str], bool]) -> set[str]:
        """These variables, and those of the task that read one of them or a source."""
        for values in [*(level.values for level in self.workflow.variables), task.env if task else {}]:
            for variable, text in values.items():
                if any(
                    read in variables if kind == "env" else is_source(kind, read) for kind, read in references(text)
                ):
                    variables.add(variable)
        return variables


def _overrides(keys: Any, use: Use) -> bool:
    if not isinstance(keys, dict) or use.key not in keys:
        return False
    return use.key != "env" or use.path[-1] in keys["env"]


def _not_upstream(workflow: str, tasks: Mapping[str, Task], asked: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """Each task with a name that it reads but that is not upstream of it. One pass over the graph answers all."""
    distant = {}
    for name, sources in asked.items():
        direct = _direct(workflow, tasks[name])
        if rest := [source for source in sources if not _is_among(source, direct)]:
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


def _awaited(workflow: str, *conditions: str | None) -> set[str]:
    """The tasks and workflows that the checks in these conditions name."""
    names: set[str] = set()
    for text in filter(None, conditions):
        try:
            references = parse_condition(text).references
        except ConditionError:
            continue
        names.update(name.removeprefix(f"{workflow}/") for kind, name in references if kind == "pipeline")
    return names


def _is_among(source: str, names: set[str]) -> bool:
    return source in names or _whole(source) in names


def _direct(workflow: str, task: Task) -> set[str]:
    return _awaited(workflow, task.when, task.if_).union(task.needs)


def _whole(source: str) -> str:
    return source.partition("/")[0] + "/" if "/" in source else source
