"""Read the arguments of a check, and point each error at the right one."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from runner.conditions.datetimes import read_duration
from runner.conditions.errors import ConditionError
from runner.conditions.expressions.compiler import Compiler
from runner.conditions.facts import Reference
from runner.conditions.values import Duration
from runner.timing import RuleError
from runner.timing.errors import quoted, suggestion
from runner.timing.rules.mapping_values import Fields, text_of

T = TypeVar("T")


class CheckCall:
    """A check as written. `bind` names its arguments, and the other methods read them."""

    def __init__(self, name: str, usage: str, node: ast.Call, compiler: Compiler) -> None:
        self.name, self.node, self.compiler = name, node, compiler
        self.text = compiler.source.text(node)
        self.given: dict[str, ast.expr] = {}
        self._usage = f"write it like {usage}"

    def __contains__(self, key: str) -> bool:
        return key in self.given

    def bind(self, positional: Sequence[str], named: Sequence[str] = (), *, required: int = 0) -> None:
        if len(self.node.args) > len(positional):
            raise self.error(f"too many arguments for {self.name}()", at=self.node.args[len(positional)])
        self.given = dict(zip(positional, self.node.args, strict=False))
        if others := self.take(*positional, *named):
            key = next(keyword for keyword in self.node.keywords if keyword.arg in others)
            hint = suggestion(key.arg or "", [*positional, *named], self._usage)
            raise self.error(f"{self.name}() has no argument {quoted(key.arg)}", hint, key)
        if any(key not in self.given for key in positional[:required]):
            raise self.error(f"{self.name}() needs {'an argument' if required == 1 else 'two arguments'}")

    def take(self, *keys: str) -> dict[str, ast.expr]:
        """Bind the arguments that are given under these names, and return those under others."""
        others: dict[str, ast.expr] = {}
        for keyword in self.node.keywords:
            if keyword.arg is None:
                raise self.error("** is not part of the language", at=keyword)
            if keyword.arg in self.given or keyword.arg in others:
                raise self.error(f"{quoted(keyword.arg)} is given twice", "remove one", keyword)
            (self.given if keyword.arg in keys else others)[keyword.arg] = keyword.value
        return others

    def literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str(text)):
                return self.compiler.text_value(text, node)
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return number
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(whole))):
                return -whole
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.literal(item) for item in items]
        written = self.compiler.source.text(node)
        is_plain = not any(mark in written for mark in ".'\"([")
        hint = f"put it in quotes: {quoted(written)}" if is_plain else self._usage
        raise self.error(f"{self.name}() takes text or numbers that are written out", hint, node)

    def read(self, key: str, read: Callable[[str], T]) -> T:
        """What `read`, which may raise RuleError, makes of a single value."""
        return self.fields([key], lambda fields: read(text_of(fields.values[key])))

    def fields(self, keys: Sequence[str], read: Callable[[Fields], T]) -> T:
        """What `read` makes of those of these arguments that are given, as if they were the fields of a rule."""
        values: dict[object, object] = {key: self.literal(self.given[key]) for key in keys if key in self.given}
        try:
            return read(Fields(values, keys, {}))
        except RuleError as error:
            key = error.path[0] if error.path else next(iter(values), "")
            raise self.error(error.message, error.hint, self.given.get(str(key))) from None

    def duration(self, key: str) -> Duration:
        length = self.read(key, read_duration)
        if length.total < 0.001:
            raise self.error("the duration must be more than zero", "write it like '10m'", self.given[key])
        return length

    def refer(self, kind: str, node: ast.expr) -> str:
        """A name for the loader to check."""
        name = self.literal(node)
        if not isinstance(name, str) or not name.strip():
            raise self.error(f"{self.name}() needs a name, in quotes", at=node)
        if kind != "calendar" and (name.startswith("/") or name.count("/") > 1):
            raise self.error(f"{quoted(name)} names no task", "write 'task', 'workflow/task' or 'workflow/'", node)
        self.compiler.references.append(Reference(kind, name))
        return name

    def error(self, message: str, hint: str = "", at: ast.expr | ast.keyword | None = None) -> ConditionError:
        return self.compiler.source.error(at or self.node, message, hint or self._usage)
