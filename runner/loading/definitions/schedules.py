"""Check timing rules and calendars, and point at the part that is wrong."""

from collections.abc import Mapping
from typing import Any

from runner.loading.yaml_tree.document import Document, Path
from runner.timing import RuleError, Schedule
from runner.timing.rules.holidays import calendar_mistakes, check_calendar


def read_schedule(
    written: Any, path: Path, timezone: str, calendars: Mapping[str, Any], document: Document
) -> Schedule | None:
    def parse(rule: Any, place: Path) -> Schedule | None:
        # Without the field that the schema refused it is another rule, whose faults would only mislead.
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
    """Report the invalid ones, and leave an empty one in their place so that their users are not blamed too."""
    for name, definition in calendars.items():
        try:
            check_calendar(definition)
        except RuleError as error:
            document.refuse(document.node(("calendars", name, *error.path)), error)
            calendars[name] = {"weekend": "sun"}
        for message, hint in calendar_mistakes(calendars[name]):
            document.warn(("calendars", name), message, hint)
