"""The language of `when`, `if`, `stop_when` and `${{ }}`: parse, check, evaluate, and say when the answer can change.

May import the timing rules. Never reads a clock or touches the world: all that it knows comes from `Facts`.
Every run imports this package, so the parser and the terms are loaded only when there is something to parse.
"""

from functools import lru_cache

from runner.statements.errors import EvaluationError, StatementError
from runner.statements.facts import (
    Activity,
    Answer,
    Clause,
    Explanation,
    Facts,
    FileMatch,
    Probe,
    ProbeResult,
    Reference,
)
from runner.statements.statement import Expression, Statement, Template
from runner.statements.values import as_json, as_text

__all__ = [
    "Activity",
    "Answer",
    "Clause",
    "EvaluationError",
    "Explanation",
    "Expression",
    "Facts",
    "FileMatch",
    "Probe",
    "ProbeResult",
    "Reference",
    "Statement",
    "StatementError",
    "Template",
    "as_json",
    "as_text",
    "parse_statement",
    "parse_template",
]


@lru_cache(maxsize=16384)
def parse_statement(text: str) -> Statement:
    """Raises StatementError."""
    from runner.statements.conditions import compile_statement

    return compile_statement(text)


@lru_cache(maxsize=16384)
def parse_template(text: str) -> Template:
    """Read a text that may hold `${{ }}`. Raises StatementError."""
    if "${{" not in text:
        return Template((text,) if text else (), ())
    from runner.statements.templates import compile_template

    return compile_template(text)
