"""Check a line's time fields against cron's dialect, which is narrower than flowrun's."""

import re
from collections.abc import Callable
from zlib import crc32

from runner.timing import RuleError, Schedule
from runner.timing.calendar.fields import HOURS, MINUTES, MONTH_DAYS, MONTHS, WEEKDAYS, Field
from runner.timing.errors import quoted

_FIELDS = (MINUTES, HOURS, MONTH_DAYS, MONTHS, WEEKDAYS)
_VALUE = r"(?:[0-9]+|[a-z]{3})"
_ITEM = re.compile(rf"{_VALUE}|(?:\*|(?P<first>{_VALUE})-(?P<last>{_VALUE}))(?:/[0-9]+)?")
_RANDOM = re.compile(rf"({_VALUE})?~({_VALUE})?")


def cron_rule(words: list[str], command: str, warn: Callable[[str], None]) -> str:
    """The rule for a shorthand or five fields. RuleError if cron would refuse it or never run it."""
    if len(words) == 1:
        rule = words[0]
        if rule != rule.lower():
            raise RuleError(f"cron does not know {quoted(rule)}", "write it in lower case")
    else:
        rule = " ".join(
            ",".join(_item(field, item, command, warn) for item in field.items(word.lower()))
            for field, word in zip(_FIELDS, words, strict=True)
        )
    if rule != "@reboot":
        Schedule.parse(rule)
    return rule


def _item(field: Field, item: str, command: str, warn: Callable[[str], None]) -> str:
    if random := _RANDOM.fullmatch(item):
        low, high = _bounds(field, random[1] or str(field.low), random[2] or str(field.high))
        value = low + crc32(f"{field.name} {command}".encode()) % (high - low + 1)
        warn(f"cronie picks {field.name} {quoted(item)} at random when it loads the file; here it is always {value}")
        return str(value)
    if not (match := _ITEM.fullmatch(item)):
        hint = "cron takes *, numbers, three-letter names, ranges, lists, and a step after * or a range"
        raise RuleError(f"cron does not accept {field.name} {quoted(item)}", hint)
    if match["first"]:
        _bounds(field, match["first"], match["last"])
    return item


def _bounds(field: Field, first: str, last: str) -> tuple[int, int]:
    low, high = field.value(first), field.value(last)
    if low > high:
        message = f"{field.name} range {first}-{last} runs backwards, and cron does not wrap it round"
        raise RuleError(message, "split it in two; to end a range on Sunday, write 7")
    return low, high
