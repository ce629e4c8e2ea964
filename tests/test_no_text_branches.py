"""No code branches on the text of a reason or an error, so that a message can be reworded freely."""

import ast
import re

import pytest
from support import REPOSITORY

NAMES = re.compile(r"(\w+_)?(reason|error|message|hint|headline|warning)")
SEARCHES = {"startswith", "endswith", "find", "rfind", "index", "partition", "rpartition", "split", "rsplit", "replace"}
SEARCHES |= {"removeprefix", "removesuffix"}
REGEX_CALLS = {"search", "match", "fullmatch", "findall", "finditer"}
IN_JAVASCRIPT = re.compile(
    r"(?<!typeof )\b(reason|error|message|hint|headline)\??"
    r"(\.(includes|startsWith|endsWith|indexOf|match|split)\(| [!=]==? [\"'`])"
)
# None of these depends on our own wording.
ALLOWED = {
    "'control characters' in error.reason",  # PyYAML's error, which has no code
    "'isoformat' in str(error)",  # Python's, likewise
    "str(error).strip().partition('\\n')",  # the first line of PostgreSQL's
    "answer.error.removeprefix(f'{self.text}: ')",  # the check as the user wrote it
}


def is_message(node):
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return bool(NAMES.fullmatch(name))
        case ast.Call(ast.Name("str"), [inner]) | ast.Call(ast.Attribute(inner, "lower" | "strip")):
            return is_message(inner)
        case ast.BoolOp(values=values):
            return any(map(is_message, values))
    return False


def is_text(node):
    match node:
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return any(map(is_text, items))
        case ast.Constant(str(text)):
            return bool(text)
    return isinstance(node, ast.JoinedStr)


def reads_text(node):
    match node:
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if is_message(right):
            return is_text(left) or is_message(left)
        case ast.Compare(left, _, [right]):
            return (is_message(left) and is_text(right)) or (is_text(left) and is_message(right))
        case ast.Call(ast.Attribute(owner, method), arguments):
            is_regex = method in REGEX_CALLS and any(map(is_message, arguments))
            return is_regex or (method in SEARCHES and is_message(owner))
        case ast.Match(subject, cases) if is_message(subject):
            return any(is_text(each) for case in cases for each in ast.walk(case.pattern))
    return False


def branches_in(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if reads_text(node)]


@pytest.mark.parametrize("source", [
    'task.reason.startswith("expired")',
    '"expired" in reason',
    'run["reason"] != "started manually"',
    'reason in ("started", "approved")',
    '"locked" in str(error).lower()',
    'PATTERN.search(event.error or "")',
    'reason.partition("; ")',
])  # fmt: skip
def test_the_scan_finds_a_branch_on_text(source):
    assert branches_in(source)


def test_python_branches_on_no_message():
    root = REPOSITORY / "runner"
    found = [(path, branch) for path in root.rglob("*.py") for branch in branches_in(path.read_text())]
    assert [f"{path.relative_to(root)}: {branch}" for path, branch in found if branch not in ALLOWED] == []


def test_javascript_branches_on_no_message():
    scripts = list((REPOSITORY / "runner/web/static").rglob("*.js"))
    lines = (line for path in scripts for line in path.read_text().splitlines())
    assert scripts and not list(filter(IN_JAVASCRIPT.search, lines))
