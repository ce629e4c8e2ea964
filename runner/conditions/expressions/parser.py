"""From text to a syntax tree, with positions in characters and a hint for each common mistake."""

import ast
import re
import warnings
from itertools import accumulate

from runner.conditions.errors import ConditionError

MAX_LENGTH = 10_000
_MAX_DEPTH = 64
STRING = r"""'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*\""""
_NOT_CODE = re.compile(rf"{STRING}|#[^\n]*", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# Looked for before parsing, which would accept them or report another cause.
_MISTAKES = (
    (r"\$\{\{", "${{ }} is not needed here", "this is an expression already: remove the ${{ and the }}"),
    (r"\{\{-?\s*[\w.]", "{{ }} is for Jinja's templates", "this is an expression already: remove the {{ and the }}"),
    (r"['\"]", "this quote is never closed", "end the text with the same quote, on the same line"),
    (r"\b\d{4}-\d\d-\d\d\b", "a date needs quotes", "write it like '2030-01-31'"),
)
# Looked for once parsing has failed, to say why.
_SLIPS = (
    (r"&&", "'&&' is not an operator here", "write 'and'"),
    (r"\|\|", "'||' is not an operator here", "write 'or'"),
    (r"[=!]==|<>|=>|=<", "this is not a comparison", "the comparisons are ==, !=, <, <=, > and >="),
    (r"!(?!=)", "'!' is not an operator here", "write 'not'"),
    (r"(?i)(?<![\w\[:])\d\d?(:\d\d|\s?[ap]m\b)", "a time of day needs quotes", "write it like '06:00'"),
    (r"\b\d+(\.\d+)?\s?(ms|[smhdw]|(sec|min|hour|day|week)[a-z]*)(\b|\d)", "a duration needs quotes", "as in '10m'"),
    (r"\$", "'$' has no meaning here", "an environment variable is env.NAME, and a parameter params.NAME"),
    (r"\?", "'?' is not an operator here", "write 'a if condition else b'"),
    (r"\b(AND|OR|NOT|IN)\b", "operators are written in lower case", "write 'and', 'or', 'not' and 'in'"),
    (r"[‘’“”`]", "this is not a plain quote", "put text between ' and '"),
    (r"\b(and|or|not|in|if|else)\s*$", "the expression ends too soon", "add what should follow, or remove this word"),
    (r"\.(\d+[a-z_]|(from|in|is|if|as|class|import|pass|global)\b)", "this cannot follow a dot", "write x['name']"),
)
_USAGE = "write it as in Python, such as daily('06:00', '09:00') and params.region == 'eu'"


class ExpressionText:
    """The text of one expression, which begins at `base` in what the user wrote."""

    def __init__(self, text: str, base: int = 0) -> None:
        self._text, self._base = text, base
        if len(text) > MAX_LENGTH:
            hint = "move the logic into a task, or into python('module:function')"
            raise ConditionError(f"the expression is longer than {MAX_LENGTH:,} characters", hint, base)
        if odd := re.search("[\0\ud800-\udfff]", text):
            raise ConditionError(f"the character {odd[0]!r} is not allowed", "remove it", base + odd.start())
        # The brackets let it span lines. The closing one has its own line, so that a comment cannot hide it.
        self._lines = ["(", *text.replace("\r", " ").split("\n"), ")"]
        self._starts = list(accumulate((len(line) + 1 for line in self._lines), initial=-2))
        self._code = _NOT_CODE.sub(lambda match: (" " if match[0][0] == "#" else "_") * len(match[0]), text)
        if not self._code.strip():
            raise ConditionError("the expression is empty", _USAGE, base)
        self._refuse_any(_MISTAKES)
        self._check_brackets()
        self.tree = self._parse()
        self._check_depth()

    def text(self, node: ast.expr) -> str:
        """As written, on one line."""
        end = self._position(node.end_lineno or 1, node.end_col_offset or 0)
        written = self._text[self._position(node.lineno, node.col_offset) : end]
        if "\n" not in written:
            return written
        bare = _NOT_CODE.sub(lambda match: "" if match[0][0] == "#" else match[0], written)
        return " ".join(line.strip() for line in bare.split("\n") if line.strip())

    def text_from(self, node: ast.expr) -> str:
        return self._text[self._position(node.lineno, node.col_offset) :]

    def error(self, node: ast.expr | ast.keyword, message: str, hint: str) -> ConditionError:
        return ConditionError(message, hint, self._base + self._position(node.lineno, node.col_offset))

    def _position(self, line: int, column_in_bytes: int) -> int:
        text = self._lines[line - 1]
        column = column_in_bytes if text.isascii() else len(text.encode()[:column_in_bytes].decode())
        return self._clamped(self._starts[line - 1] + column)

    def _clamped(self, position: int) -> int:
        return min(max(position, 0), len(self._text))

    def _refuse_any(self, patterns: tuple[tuple[str, str, str], ...]) -> None:
        for pattern, message, hint in patterns:
            if match := re.search(pattern, self._code):
                raise ConditionError(message, hint, self._base + match.start())

    def _check_brackets(self) -> None:
        opened: list[re.Match[str]] = []
        for bracket in re.finditer(r"[][(){}]", self._code):
            if bracket[0] in _CLOSERS:
                opened.append(bracket)
                if len(opened) > _MAX_DEPTH:
                    raise self._too_deep(bracket.start())
            elif not opened or _CLOSERS[opened.pop()[0]] != bracket[0]:
                message = f"this {bracket[0]!r} matches no opening bracket"
                raise ConditionError(message, "check the brackets before it", self._base + bracket.start())
        if opened:
            last = opened[-1]
            message = f"this {last[0]!r} is never closed"
            raise ConditionError(message, f"add a {_CLOSERS[last[0]]!r}", self._base + last.start())

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):  # about escapes such as '\d', which stay as written
                return ast.parse("\n".join(self._lines), mode="eval").body
        except (MemoryError, RecursionError):
            raise self._too_deep(0) from None
        except SyntaxError as error:
            line = min(max(error.lineno or 1, 1), len(self._lines))
            position = self._clamped(self._starts[line - 1] + (error.offset or 1) - 1)
            reason = re.split(r"[.;:] ", error.msg)[0]
        self._refuse_any(_SLIPS)
        for sign in re.finditer(r"(?<![=!<>:])=(?!=)", self._code):
            if not re.search(r"(\w\(|,)\s*\w+\s*$", self._code[max(sign.start() - 80, 0) : sign.start()]):
                raise ConditionError("'=' does not compare", "write '=='", self._base + sign.start())
        raise ConditionError(f"this cannot be read: {reason}", _USAGE, self._base + position)

    def _check_depth(self) -> None:
        level: list[ast.AST] = [self.tree]
        for _ in range(_MAX_DEPTH + 1):
            children = (child for node in level for child in ast.iter_child_nodes(node))
            level = [child for child in children if isinstance(child, ast.expr | ast.keyword)]
            if not level:
                return
        raise self._too_deep(0)

    def _too_deep(self, position: int) -> ConditionError:
        message = f"the expression is nested more than {_MAX_DEPTH} deep"
        return ConditionError(message, "use fewer brackets and operators", self._base + position)
