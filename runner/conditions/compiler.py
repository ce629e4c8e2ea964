"""Compile a condition to a tree of predicates, and a template to its text and `${{ }}` expressions."""

import ast
import re

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.errors import ConditionError
from runner.conditions.expressions.compiler import Compiler, Value
from runner.conditions.expressions.parser import MAX_LENGTH, STRING, ExpressionText
from runner.conditions.facts import Reference
from runner.conditions.logic import Check, Choice, Junction, Not, Predicate, Test
from runner.conditions.parsed import Condition, Expression, Template
from runner.conditions.registry import CHECKS, find_check

_JOIN_HINT = "join checks with 'and' or 'or'"
_OPENING = "${{"
_STRING_OR_BRACE = re.compile(rf"{STRING}|[{{}}]", re.DOTALL)


def compile_condition(text: str) -> Condition:
    source = ExpressionText(text)
    compiler = _ConditionCompiler(source)
    root = compiler.predicate(source.tree, nested=False)
    return Condition(root, tuple(dict.fromkeys(compiler.references)), compiler.checks)


class _ConditionCompiler(Compiler):
    def __init__(self, source: ExpressionText) -> None:
        super().__init__(source)
        self.checks: list[Check] = []
        self._in_check = False

    def predicate(self, node: ast.expr, *, nested: bool = True) -> Predicate:
        text = self.source.text(node)
        match node:
            case ast.BoolOp(op=word, values=parts):
                return Junction(text, list(map(self.predicate, parts)), decisive=type(word) is ast.Or, nested=nested)
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return Not(text, self.predicate(part))
            case ast.IfExp():
                return Choice(text, *map(self.predicate, (node.body, node.test, node.orelse)))
            case ast.Call(func=ast.Name(id=name)) if name in CHECKS:
                return self._check(name, node)
            case ast.Tuple() | ast.List() | ast.Set() | ast.Dict():
                raise self.source.error(node, "a list or a mapping is not a condition", _JOIN_HINT)
            case ast.Constant(value=str()):
                raise self.source.error(node, "text in quotes is not a condition", "remove the inner quotes")
        self.reads, first = [], len(self.checks)
        value = self.value(node)
        reads, self.reads = self.reads, []
        return Test(text, value, reads, self.checks[first:])

    def check_value(self, name: str, node: ast.Call) -> Value:
        if self._in_check:
            raise self.source.error(node, f"{name}() cannot be an argument", _JOIN_HINT)
        check = self._check(name, node)
        return lambda facts: check.evaluate(facts).value

    def text_value(self, text: str, node: ast.expr) -> str:
        if "${{" in text:
            hint = "use the value itself, and join text with +, as in 'inbox/' + params.name"
            raise self.source.error(node, "${{ }} is not filled in within a condition", hint)
        return super().text_value(text, node)

    def _check(self, name: str, node: ast.Call) -> Check:
        self._in_check = True
        check: Check = find_check(name)(CheckCall(name, CHECKS[name][1], node, self))
        check.name = name
        self._in_check = False
        self.checks.append(check)
        return check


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
    for token in _STRING_OR_BRACE.finditer(text, start, start + MAX_LENGTH + 1):
        if depth <= 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    if (end := text.find("}}", start)) >= 0:
        ExpressionText(text[start:end], start)  # It can say what is wrong: the length, a quote or a brace.
    hint = "end it with }}; for the characters themselves, write ${{ '${{' }}"
    raise ConditionError("this ${{ is never closed", hint, start - len(_OPENING))
