"""Recognise a refused rule as the spelling of another tool, and say how it is written here.

Loaded only once a rule has been refused, so it changes no rule's meaning.
"""

from collections.abc import Callable, Mapping

from runner.timing.errors import RuleError
from runner.timing.rules.other_tools import cron_dialects, words
from runner.timing.rules.other_tools.advice import Advice

_MAX_LENGTH = 500
_READERS: tuple[Callable[[str], Advice | None], ...] = (
    words.zone_assignment,
    cron_dialects.aws,
    cron_dialects.systemd_timer,
    words.zone_in_rule,
    cron_dialects.spread,
    cron_dialects.other_order,
    cron_dialects.last_weekday,
    words.shorthand,
    words.prefixed,
    words.interval,
    cron_dialects.crontab_line,
)


def explain(rule: object, error: RuleError, is_valid: Callable[[object], bool]) -> RuleError | None:
    """A better error than `error`, if the rule is another tool's. It suggests only rules that are valid."""
    key = error.path[0] if error.path else None
    text = rule.get(key) if isinstance(rule, Mapping) else rule
    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        return None
    text = " ".join(text.split())
    if key and is_valid({"days": "*", key: text}):
        return None  # the fault lies in how the fields combine
    if key in ("at", "once", "start", "end"):
        advice = words.zone_in_field(text)
    elif key in (None, "cron", "every"):
        readers = _READERS if key else (*_READERS, words.length)
        advice = next(filter(None, (read(text) for read in readers)), None)
    else:
        return None
    if advice is None:
        return None
    hint = advice.hint(is_valid, is_whole_rule=key is None)
    return RuleError(advice.message or error.message, hint if advice.message else f"{error.hint}; {hint}", error.path)
