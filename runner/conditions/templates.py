"""Find the `${{ }}` in a text."""

import re

from runner.conditions.errors import ConditionError
from runner.conditions.expressions.compiler import Compiler
from runner.conditions.expressions.parser import LONGEST, STRING, ExpressionText
from runner.conditions.facts import Reference
from runner.conditions.parsed import Expression, Template

_OPENING = "${{"
_STRING_OR_BRACE = re.compile(rf"{STRING}|[{{}}]", re.DOTALL)


def compile_template(text: str) -> Template:
    parts: list[str | Expression] = []
    references: list[Reference] = []
    position = 0
    while (opening := text.find(_OPENING, position)) >= 0:
        start = opening + len(_OPENING)
        end = _closing(text, start)
        source = ExpressionText(text[start:end], start)
        compiler = Compiler(source)
        parts += text[position:opening], Expression(text[start:end].strip(), compiler.value(source.tree))
        references += compiler.references
        position = end + 2
    return Template(tuple(filter(None, [*parts, text[position:]])), tuple(dict.fromkeys(references)))


def _closing(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start, start + LONGEST + 1):
        if depth <= 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    if (end := text.find("}}", start)) >= 0:
        ExpressionText(text[start:end], start)  # It can say what is wrong: the length, a quote or a brace.
    hint = "end it with }}; for the characters themselves, write ${{ '${{' }}"
    raise ConditionError("this ${{ is never closed", hint, start - len(_OPENING))
