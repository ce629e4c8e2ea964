"""When a rule fires next, when it fired last, and how to say it in words.

Imports nothing else of flowrun and never reads a clock: the time is always an argument.
"""

from runner.timing.datetimes import format_duration, iso, parse_duration, parse_time, parse_time_of_day
from runner.timing.errors import RuleError
from runner.timing.rules.compiled import Member
from runner.timing.schedule import Schedule
from runner.timing.zones import find_zone, zone_name

__all__ = [
    "Member",
    "RuleError",
    "Schedule",
    "find_zone",
    "format_duration",
    "iso",
    "parse_duration",
    "parse_time",
    "parse_time_of_day",
    "zone_name",
]
