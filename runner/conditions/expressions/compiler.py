"""Turn the syntax of a value into a function of the facts. Whatever is not listed here is refused."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from runner.conditions.errors import ConditionError, EvaluationError, OperationError
from runner.conditions.expressions import operators, other_tools
from runner.conditions.expressions.operators import FUNCTIONS
from runner.conditions.expressions.parser import ExpressionText
from runner.conditions.facts import Facts, Reference
from runner.conditions.registry import CHECKS
from runner.timing.errors import quoted, suggestion

Value = Callable[[Facts], Any]

CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_ROOTS = {
    "params": "params.NAME",
    "env": "env.NAME",
    "outputs": "outputs.TASK",
    "states": "states.TASK",
    "run": "run.id",
}
_RUN_KEYS = ("id", "slot", "date", "previous_slot", "last_success", "attempt")
STATES = ("pending", "waiting", "running", "success", "failed", "skipped", "blocked", "cancelled")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operators.equal,
    ast.NotEq: lambda left, right: not operators.equal(left, right),
    ast.Is: operators.equal,
    ast.IsNot: lambda left, right: not operators.equal(left, right),
    ast.In: operators.within,
    ast.NotIn: lambda left, right: not operators.within(left, right),
    ast.Lt: partial(operators.ordered, operator.lt),
    ast.LtE: partial(operators.ordered, operator.le),
    ast.Gt: partial(operators.ordered, operator.gt),
    ast.GtE: partial(operators.ordered, operator.ge),
}
_INSTEAD = {
    ast.JoinedStr: "join text with +, as in 'inbox/' + params.name",
    ast.BinOp: "the operators are and, or, not, in, the comparisons, and + - * / // % **",
    ast.UnaryOp: "write 'not'",
}
_NO_FACTS = cast(Facts, None)


class Compiler:
    """Compiles values, and notes what they refer to. It knows the names of checks only to refuse them."""

    def __init__(self, source: ExpressionText) -> None:
        self.source = source
        self.references: list[Reference] = []
        self.reads: list[tuple[str, str, Value]] = []  # the root, text and value of each use of a named value
        self._variables = 0

    def value(self, node: ast.expr) -> Value:
        variables = self._variables
        value = self._compile(node)
        if variables == self._variables and not isinstance(node, ast.Constant):
            try:
                value(_NO_FACTS)
            except EvaluationError as error:
                raise self.source.error(node, error.message, "correct it, since it can never have a value") from None
        return value

    def check_value(self, name: str, node: ast.Call) -> Value:
        raise self.source.error(node, f"{name}() is a condition, not a value", "use it in 'when', 'if' or 'stop_when'")

    def text_value(self, text: str, node: ast.expr) -> str:
        if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
            raise self.source.error(node, "the text holds half of a character", "write the character itself")
        return text

    def _compile(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str(text)):
                return _constant(self.text_value(text, node))
            case ast.Constant(value=None | int() | float() as number):
                try:
                    return _constant(operators.bounded(number))
                except OverflowError:
                    raise self.source.error(node, "the number is too large", "put it in quotes, as text") from None
            case ast.Name(id=name) if name in CONSTANTS:
                return _constant(CONSTANTS[name])
            case ast.Name(id="item"):
                return self._named(node, "item", None)
            case ast.Name(id=name):
                raise self._misplaced(node, name)
            case ast.Attribute(value=whole, attr=key):
                return self._part(node, whole, ast.copy_location(ast.Constant(key), node))
            case ast.Subscript(value=whole, slice=ast.Slice(lower=lower, upper=upper, step=step)):
                bounds = [bound or ast.Constant(None) for bound in (lower, upper, step)]
                return self._apply(node, operators.cut, whole, *bounds)
            case ast.Subscript(value=whole, slice=index):
                return self._part(node, whole, index)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return self._apply(node, lambda *values: operators.bounded(list(values)), *items)
            case ast.Dict(keys=keys, values=items) if None not in keys:
                pairs = zip(keys, items, strict=True)
                return self._apply(node, operators.mapping_of, *(each for pair in pairs for each in pair if each))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._apply(node, operator.not_, operand)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self._apply(node, partial(operators.signed, "-" if type(sign) is ast.USub else "+"), operand)
            case ast.BinOp(left=left, op=binary, right=right) if type(binary) in _SIGNS:
                self._check_hyphen(node)
                return self._apply(node, partial(operators.calculate, _SIGNS[type(binary)]), left, right)
            case ast.Compare(left=left, ops=signs, comparators=others):
                for comparison in zip([left, *others], signs, others, strict=False):
                    self._check_states(*comparison)
                return self._apply(node, partial(_chain, [_COMPARISONS[type(each)] for each in signs]), left, *others)
            case ast.BoolOp(op=word, values=items):
                return partial(_first_that_is, isinstance(word, ast.Or), [self.value(item) for item in items])
            case ast.IfExp():
                then, test, otherwise = map(self.value, (node.body, node.test, node.orelse))
                return lambda facts: then(facts) if test(facts) else otherwise(facts)
            case ast.Call():
                return self._call(node)
        hint = _INSTEAD.get(type(node), "use values, comparisons and arithmetic, and leave the rest to a task")
        raise self.source.error(node, f"{quoted(self.source.text(node))} is not part of the language", hint)

    def _apply(self, node: ast.expr, function: Callable[..., Any], *operands: ast.expr) -> Value:
        values, text = [self.value(operand) for operand in operands], self.source.text(node)

        def apply(facts: Facts) -> Any:
            arguments = [value(facts) for value in values]
            try:
                return function(*arguments)
            except OperationError as error:
                reason = str(error)
            except ZeroDivisionError:
                reason = "cannot divide by zero"
            except (OverflowError, RecursionError, ValueError):
                reason = "the result is too large or out of range"
            raise EvaluationError(f"{text}: {reason}")

        return apply

    def _part(self, node: ast.expr, whole: ast.expr, key: ast.expr) -> Value:
        if not (isinstance(whole, ast.Name) and whole.id in _ROOTS):
            value = self._apply(node, operators.look_up, whole, key)
            self._check_has_keys(node, whole, key)
            if self.reads and isinstance(key, ast.Constant) and self.reads[-1][1] == self.source.text(whole):
                self.reads[-1] = self.reads[-1][0], self.source.text(node), value
            return value
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value):
            hint = f"write {_ROOTS[whole.id]} or {whole.id}['name'], so that the name can be checked"
            raise self.source.error(key, f"{whole.id} needs a name that is written out", hint)
        if whole.id == "run" and key.value not in _RUN_KEYS:
            hint = suggestion(key.value, _RUN_KEYS, f"run has {', '.join(_RUN_KEYS)}")
            raise self.source.error(node, f"run has no {quoted(key.value)}", hint)
        return self._named(node, whole.id, self.text_value(key.value, key))

    def _named(self, node: ast.expr, root: str, key: str | None) -> Value:
        text = self.source.text(node)

        def read(facts: Facts) -> Any:
            try:
                value = facts.value(root, key)
            except LookupError as error:
                if root != "env" or not isinstance(error, KeyError):
                    raise EvaluationError(f"{text}: {error.args[0] if error.args else 'it has no value'}") from None
                value = None
            return "" if value is None and root == "env" else value

        self._variables += 1
        self.references.append(Reference(root, key or ""))
        self.reads.append((root, text, read))
        return read

    def _call(self, node: ast.Call) -> Value:
        if not isinstance(node.func, ast.Name):
            if foreign := self._foreign_name(node):
                raise foreign
            hint = f"values have no methods; the functions are {', '.join(FUNCTIONS)}"
            raise self.source.error(node, f"{quoted(self.source.text(node.func))} cannot be called", hint)
        name = node.func.id
        if name in CHECKS:
            self._variables += 1
            return self.check_value(name, node)
        if name not in FUNCTIONS:
            known = [*CHECKS, *FUNCTIONS]
            hint = other_tools.FUNCTIONS.get(name) or suggestion(name, known, f"the functions are {', '.join(known)}")
            raise self.source.error(node, f"unknown function {quoted(name)}", hint)
        function, arguments, usage = FUNCTIONS[name]
        if node.keywords or len(node.args) != arguments:
            count = "one argument" if arguments == 1 else "two arguments"
            raise self.source.error(node, f"{name}() takes {count}, without names", f"write it like {usage}")
        return self._apply(node, function, *node.args)

    def _check_states(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> None:
        """A misspelt state would make the comparison false for ever."""
        if isinstance(sign, ast.In | ast.NotIn):
            words = self._listed(left, right) if _root_of(left) == "states" else []
        else:
            words = [word for word, other in ((left, right), (right, left)) if _root_of(other) == "states"]
        for word in words:
            if isinstance(word, ast.Constant) and isinstance(word.value, str) and word.value not in STATES:
                hint = suggestion(word.value, STATES, f"the states are {', '.join(STATES)}")
                raise self.source.error(word, f"a task is never in the state {quoted(word.value)}", hint)

    def _listed(self, left: ast.expr, right: ast.expr) -> list[ast.expr]:
        """The items after `in`. Python reads ('failed') as text, but its author meant a list of one."""
        if isinstance(right, ast.List | ast.Tuple | ast.Set):
            return right.elts
        before = self.source.text_from(left).removesuffix(self.source.text_from(right))
        return [right] if before.rstrip().endswith("(") and self.source.text(right)[1:-1].isidentifier() else []

    def _check_has_keys(self, node: ast.expr, whole: ast.expr, key: ast.expr) -> None:
        root = _root_of(whole)
        if root in ("run", "env", "states") and isinstance(key, ast.Constant) and isinstance(key.value, str):
            hint = "for a part of a time, use format(), as in int(format(run.slot, '%H'))"
            message = f"{self.source.text(whole)} has no {quoted(key.value)}"
            raise self.source.error(node, message, hint if root == "run" else "it is text, which has no keys")

    def _check_hyphen(self, node: ast.BinOp) -> None:
        match node:
            case ast.BinOp(left=ast.Attribute(value=ast.Name(id=root)), op=ast.Sub()) if root in _ROOTS:
                left, right = self.source.text(node.left), self.source.text(node.right).partition(".")[0]
                is_word = right.isidentifier() and right not in (*_ROOTS, "item")
                if is_word and self.source.text(node).startswith(f"{left}-{right}"):
                    hint = f"write {root}['{left.partition('.')[2]}-{right}']"
                    raise self.source.error(node, "a name with a hyphen reads as a subtraction", hint)

    def _misplaced(self, node: ast.expr, name: str) -> ConditionError:
        if name in CHECKS or name in FUNCTIONS:
            return self.source.error(node, f"{name} needs brackets", f"write {name}(), with any arguments inside")
        if name in _ROOTS:
            return self.source.error(node, f"{name} needs a name after it", f"write it like {_ROOTS[name]}")
        if foreign := self._foreign_name(node):
            return foreign
        known = [*_ROOTS, "item", *CONSTANTS, *CHECKS]
        otherwise = f"text needs quotes, as in {quoted(name)}; values begin with {', '.join(_ROOTS)} or item"
        return self.source.error(node, f"unknown name {quoted(name)}", suggestion(name, known, otherwise))

    def _foreign_name(self, node: ast.expr) -> ConditionError | None:
        if found := other_tools.counterpart(self.source.text_from(node)):
            return self.source.error(node, f"{quoted(found.theirs)} is a name from {found.tool}", found.hint())
        return None


def _constant(value: Any) -> Value:
    return lambda facts: value


def _chain(comparisons: list[Callable[[Any, Any], bool]], *values: Any) -> bool:
    return all(map(operator.call, comparisons, values, values[1:]))


def _first_that_is(truth: bool, values: list[Value], facts: Facts) -> Any:
    for value in values:
        if bool(result := value(facts)) is truth:
            break
    return result


def _root_of(node: ast.expr) -> str | None:
    """`run` for `run.slot`."""
    whole = node.value if isinstance(node, ast.Attribute | ast.Subscript) else None
    return whole.id if isinstance(whole, ast.Name) else None
