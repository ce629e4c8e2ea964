"""What is said about a rule in another tool's spelling."""

import re
from collections.abc import Callable
from typing import NamedTuple

from runner.timing.calendar.describe import listed

Rule = str | dict[str, str]


class Advice(NamedTuple):
    message: str  # empty for a mere guess, which is added to the first error
    rules: tuple[Rule, ...] = ()  # the same times in our spelling: one for each reading
    otherwise: str = ""  # the hint if none of them is valid
    remark: str = ""  # follows the rules

    def hint(self, is_valid: Callable[[object], bool], *, is_whole_rule: bool) -> str:
        if not (rules := [_spelled(rule) for rule in self.rules if is_valid(rule)]):
            return self.otherwise or "say it like 'every 15m' or 'daily at 22:30', or write five cron fields"
        return f"write {'' if is_whole_rule else 'the rule as '}{listed(rules, 'or')}{self.remark}"


def _spelled(rule: Rule) -> str:
    """As YAML."""
    if isinstance(rule, str):
        return repr(rule)
    pairs = (f"{key}: {text if re.fullmatch(r'[-/_a-zA-Z0-9]+', text) else repr(text)}" for key, text in rule.items())
    return f"{{{', '.join(pairs)}}}"
