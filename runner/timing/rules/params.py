"""`params`: the values that a rule hands to the runs it starts."""

import json
from collections.abc import Mapping
from datetime import date, time
from math import isfinite

from runner.timing.errors import RuleError, Under, quoted

_MAX_VALUES = 10_000
_DEEPEST = 32


def read_params(given: object) -> dict[str, object]:
    """A copy as JSON data, in which a date or time is its ISO text."""
    left = _MAX_VALUES

    def entries(mapping: Mapping[object, object], depth: int) -> dict[str, object]:
        for key in mapping:
            if not isinstance(key, str):
                raise RuleError(f"the name {quoted(key)} is not a text", "put it in quotes")
        return {str(key): copy(str(key), value, depth) for key, value in mapping.items()}

    def copy(key: str | int, value: object, depth: int) -> object:
        nonlocal left
        left -= 1
        with Under(key):
            if left < 0 or depth > _DEEPEST:
                raise RuleError("params is too large or nested too deeply", "pass the path of a file instead")
            if isinstance(value, Mapping):
                return entries(value, depth + 1)
            if isinstance(value, list | tuple):
                return [copy(index, item, depth + 1) for index, item in enumerate(value)]
            return _plain(value)

    with Under("params"):
        if not isinstance(given, Mapping):
            raise RuleError(f"params must be a mapping, not {quoted(given)}", "write it like {region: eu}")
        return entries(given, 0)


def _plain(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    is_number = isfinite(value) if isinstance(value, float) else isinstance(value, int) and value.bit_length() < 4096
    if is_number or value is None or isinstance(value, str):
        return value
    raise RuleError(
        f"{quoted(value)} cannot be a parameter's value", "use text, a number, a boolean, a list or a mapping"
    )


def describe_params(params: Mapping[str, object]) -> str:
    said = (f"{name if name.isidentifier() else repr(name)}={_shown(params[name])}" for name in sorted(params))
    return f"with {', '.join(said)}"


def _shown(value: object) -> str:
    text = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value, sort_keys=True)
