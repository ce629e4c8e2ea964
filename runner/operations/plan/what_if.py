"""What a plan assumes about tasks and external checks."""

import re
from collections.abc import Iterable, Iterator, Sequence

from runner.actions import is_join
from runner.conditions import parse_condition
from runner.model.definitions import Workflow
from runner.model.dependencies import conditions_of
from runner.model.errors import Argument, FlowrunError, NotFoundError, Text
from runner.model.text import counted, nearest
from runner.operations.plan.request import PlanRequest
from runner.timing import RuleError, format_duration, parse_duration

_TRUTHS = {"true": True, "false": False}


class WhatIf:
    def __init__(self, request: PlanRequest, workflows: Sequence[Workflow]) -> None:
        self._workflows = workflows
        self.takes = dict(map(self._read_takes, request.takes))
        self.failing = dict.fromkeys(self._task("fail", name) for name in request.fail)
        self._assumed = dict(map(self._read_assumption, request.assume))

    def holds(self, text: str, name: str) -> bool:
        """An assumption about the check as written overrides one about all checks of that name."""
        return self._assumed.get(_plain(text), self._assumed.get(name, True))

    def in_words(self) -> list[str]:
        takes = (f"{name} takes {format_duration(seconds)}" for name, seconds in self.takes.items())
        return [*takes, *(f"{name} fails" for name in self.failing)]

    def _read_takes(self, text: str) -> tuple[str, float]:
        name, equals, duration = text.rpartition("=")
        if not equals:
            raise FlowrunError(f"--takes: '{text}' gives no duration", "write it like --takes sales/load=90m")
        try:
            return self._task("takes", name), parse_duration(duration)
        except RuleError as error:
            raise FlowrunError(Text(Argument("takes"), f": {error.message}"), error.hint) from error

    def _task(self, option: str, name: str) -> str:
        tasks = {f"{flow.name}/{task.name}": task for flow in self._workflows for task in flow.tasks.values()}
        group, _, index = name.rpartition("/")
        if index.isdecimal() and group in tasks and isinstance(items := tasks[group].foreach, list | tuple):
            if int(index) >= len(items):
                raise NotFoundError(
                    Text(Argument(option), f": '{group}' has {counted(len(items), 'item')}, counted from 0")
                )
            name = f"{group}/{int(index)}"
            tasks[name] = tasks[group]
        if name not in tasks:
            meant = [key for key in tasks if name.removesuffix("/") in key.split("/")]
            hint = f"name it as WORKFLOW/TASK, such as '{meant[0]}'" if meant else nearest(name, list(tasks), "task")
            raise NotFoundError(Text(Argument(option), f": this plan has no task '{name}'"), hint)
        if is_join(tasks[name]):
            raise FlowrunError(
                Text(Argument(option), f": '{name}' runs nothing of its own"), "name one of the tasks that it needs"
            )
        if called := tasks[name].workflow:
            raise FlowrunError(
                Text(Argument(option), f": '{name}' runs nothing of its own"), f"name one of the tasks of '{called}'"
            )
        return name

    def _read_assumption(self, text: str) -> tuple[str, bool]:
        check, _, truth = text.rpartition("=")
        value = _TRUTHS.get(truth.strip().lower())
        if value is None or not check:
            hint: str = Text("write it like ", Argument("assume", {"file_exists": False}))
            raise FlowrunError(Text(Argument("assume"), f": '{text}' does not end in =true or =false"), hint)
        checks = external_checks(self._workflows)
        known = [*dict.fromkeys(checks.values()), *checks]
        if _plain(check) not in map(_plain, known):
            hint = nearest(check, known, "external check")
            raise NotFoundError(Text(Argument("assume"), f": this plan has no external check '{check}'"), hint)
        return _plain(check), value


def external_checks(workflows: Iterable[Workflow]) -> dict[str, str]:
    """Each as written, with its name."""
    texts = dict.fromkeys(text for flow in workflows for job in flow.jobs for text in conditions_of(flow, job))
    checks = (check for text in texts for check in parse_condition(text).checks)
    return {check.text: check.name for check in checks if check.kind == "external"}


def guesses(workflows: Iterable[Workflow]) -> Iterator[str]:
    """What a plan has to assume, because only a real run has outputs and people to approve it."""
    for workflow in workflows:
        for task in workflow.tasks.values():
            if task.approval is not None:
                yield f"{workflow.name}/{task.name} is approved at once"
            if isinstance(task.foreach, str) and re.search(r"\boutputs\b", task.foreach):
                yield f"{workflow.name}/{task.name} has one item"
        for text in dict.fromkeys(text for job in workflow.jobs for text in conditions_of(workflow, job)):
            if any(kind == "outputs" for kind, _ in parse_condition(text).references):
                yield text


def _plain(check: str) -> str:
    return re.sub(r"""[\s'"]""", "", check)
