"""When a rule fires next, when it fired last, and how to say it in words.

Imports nothing else of flowrun and never reads a clock: the time is always an argument.
"""

from typing import TYPE_CHECKING

from runner.timing.datetimes import iso, parse_time, parse_time_of_day
from runner.timing.durations import format_duration, parse_duration
from runner.timing.errors import RuleError
from runner.timing.rules.compiled import Member
from runner.timing.schedule import Schedule
from runner.timing.zones import find_zone, zone_name

if TYPE_CHECKING:
    from runner.timing.rules.holidays import Calendar, check_calendar, find_calendar

__all__ = [
    "Calendar",
    "Member",
    "RuleError",
    "Schedule",
    "check_calendar",
    "find_calendar",
    "find_zone",
    "format_duration",
    "iso",
    "parse_duration",
    "parse_time",
    "parse_time_of_day",
    "zone_name",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in ("Calendar", "check_calendar", "find_calendar"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from runner.timing.rules import holidays

        return getattr(holidays, name)
