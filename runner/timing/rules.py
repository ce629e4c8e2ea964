"""Compile whatever `schedule` accepts into slots, a canonical form, words and warnings."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from runner.timing.cron import parse_cron
from runner.timing.daylight import InZone
from runner.timing.errors import RuleError, quoted
from runner.timing.mistakes import Mistake, likely_mistakes
from runner.timing.slots import Slots, Union
from runner.timing.words import describe_fields

_EXAMPLE = 'write a cron string such as "30 7 * * mon-fri" or "@daily", or a list of them'


class Rule(NamedTuple):
    """A compiled rule. Words and warnings are worked out only for those who ask."""

    slots: Slots
    canonical: object  # JSON data that compiles to the same rule
    describe: Callable[[], str]
    mistakes: Callable[[], Iterable[Mistake]]


def compile_rule(rule: object, zone: tzinfo) -> Rule:
    return _union(rule, zone) if isinstance(rule, list | tuple) else _single(rule, zone)


def _single(rule: object, zone: tzinfo) -> Rule:
    if isinstance(rule, str):
        return _cron(rule, zone)
    raise RuleError(f"{quoted(rule)} is not a timing rule", _EXAMPLE)


@lru_cache(maxsize=4096)
def _cron(text: str, zone: tzinfo) -> Rule:
    cron = parse_cron(text)
    return Rule(
        InZone(cron.pattern, zone, fixed=cron.fixed),
        cron.text.canonical(),
        lambda: describe_fields(cron.hours, cron.minutes, cron.seconds, cron.dates),
        lambda: likely_mistakes(cron),
    )


def _union(items: Sequence[object], zone: tzinfo) -> Rule:
    if not items:
        raise RuleError("the list of rules is empty", _EXAMPLE)
    rules = []
    for index, item in enumerate(items):
        try:
            rules.append(_single(item, zone))
        except RuleError as error:
            raise error.inside(index) from None
    if len(rules) == 1:
        return rules[0]
    return Rule(
        Union([rule.slots for rule in rules]),
        [rule.canonical for rule in rules],
        lambda: "; and ".join(dict.fromkeys(rule.describe() for rule in rules)),
        lambda: dict.fromkeys(mistake for rule in rules for mistake in rule.mistakes()),
    )
