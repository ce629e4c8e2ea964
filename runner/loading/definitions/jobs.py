"""Split a workflow into jobs, and check their timing rules and the calendars that those use."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Job, Task, Workflow
from runner.model.errors import FlowrunError
from runner.model.params import resolve_param
from runner.model.text import quote
from runner.timing import Member, RuleError, Schedule, find_zone
from runner.timing.calendar.intersection import first_shared_slot
from runner.timing.calendar.timeset import DAY, Union
from runner.timing.rules.holidays import calendar_mistakes, check_calendar

_USE_FOREACH = "to run for both, use one rule and `foreach` on the task"
POLICIES = ("catchup", "grace", "overlap")
NO_KEYS: Mapping[str, Any] = {}


def split_into_jobs(
    workflow: str,
    data: Mapping[str, Any],
    inherited: Mapping[str, Any],
    tasks: Mapping[str, Task],
    calendars: Mapping[str, Any],
    document: Document,
) -> list[Job]:
    """`inherited` holds the keys that a job takes unless its first task sets its own."""

    def job(name: str, members: list[str], own: Mapping[str, Any], path: Path, **start: Any) -> Job:
        keys = {**inherited, **own}
        zone, catchup = keys["timezone"], keys.get("catchup", "latest")
        schedule = None
        if "schedule" in own:
            schedule = _read_schedule(own["schedule"], (*path, "schedule"), zone, calendars, document)
        return Job(
            name=name,
            workflow=workflow,
            tasks=members,
            rule=schedule.to_json() if schedule else None,
            timezone=schedule.timezone if schedule else zone,
            overlap=keys.get("overlap", "queue" if catchup == "all" else "skip"),
            catchup=catchup,
            grace=keys.get("grace"),
            if_=data.get("if"),
            wait=data.get("wait"),
            **start,
        )

    written, when = data.get("tasks", {}), data.get("when")
    has_rule = "schedule" in data or when is not None
    members: dict[str | None, list[str]] = {None: []}  # by their job's first task; None is the workflow
    heads: dict[str, str | None] = {}
    for name, task in tasks.items():
        keys = written[name] if type(written[name]) is dict else NO_KEYS
        upstream = {heads.get(need) for need in task.needs if "/" not in need}
        # `task.when` may come from `defaults`, and then it only makes the task wait.
        stands_alone = not upstream and not has_rule and (task.needs or "when" in keys)
        heads[name] = head = (
            name if "schedule" in keys or len(upstream) > 1 or stands_alone else next(iter(upstream), None)
        )
        members.setdefault(head, []).append(name)
        if head != name and not keys.keys().isdisjoint(POLICIES):
            where = "at the top of the file" if head is None else f"on {quote(head)}"
            for key in filter(keys.__contains__, POLICIES):
                message = f"{key!r} has no effect on {quote(name)}, which has no schedule or trigger of its own"
                document.error(("tasks", name, key), message, f"set it {where}", key=True)

    main = job(workflow, members.pop(None), data, (), when=when, trigger=None if "schedule" in data else when)
    if "schedule" in data and tasks and not main.tasks:
        message = "this schedule starts nothing, because every task has a rule of its own"
        document.warn(("schedule",), message, "remove it, or a task's own 'schedule'")
    jobs = [main] if main.tasks or not members else []
    for head, names in members.items():
        assert head is not None
        own = written[head] if type(written[head]) is dict else NO_KEYS
        follows_needs = "schedule" not in own and bool(tasks[head].needs)
        trigger = None if "schedule" in own or follows_needs else own.get("when")
        # If the workflow has no job of its own, its `when` applies to all the others.
        start = {"trigger": trigger, "follows_needs": follows_needs, "when": None if main.tasks else when}
        jobs.append(job(f"{workflow}/{head}", names, own, ("tasks", head), **start))
    return jobs


def _read_schedule(
    written: Any, path: Path, timezone: str, calendars: Mapping[str, Any], document: Document
) -> Schedule | None:
    def parse(rule: Any, place: Path) -> Schedule | None:
        # Without the field that the schema refused it is a different rule, whose errors would only mislead.
        fields = document.node(place).value
        if isinstance(rule, dict) and isinstance(fields, dict) and len(rule) < len(fields):
            return None
        try:
            return Schedule.parse(rule, timezone, calendars)
        except RuleError as error:
            document.refuse(document.node((*place, *error.path)), error)
            return None

    # Parsing a list stops at its first mistake and does not say which item a warning is about.
    items = written if isinstance(written, list) else [written]
    parsed = [parse(item, (*path, index)) for index, item in enumerate(items)]
    for index, schedule in enumerate(parsed):
        for message, hint in schedule.warnings if schedule else ():
            document.warn((*path, index), message, hint)
    if not parsed or not all(parsed):
        return None
    return parsed[0] if len(parsed) == 1 else parse(written, path)


def check_calendars(calendars: dict[str, Any], document: Document) -> None:
    """Report each invalid one, and replace it with a valid one so that the rules that use it get no error too."""
    for name, definition in calendars.items():
        try:
            check_calendar(definition)
        except RuleError as error:
            document.refuse(document.node(("calendars", name, *error.path)), error)
            calendars[name] = {"weekend": "sun"}
        for message, hint in calendar_mistakes(calendars[name]):
            document.warn(("calendars", name), message, hint)


def check_rule_conflicts(workflow: Workflow, document: Document) -> None:
    """Refuse rules of one job that fire together with different `params`: a slot has one run, so one would be lost."""
    for job in workflow.jobs if workflow.params else ():
        if (schedule := job.schedule) and len(rules := schedule.members) > 1:
            path = ("tasks", job.head, "schedule") if job.head else ("schedule",)
            values = [_values(workflow, rule.params) for rule in rules]
            _check_slots(rules, values, path, document)
            _check_first_start(rules, values, path, document)


def _values(workflow: Workflow, given: Mapping[str, Any]) -> str:
    """What a run would get, as text that is equal for equal values."""
    values = {name: param.default for name, param in workflow.params.items()}
    for name, value in given.items():
        with suppress(FlowrunError):  # reported by `check_starts`
            values[name] = resolve_param(workflow, name, value)
    return json.dumps(values, sort_keys=True)


def _check_slots(rules: Sequence[Member], values: Sequence[str], path: Path, document: Document) -> None:
    alike: dict[str, list[Member]] = {}
    for rule, own in zip(rules, values, strict=True):
        alike.setdefault(own, []).append(rule)
    # From today on: zones that differ now may have had the same offset once.
    today = int(time.time()) // DAY * DAY
    slot = first_shared_slot([Union([rule.slots for rule in group]) for group in alike.values()], today)
    if slot is None:
        return
    firing = [index for index, rule in enumerate(rules) if rule.slots.first(slot) == slot]
    local = datetime.fromtimestamp(slot, find_zone(rules[firing[0]].timezone))
    when = f"on {local:%a %Y-%m-%d} at {local.time().isoformat('seconds' if local.second else 'minutes')} {local:%Z}"
    _refuse(firing, values, when, f"leave such times out of one rule with `except`; {_USE_FOREACH}", path, document)
    document.expires = min(document.expires or slot + DAY, slot + DAY) // DAY * DAY


def _check_first_start(rules: Sequence[Member], values: Sequence[str], path: Path, document: Document) -> None:
    firing = [index for index, rule in enumerate(rules) if rule.immediately or rule.at_boot]
    hint = f"keep `immediately` or @reboot on only one of them; {_USE_FOREACH}"
    _refuse(firing, values, "when the scheduler first sees them", hint, path, document)


def _refuse(firing: Sequence[int], values: Sequence[str], when: str, hint: str, path: Path, document: Document) -> None:
    """Does nothing if all the rules that fire give the same values."""
    if others := [index for index in firing if values[index] != values[firing[0]]]:
        rules = f"rules {firing[0] + 1} and {others[0] + 1} of this schedule"
        document.error(
            (*path, others[0]), f"{rules} both fire {when} with different params, but only one can run", hint
        )
