"""The language of `when`, `if`, `stop_when` and `${{ }}`: parse it, evaluate it, and say when the answer can change.

May import the timing rules. Never reads a clock or does I/O: all that it knows comes from `Facts`.
Every run imports this package, so the parser and the checks are loaded only when there is something to parse.
"""

from functools import lru_cache

from runner.conditions.errors import ConditionError, EvaluationError
from runner.conditions.facts import Facts
from runner.conditions.parsed import Condition, Expression, Template
from runner.conditions.values import as_json, as_text

__all__ = [
    "Condition",
    "ConditionError",
    "EvaluationError",
    "Expression",
    "Facts",
    "as_json",
    "as_text",
    "parse_condition",
    "parse_template",
]


@lru_cache(maxsize=16384)
def parse_condition(text: str) -> Condition:
    """Raises ConditionError."""
    from runner.conditions.compiler import compile_condition

    return compile_condition(text)


@lru_cache(maxsize=16384)
def parse_template(text: str) -> Template:
    """Read a text that may hold `${{ }}`. Raises ConditionError."""
    if "${{" not in text:
        return Template((text,) if text else (), ())
    from runner.conditions.compiler import compile_template

    return compile_template(text)
