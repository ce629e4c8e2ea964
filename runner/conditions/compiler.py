"""Turn the syntax of a condition into a tree of predicates."""

import ast

from runner.conditions.checks.arguments import TermCall
from runner.conditions.checks.external import FileTerm
from runner.conditions.checks.registry import TERMS
from runner.conditions.expressions.compiler import Compiler, Value
from runner.conditions.expressions.parser import ExpressionText
from runner.conditions.logic import Choice, Junction, Not, Predicate, Term, Test
from runner.conditions.parsed import Condition


def compile_condition(text: str) -> Condition:
    source = ExpressionText(text)
    compiler = _ConditionCompiler(source)
    root = compiler.predicate(source.tree, nested=False)
    references = tuple(dict.fromkeys(compiler.references))
    can_change = bool(compiler.terms) or any(kind == "states" for kind, _ in references)
    warnings = [term.warning for term in compiler.terms if term.warning]
    file_terms = sum(isinstance(term, FileTerm) for term in compiler.terms)
    return Condition(root, references, warnings, can_change=can_change, file_terms=file_terms)


class _ConditionCompiler(Compiler):
    def __init__(self, source: ExpressionText) -> None:
        super().__init__(source, TERMS)
        self.terms: list[Term] = []
        self._in_term = False

    def predicate(self, node: ast.expr, *, nested: bool = True) -> Predicate:
        text = self.source.text(node)
        match node:
            case ast.BoolOp(op=word, values=parts):
                return Junction(text, list(map(self.predicate, parts)), decisive=type(word) is ast.Or, nested=nested)
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return Not(text, self.predicate(part))
            case ast.IfExp():
                return Choice(text, *map(self.predicate, (node.body, node.test, node.orelse)))
            case ast.Call(func=ast.Name(id=name)) if name in TERMS:
                return self._term(name, node)
            case ast.Tuple() | ast.List() | ast.Set() | ast.Dict():
                raise self.source.error(node, "a list or a mapping is not a predicate", "join terms with 'and' or 'or'")
            case ast.Constant(value=str()):
                raise self.source.error(node, "text in quotes is not a predicate", "remove the inner quotes")
        self.reads, first = [], len(self.terms)
        value = self.value(node)
        reads, self.reads = self.reads, []
        return Test(text, value, reads, self.terms[first:])

    def term_value(self, name: str, node: ast.Call) -> Value:
        if self._in_term:
            raise self.source.error(node, f"{name}() cannot be an argument", "join terms with 'and' or 'or'")
        term = self._term(name, node)
        return lambda facts: term.judge(facts).value

    def text_value(self, text: str, node: ast.expr) -> str:
        if "${{" in text:
            hint = "use the value itself, and join text with +, as in 'inbox/' + params.name"
            raise self.source.error(node, "${{ }} is not filled in within a condition", hint)
        return super().text_value(text, node)

    def _term(self, name: str, node: ast.Call) -> Term:
        build, usage = TERMS[name]
        self._in_term = True
        term = build(TermCall(name, usage, node, self))
        self._in_term = False
        self.terms.append(term)
        return term
