"""Parse a file, and say what its YAML syntax errors mean to someone who was writing commands and cron strings."""

import re
from typing import NamedTuple

import yaml
from yaml.reader import ReaderError

from runner.loading.yaml_tree.nodes import TOO_DEEP, Node, TooLargeError, build_tree
from runner.loading.yaml_tree.source import Source, split_lines

_REPARSE_BUDGET = 2**20  # bytes; each repair parses the file again
_BEFORE_VALUE = re.compile(r""" *(?:- +)*(?:(?:"[^"]*"|'[^']*'|[^\s"'\[{#*@][^#]*?):[ \t]+)?""")
_PASTED_SPACE = re.compile(r" *(?:-|[\w.-]+:)?\xa0")
_SHELL_GROUPS = "[ ", "[[ ", "{ "
_INDENT_HINT = "keys of one mapping start in the same column, and each needs ': ' after it"


class _Diagnosis(NamedTuple):
    line: int
    column: int
    message: str
    hint: str
    repaired: str | None = None  # the line as it was probably meant


def parse(source: Source) -> Node | None:
    """The file's tree, which is an empty scalar for an empty file; None if it cannot be read to its end.

    A line that only lacks quotes is reported and then read as if it had them, so that it hides no other mistake.
    """
    text: bytes | str = source.content
    repairs: dict[int, str] = {}
    while True:
        try:
            return build_tree(text, source) or Node("", 1, 1, plain=True)
        except TooLargeError as error:
            found = _Diagnosis(error.line, error.column, error.message, error.hint)
        except ReaderError as error:
            if repairs:  # its position is not one in the file
                return None
            found = _diagnose_bytes(error, source)
        except yaml.MarkedYAMLError as error:
            found = _diagnose(error, source)
        source.problems.append(source.problem("error", found.line, found.column, found.message, found.hint))
        if found.repaired is None or found.line in repairs or len(repairs) * len(text) > _REPARSE_BUDGET:
            return None
        repairs[found.line] = found.repaired
        source.excused_lines.add(found.line)
        text = "\n".join(repairs.get(number, line) for number, line in enumerate(source.lines, 1))


def _diagnose_bytes(error: ReaderError, source: Source) -> _Diagnosis:
    before = split_lines(source.content[: error.position])
    if "control characters" in error.reason:
        message = f"the control character U+{error.character:04X} is not allowed in YAML"
        hint = "remove it, or write it as an escape in double quotes; the file must be saved as UTF-8"
    else:
        message, hint = f"the file is not valid UTF-8 ({error.reason})", "save it as UTF-8"
    return _Diagnosis(len(before), len(before[-1]) + 1, message, hint)


def _diagnose(error: yaml.MarkedYAMLError, source: Source) -> _Diagnosis:
    problem, context = error.problem or "", error.context or ""
    mark, opening = error.problem_mark, error.context_mark or error.problem_mark
    assert mark is not None and opening is not None
    here, opened = (mark.line + 1, mark.column + 1), (opening.line + 1, opening.column + 1)
    line = source.line(here[0])
    if "tab character" in problem or line[mark.column : mark.column + 1] == "\t":
        return _Diagnosis(*here, "YAML does not allow a tab here", "indent with spaces")
    if "nesting depth" in problem:  # libyaml looks ahead, and so can reach its own limit before we reach ours
        return _Diagnosis(*here, *TOO_DEEP)
    if line.startswith("```"):
        return _Diagnosis(*here, "this is a Markdown code fence, not YAML", "remove the line", repaired="")
    if pasted := _find_pasted_space(source, here[0]):
        return pasted
    if "quoted scalar" in context:
        if "escape" in problem or "hexdecimal" in problem:
            hint = "use single quotes, in which a backslash stays as written, or double the backslash"
            return _Diagnosis(*here, "in double quotes a backslash starts an escape, and this is not one", hint)
        return _Diagnosis(*opened, "this quote is never closed", "close it, or put the whole value in the other kind")
    if "simple key" in context:
        hint = "write 'key: value' with a space after the colon; for a command of several lines, use 'run: |'"
        return _Diagnosis(*opened, "expected 'key: value' on this line", hint)
    if unquoted := _diagnose_unquoted(problem, context, line, *here):
        return unquoted
    if "flow" in context and "did not find expected ','" in problem:
        closer = "]" if "sequence" in context else "}"
        message = f"expected ',' or '{closer}' at line {here[0]}, column {here[1]}, to go with this bracket"
        return _Diagnosis(*opened, message, "close the bracket, and put items that hold any of []{},: in quotes")
    if "mapping values" in problem or "block" in context:
        return _Diagnosis(*here, f"this does not fit the lines above it ({problem})", _INDENT_HINT)
    return _Diagnosis(*here, f"not valid YAML: {problem} {context}".strip(), "if this is text, put it in quotes")


def _find_pasted_space(source: Source, number: int) -> _Diagnosis | None:
    """A no-break space after a key or in an indent, which the parser may trip over only on the next line."""
    for suspect in range(max(number - 1, 1), number + 1):
        if found := _PASTED_SPACE.match(source.line(suspect)):
            message = "YAML does not count a no-break space (U+00A0) as a space"
            return _Diagnosis(suspect, found.end(), message, "replace it with an ordinary space")
    return None


def _diagnose_unquoted(problem: str, context: str, line: str, number: int, column: int) -> _Diagnosis | None:
    """Recognise a value that would be fine in quotes."""
    before = _BEFORE_VALUE.match(line)
    start = before.end() if before else 0
    value = line[start:].rstrip()
    if not line[:start].strip() or column <= start or not value:
        return None
    if value[0] in "*@":
        value = value.partition(" #")[0].rstrip()
    if value[0] in "*@%`&!>|,?" or value.startswith("- "):
        message = f"a value that starts with {value[0]!r} needs quotes"
    elif value[0] in "\"'" or (value[0] in "[{" and "flow" not in context and value.startswith(_SHELL_GROUPS)):
        message = f"YAML ends this value where its {value[0]!r} is closed, but more follows"
    elif "mapping values" in problem:
        message = "a value that holds ': ' or ends in ':' needs quotes"
    else:
        return None
    quoted = "'" + value.replace("'", "''") + "'"
    hint = f"put it in quotes: {line[:start].lstrip()}{quoted}" if len(line) <= 200 else "put it in quotes"
    return _Diagnosis(number, start + 1, message, hint, line[:start] + quoted)
