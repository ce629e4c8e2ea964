"""Times and durations as people type them in options."""

import time

from runner.model.errors import Argument, FlowrunError, Text
from runner.timing import RuleError, iso, parse_duration, parse_time


def read_time(text: str, zone: str, argument: str) -> float:
    try:
        return parse_time(text, zone, time.time())
    except RuleError as error:
        raise FlowrunError(Text(Argument(argument), f": {error.message}"), error.hint) from error


def read_end(text: str, zone: str, argument: str) -> float:
    """The end of a range, for which a bare date means its whole day."""
    moment = read_time(text, zone, argument)
    if ":" in text or text.strip().lower() == "now":
        return moment
    return read_time(f"{iso(moment, zone)[:10]}T23:59:59", zone, argument)


def read_duration(value: str | float, name: str) -> float:
    try:
        return parse_duration(value)
    except RuleError as error:
        raise FlowrunError(f"{name}: {error.message}", error.hint) from None
