"""Read an `env_file`. No error quotes the file, which holds secrets."""

import os
from collections import ChainMap
from collections.abc import Mapping
from functools import lru_cache

from runner.execution.launch.env_syntax import EnvLine, LineError, expand, parse
from runner.model.launch import LaunchRefused

_MAX_BYTES = 4 * 1024 * 1024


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
