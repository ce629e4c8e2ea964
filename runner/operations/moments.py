"""Times as people type them in options."""

import time

from runner.model.errors import FlowrunError
from runner.timing import RuleError, parse_time


def read_time(text: str, zone: str, option: str) -> float:
    try:
        return parse_time(text, zone, time.time())
    except RuleError as error:
        raise FlowrunError(f"{option}: {error.message}", error.hint) from error
