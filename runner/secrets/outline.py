"""Read which keys lead to each value of a YAML text, line by line, so that a syntax error spoils only its own line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"\\]|\\.)*+\""""
_LEAD = re.compile(r"[ \t\xa0\ufeff]*(?:-(?:[ \t]+|$))*")
# Also as people mistype it: NAME:value, NAME=value, export NAME=value.
_KEY = re.compile(
    rf"""(?:export +)?(?:([\w.-]++)(?:[ \t]*=|:(?!//))|({_QUOTED}|<<|[\w.-][\w. /-]*+):(?=\s|$))[ \t\xa0]*"""
)
_ANCHOR = re.compile(r"&([\w-]+)(?:[ \t]+|$)")
_PLAIN = re.compile(r"(?:[^\s#]|(?<=\S)#|[ \t]++(?=[^\s#]))*+")
_IN_BRACKETS = re.compile(r"(?:\$\{\{[^{}]*}}|[^\s#,\[\]{}]|(?<=\S)#|[ \t]++(?=[^\s#,\[\]{}]))++|\S")
_ONE_QUOTED = re.compile(_QUOTED)


class Value(NamedTuple):
    start: int
    end: int
    keys: tuple[str, ...]
    anchors: tuple[str, ...]  # of the values that it is part of
    is_comment: bool = False  # free text after a `#`; a setting that is commented out counts as one that is not


class _Level(NamedTuple):
    column: int  # what follows belongs to it while it is indented further
    keys: tuple[str, ...]
    anchors: tuple[str, ...]
    holds_text: bool = False  # its value has begun, so further lines continue that


def read_values(text: str) -> Iterator[Value]:
    """The lines of `text` end in line feeds."""
    levels = [_Level(-1, (), ())]
    commented: list[_Level] = []  # the levels within a block of comments
    brackets: list[_Level] = []
    position = 0
    for line in text.split("\n"):
        start, position = position, position + len(line) + 1
        if not line.strip():
            continue
        indent = len(line) - len(line.lstrip())
        if line[indent] == "#" and not (levels[-1].holds_text and indent > levels[-1].column):
            commented = commented or list(levels)
            yield from _comment(text, start, start + indent, position - 1, commented)
            continue
        commented = []
        if brackets and (indent > levels[-1].column or line[indent] in "]}"):
            yield from _bracketed(text, start, position - 1, brackets)
        else:
            brackets = []
            yield from _line(text, start, start, position - 1, levels, brackets)


def _comment(text: str, line_start: int, start: int, end: int, levels: list[_Level]) -> Iterator[Value]:
    """Editors put `# ` before a line's indent or after it."""
    body = re.compile(r"#+ ?").match(text, start, end)
    assert body
    lead = _LEAD.match(text, body.end(), end)
    assert lead
    shift = body.end() - start
    continues = levels[-1].holds_text and lead.end() - line_start - shift > levels[-1].column
    if continues or "-" in lead[0] or _KEY.match(text, lead.end(), end):
        yield from _line(text, line_start + shift, body.end(), end, levels, [])
    else:
        yield Value(body.end(), end, levels[-1].keys, (), is_comment=True)


def _line(
    text: str, origin: int, start: int, end: int, levels: list[_Level], brackets: list[_Level]
) -> Iterator[Value]:
    """Columns count from `origin`."""
    lead = _LEAD.match(text, start, end)
    assert lead
    first = start + len(lead[0]) - len(lead[0].lstrip())
    if levels[-1].holds_text and first - origin > levels[-1].column:
        yield Value(first, end, levels[-1].keys, levels[-1].anchors)
        return
    # A list may stand in the same column as its key.
    while levels[-1].column >= lead.end() - origin or levels[-1].holds_text:
        levels.pop()
    at, level = lead.end(), levels[-1]._replace(column=first - origin)
    if key := _KEY.match(text, at, end):
        level, at = _Level(at - origin, (*level.keys, _name(key)), level.anchors), key.end()
    if anchor := _ANCHOR.match(text, at, end):
        yield Value(at, at + len(anchor[0].rstrip()), level.keys, ())
        level, at = level._replace(anchors=(*level.anchors, anchor[1])), anchor.end()
    is_open = at == end or text[at] in "#[{"
    levels.append(level._replace(holds_text=not is_open))
    if at < end and text[at] in "[{":
        brackets.append(level)
        yield from _bracketed(text, at, end, brackets)
    elif not re.compile(r"[|>][-+\d]*[ \t]*$").match(text, at, end):
        yield from _scalar(text, at, end, level)


def _scalar(text: str, at: int, end: int, level: _Level) -> Iterator[Value]:
    quoted = _ONE_QUOTED.match(text, at, end)
    found = _PLAIN.match(text, quoted.end() if quoted else at, end)
    assert found
    if found.end() > at:
        yield Value(at, found.end(), level.keys, level.anchors)
    if rest := text[found.end() : end].strip():
        yield Value(text.index(rest, found.end()), end, level.keys, (), is_comment=True)


def _bracketed(text: str, at: int, end: int, brackets: list[_Level]) -> Iterator[Value]:
    """`brackets` has the value that each open bracket belongs to, and last the entry that is being read."""
    may_be_key = True
    while at < end:
        character, entry = text[at], brackets[-1]
        if character.isspace():
            at += 1
        elif character == "#" and text[at - 1].isspace():
            yield Value(at, end, entry.keys, (), is_comment=True)
            return
        elif character in "[{,]}":
            if character in "[{":
                brackets.append(entry)
            elif len(brackets) > 1:
                brackets.pop()
                brackets.extend(brackets[-1:] if character == "," else ())
            at, may_be_key = at + 1, True
        elif may_be_key and len(brackets) > 1 and (key := _KEY.match(text, at, end)):
            brackets[-1] = brackets[-2]._replace(keys=(*brackets[-2].keys, _name(key)))
            at, may_be_key = key.end(), False
        elif anchor := _ANCHOR.match(text, at, end):
            brackets[-1], at = entry._replace(anchors=(*entry.anchors, anchor[1])), anchor.end()
        else:
            found = _ONE_QUOTED.match(text, at, end) or _IN_BRACKETS.match(text, at, end)
            assert found
            yield Value(at, found.end(), entry.keys, entry.anchors)
            at, may_be_key = found.end(), False


def _name(key: re.Match[str]) -> str:
    return (key[1] or key[2]).strip("'\" ")
