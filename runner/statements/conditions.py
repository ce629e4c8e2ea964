"""Turn the syntax of a statement into a tree of conditions."""

import ast

from runner.statements.expressions.compiler import Compiler, Value
from runner.statements.expressions.parser import ExpressionText
from runner.statements.logic import Choice, Condition, Junction, Not, Term, Test
from runner.statements.statement import Statement
from runner.statements.terms.arguments import TermCall
from runner.statements.terms.external import FileTerm
from runner.statements.terms.registry import TERMS


def compile_statement(text: str) -> Statement:
    source = ExpressionText(text)
    compiler = _StatementCompiler(source)
    root = compiler.condition(source.tree, nested=False)
    references = tuple(dict.fromkeys(compiler.references))
    can_change = bool(compiler.terms) or any(kind == "states" for kind, _ in references)
    warnings = [term.warning for term in compiler.terms if term.warning]
    file_terms = sum(isinstance(term, FileTerm) for term in compiler.terms)
    return Statement(root, references, warnings, can_change=can_change, file_terms=file_terms)


class _StatementCompiler(Compiler):
    def __init__(self, source: ExpressionText) -> None:
        super().__init__(source, TERMS)
        self.terms: list[Term] = []
        self._in_term = False

    def condition(self, node: ast.expr, *, nested: bool = True) -> Condition:
        text = self.source.text(node)
        match node:
            case ast.BoolOp(op=word, values=parts):
                return Junction(text, list(map(self.condition, parts)), decisive=type(word) is ast.Or, nested=nested)
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return Not(text, self.condition(part))
            case ast.IfExp():
                return Choice(text, *map(self.condition, (node.body, node.test, node.orelse)))
            case ast.Call(func=ast.Name(id=name)) if name in TERMS:
                return self._term(name, node)
            case ast.Tuple() | ast.List() | ast.Set() | ast.Dict():
                raise self.source.error(node, "a list or a mapping is not a condition", "join terms with 'and' or 'or'")
            case ast.Constant(value=str()):
                raise self.source.error(node, "text in quotes is not a condition", "remove the inner quotes")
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
            raise self.source.error(node, "${{ }} is not filled in within a statement", hint)
        return super().text_value(text, node)

    def _term(self, name: str, node: ast.Call) -> Term:
        build, usage = TERMS[name]
        self._in_term = True
        term = build(TermCall(name, usage, node, self))
        self._in_term = False
        self.terms.append(term)
        return term
