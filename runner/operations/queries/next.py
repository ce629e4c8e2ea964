"""When a rule, or a job, fires next."""

import re
import time
from collections.abc import Iterator
from heapq import merge
from itertools import groupby, islice
from typing import Any, TypedDict

from runner.model.errors import Command, FlowrunError, NotFoundError, Text
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import Workspace
from runner.operations.views.build import schedule_of
from runner.timing import RuleError, Schedule, iso, zone_name
from runner.timing.rules.compiler import is_another_tools

_IS_YAML = re.compile(r"\s*([\[{]|- |[a-z_]+:\s)")


class RuleView(TypedDict):
    name: str | None  # of its job
    rule: str
    timezone: str
    notes: list[str]


class UpcomingView(TypedDict):
    rules: list[RuleView]
    times: list[str]


@redacted
def upcoming(
    workspace: Workspace, target: str, count: int, start: str | None, timezone: str | None, *, previous: bool
) -> UpcomingView:
    """`timezone` is the zone of a rule that names none; for a job it is the zone to answer in."""
    try:
        zone = zone_name(timezone) if timezone else None
        schedules = _of_jobs(workspace, target) or {None: _of_rule(workspace, target, zone)}
    except RuleError as error:
        raise FlowrunError(error.message, error.hint) from error
    shown_in = None if None in schedules else zone
    own_zone = next(iter(schedules.values())).timezone
    moment = time.time() if start is None else read_time(start, shown_in or own_zone, "from")
    slots = merge(*(_slots(each.anchored(moment), moment, previous) for each in schedules.values()), reverse=previous)
    distinct = (next(same) for _, same in groupby(slots, lambda slot: slot[0]))
    return {
        "rules": [
            {"name": name, "rule": each.describe(), "timezone": each.timezone, "notes": _notes(each, moment)}
            for name, each in schedules.items()
        ],
        "times": [iso(slot, shown_in or its_zone) for slot, its_zone in islice(distinct, count)],
    }


def _of_jobs(workspace: Workspace, target: str) -> dict[str | None, Schedule]:
    if _IS_YAML.match(target) or target.startswith(("@", "*")) or not workspace.is_project():
        return {}
    try:
        _, jobs = workspace.jobs(target)
    except NotFoundError:
        if " " in target.strip() or _is_rule(target):
            return {}
        raise
    with workspace.reading() as store:
        states = store.job_states() if store else {}
    found: dict[str | None, Schedule] = {
        job.name: schedule for job in jobs if (schedule := schedule_of(job, states.get(job.name), time.time()))
    }
    if not found:
        raise FlowrunError(f"'{target}' has no schedule", Text(Command("plan"), " shows what starts it"))
    return found


def _is_rule(text: str) -> bool:
    try:
        Schedule.parse(text)
    except RuleError:
        return is_another_tools(text)
    return True


def _of_rule(workspace: Workspace, text: str, zone: str | None) -> Schedule:
    rule: Any = text
    if _IS_YAML.match(text):
        from runner.loading.compiler import read_rule

        rule = read_rule(text)
    settings = workspace.settings
    return Schedule.parse(rule, zone or settings.timezone, settings.calendars)


def _slots(schedule: Schedule, moment: float, previous: bool) -> Iterator[tuple[float, str]]:
    step = schedule.before if previous else schedule.after
    while (slot := step(moment)) is not None:
        moment = slot
        yield slot, schedule.member_at(slot).timezone


def _notes(schedule: Schedule, moment: float) -> list[str]:
    return [*(f"{message} ({hint})" for message, hint in schedule.warnings), *schedule.notes(moment)]
