"""Read an `env_file`. No error quotes the file, which holds secrets."""

import io
import os
from collections import ChainMap
from collections.abc import Mapping
from functools import lru_cache

from dotenv.parser import parse_stream
from dotenv.variables import Atom, Literal, parse_variables

from runner.execution.refusal import LaunchRefused

_LARGEST = 4 * 1024 * 1024


def read_env_file(path: str, below: Mapping[str, str]) -> dict[str, str]:
    """`${NAME}` reads the file's earlier lines, then `below`."""
    if not os.path.isfile(path):  # Opening a pipe would stall the loop.
        raise LaunchRefused(f"the env_file {path} {'is not a file' if os.path.exists(path) else 'does not exist'}")
    try:
        with open(path, "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, _LARGEST) + 1)
    except OSError as error:
        raise LaunchRefused(f"cannot read the env_file {path}: {error.strerror}") from None
    if len(data) > _LARGEST:
        raise LaunchRefused(f"the env_file {path} is over the limit of 4 MiB")
    values: dict[str, str] = {}
    known = ChainMap(values, below)  # type: ignore[arg-type]
    size = 0
    for name, atoms in _parse(path, data):
        parts = [atom.resolve(known) for atom in atoms]
        if (size := size + sum(map(len, parts))) > _LARGEST:  # A few lines of A=${A}${A} would fill the memory.
            raise LaunchRefused(f"the env_file {path} is over the limit of 4 MiB once its variables are expanded")
        values[name] = "".join(parts)
    return values


@lru_cache(maxsize=64)
def _parse(path: str, data: bytes) -> list[tuple[str, list[Atom]]]:
    try:
        stream = io.StringIO(data.decode("utf-8-sig"), newline=None)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LaunchRefused(f"line {line} of the env_file {path} is not UTF-8; save the file as UTF-8") from None
    lines: list[tuple[str, list[Atom]]] = []
    for name, value, (text, line), broken in parse_stream(stream):
        if name is None and not broken:
            continue
        if name is None or value is None or "\0" in text or not (name.isascii() and name.isprintable()):
            line += text.count("\n", 0, len(text) - len(text.lstrip()))  # The parser counts from the blank lines above.
            raise LaunchRefused(f"line {line} of the env_file {path} is not NAME=value; check its name and its quotes")
        # As in a shell. python-dotenv alone would expand there too, and so alter a password.
        single_quoted = text.partition("=")[2].lstrip().startswith("'")
        lines.append((name, [Literal(value)] if single_quoted else list(parse_variables(value))))
    return lines
