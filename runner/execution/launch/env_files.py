"""Read an `env_file`. No error quotes the file, which holds secrets.

The syntax is what bash and Docker Compose agree on. Where they differ, text stays as it is written.
Three things follow Compose: spaces need no quotes, `\\n` and the like work in double quotes, and `\\'` in single.
"""

import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from runner.model.launch import LaunchRefused

_MAX_DEPTH = 32
_BLANK = re.compile(r"(?:\s++|#.*+)*+")
_ASSIGNMENT = re.compile(
    r"""
    export [^\S\n]++ \w++ [^\S\n]*+ (?:\#.*+)? $
    | (?:export [^\S\n]++)? (?P<quote>'?) (?P<name>[^\s=\#']++) (?<![+?]) (?P=quote) [^\S\n]*+ =
      (?: [^\S\n]*+ (?: '(?P<single>(?:[^'\\]++|\\[\s\S])*+)' | "(?P<double>(?:[^"\\]++|\\[\s\S])*+)" )
          [^\S\n]*+ (?:\#.*+)? $
        | (?![^\S\n]*+['"]) (?P<plain>.*+) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_COMMENT = re.compile(r"\s#")
# `$$` stays as it is, and so does `$_`, which a shell sets for its own ends.
_EXPANSION = (
    r"\$\$(?!\{)|\$\{(?:(?P<braced>[A-Za-z_][\w.]*+)(?P<operator>\}|:?[-+?]))?|\$(?!_\b)(?P<bare>[A-Za-z_]\w*)|\}"
)
_IN_PLAIN = re.compile(r"\\\$(?!\{)|" + _EXPANSION, re.ASCII)
_IN_DOUBLE_QUOTES = re.compile(r'\\(?P<escaped>[\\"$abfnrtv])|' + _EXPANSION, re.ASCII)
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NOT_AN_ASSIGNMENT = "is not NAME=value; check its name and its quotes"
_BAD_EXPANSION = (
    "has a ${ that is not ${NAME}, ${NAME:-default}, ${NAME:+other} or ${NAME:?message}; "
    "to keep the value as it is, put it in single quotes"
)
_QUOTED_WORD = (
    "has quotes inside ${ }, which a shell and Docker Compose read differently; "
    'put them around the whole value only, as in NAME="${OTHER:-two words}"'
)
_INNER_QUOTE = re.compile(r"""[^=\n]*+=[^\S\n]*+"[^"\n]*\$\{[^{}"\n]*+\"""")
_MAX_BYTES = 4 * 1024 * 1024


class LineError(Exception):
    """Its message follows the words "line N of the file", and quotes no value."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Expansion(NamedTuple):
    name: str
    operator: str  # such as `:-`; empty for `${NAME}`, and `$` for `$NAME`
    word: "list[str | Expansion]"


class EnvLine(NamedTuple):
    line: int
    name: str
    parts: list[str | Expansion]


def parse(text: str) -> Iterator[EnvLine]:
    start, end, line = 0, 0, 1
    while (blank := _BLANK.match(text, end)) and blank.end() < len(text):
        line += text.count("\n", start, blank.end())
        start = blank.end()
        found = _ASSIGNMENT.match(text, start)
        if not found or "\0" in found[0]:
            raise LineError(line, _QUOTED_WORD if _INNER_QUOTE.match(text, start) else _NOT_AN_ASSIGNMENT)
        end = found.end()
        if (name := found["name"]) is None:  # `export NAME`, which changes nothing here
            continue
        if not (name.isascii() and name.isprintable()):
            raise LineError(line, _NOT_AN_ASSIGNMENT)
        if found["single"] is not None:
            yield EnvLine(line, name, [found["single"].replace("\\'", "'")])
        elif found["double"] is not None:
            yield EnvLine(line, name, _parts(found["double"], _IN_DOUBLE_QUOTES, line))
        else:
            yield EnvLine(line, name, _parts(_COMMENT.split(found["plain"], 1)[0].strip(), _IN_PLAIN, line))


def _parts(value: str, tokens: re.Pattern[str], line: int) -> list[str | Expansion]:
    words: list[list[str | Expansion]] = [[]]  # the value, and the word of each expansion that is still open
    end = 0
    for token in tokens.finditer(value):
        word = words[-1]
        word.append(value[end : token.start()])
        end = token.end()
        if token.lastgroup == "escaped":
            word.append(_ESCAPES.get(token["escaped"], token["escaped"]))
        elif token["bare"]:
            word.append(Expansion(token["bare"], "$", []))
        elif token["operator"] == "}":
            word.append(Expansion(token["braced"], "", []))
        elif token["operator"]:
            if len(words) > _MAX_DEPTH:
                raise LineError(line, f"nests ${{ }} more than {_MAX_DEPTH} deep")
            if tokens is _IN_PLAIN and value.startswith(("'", '"'), end) and not token["operator"].endswith("?"):
                raise LineError(line, _QUOTED_WORD)
            words.append([])
            word.append(Expansion(token["braced"], token["operator"], words[-1]))
        elif token[0] == "${":
            raise LineError(line, _BAD_EXPANSION)
        elif token[0] == "}" and len(words) > 1:
            words.pop()
        else:
            word.append(token[0])
    if len(words) > 1:
        raise LineError(line, _BAD_EXPANSION)
    return [*words[0], value[end:]]


def expand(parts: list[str | Expansion], variables: Mapping[str, str], line: int) -> Iterator[str]:
    """The pieces of the value, so that its size can be known before it is made."""
    for part in parts:
        if isinstance(part, str):
            yield part
            continue
        name, operator, word = part
        value = variables.get(name)
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("+" if is_set else "-"):
            yield from expand(word, variables, line)
        elif is_set:
            yield value or ""
        elif operator.endswith("?"):
            raise LineError(line, f"needs the variable {name}, which is {'not set' if value is None else 'empty'}")
        elif operator == "$":
            yield f"${name}"  # It is more likely part of a password than a variable.


def read_env_file(path: str, below: Mapping[str, str], *, need_values: bool = True) -> dict[str, str]:
    """`${NAME}` reads the file's earlier lines, then `below`.

    Without `need_values`, a line whose `${NAME:?}` is not met is left out, as only a run may have that variable.
    """
    values: dict[str, str] = {}
    known = ChainMap(values, below)  # type: ignore[arg-type]
    size = 0
    for line, name, parts in _parse(path, _read(path)):
        try:
            pieces = list(expand(parts, known, line))
        except LineError as error:
            if need_values:
                raise _refusal(path, error) from None
            continue
        if (size := size + sum(map(len, pieces))) > _MAX_BYTES:  # A few lines of A=${A}${A} would fill the memory.
            raise LaunchRefused(f"the env_file {path} is over the limit of 4 MiB once its variables are expanded")
        values[name] = "".join(pieces)
    return values


def _read(path: str) -> bytes:
    if not os.path.isfile(path):  # Opening a pipe would stall the loop.
        raise LaunchRefused(f"the env_file {path} {'is not a file' if os.path.exists(path) else 'does not exist'}")
    try:
        with open(path, "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, _MAX_BYTES) + 1)
    except OSError as error:
        raise LaunchRefused(f"cannot read the env_file {path}: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise LaunchRefused(f"the env_file {path} is over the limit of 4 MiB")
    return data


@lru_cache(maxsize=64)
def _parse(path: str, data: bytes) -> list[EnvLine]:
    try:
        return list(parse(data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _refusal(path, LineError(line, "is not UTF-8; save the file as UTF-8")) from None
    except LineError as error:
        raise _refusal(path, error) from None


def _refusal(path: str, error: LineError) -> LaunchRefused:
    return LaunchRefused(f"line {error.line} of the env_file {path} {error}")
