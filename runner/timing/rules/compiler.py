"""Tell the forms of a rule apart and compile each. Only cron is loaded before it is needed."""

from collections.abc import Mapping
from functools import lru_cache

from runner.timing.calendar.dst import InZone
from runner.timing.calendar.timeset import Union
from runner.timing.errors import RuleError, Under, quoted
from runner.timing.rules.compiled import Clockwork, Member, Setting
from runner.timing.rules.cron import is_cron, parse_cron
from runner.timing.rules.cron_warnings import likely_mistakes
from runner.timing.zones import find_zone

_EXAMPLE = 'write a cron string ("30 7 * * mon-fri"), a phrase ("daily at 7:30"), a mapping, or a list of those'


def compile_members(rule: object, setting: Setting) -> list[Member]:
    if not isinstance(rule, list | tuple):
        return [_single(rule, setting)]
    if not rule:
        raise RuleError("the list of rules is empty", _EXAMPLE)
    members = []
    for index, item in enumerate(rule):
        with Under(index):
            members.append(_single(item, setting))
    return members


def _single(rule: object, setting: Setting) -> Member:
    try:
        return _compile(rule, setting)
    except RuleError as error:
        raise _explained(rule, error, setting) or error from None


def is_another_tools(text: str) -> bool:
    """Whether a text that is no rule here is recognised as one of another tool."""
    return _explained(text, RuleError(""), Setting("UTC")) is not None


def _explained(rule: object, error: RuleError, setting: Setting) -> RuleError | None:
    from runner.timing.rules.other_tools import explain

    def is_valid(suggested: object) -> bool:
        try:
            _compile(suggested, setting)
        except RuleError:
            return False
        return True

    return explain(rule, error, is_valid)


def _compile(rule: object, setting: Setting) -> Member:
    if isinstance(rule, str) and is_cron(rule):
        return _cron(rule, setting.timezone)
    if not isinstance(rule, str | Mapping):
        raise RuleError(f"{quoted(rule)} is not a timing rule", _EXAMPLE)
    from runner.timing.rules.mapping import compile_mapping

    if not isinstance(rule, str):
        return compile_mapping(rule, setting, _single)
    from runner.timing.rules.phrases import read_phrase

    try:
        return compile_mapping(read_phrase(rule, setting.calendars or ()), setting, _single)
    except RuleError as error:  # a phrase has no fields to point at
        raise RuleError(error.message, error.hint) from None


@lru_cache(maxsize=4096)
def _cron(text: str, timezone: str) -> Member:
    if text.strip().lower() == "@reboot":
        return Member(Union(()), timezone, "@reboot", lambda: "once each time the machine has booted", at_boot=True)
    cron = parse_cron(text)
    return Member(
        InZone(cron.pattern, find_zone(timezone), fixed=cron.fixed),
        timezone,
        cron.text.canonical(),
        cron.describe,
        lambda: likely_mistakes(cron),
        Clockwork(cron.pattern, cron.fixed),
    )
