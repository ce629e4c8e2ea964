"""Make JSON of a function's result, and run the generators and coroutines in it.

This runs after the user's code, whose modules may hide those of the standard library. So it knows types by their names.
"""

from __future__ import annotations

import json
import sys
from collections.abc import AsyncGenerator, Coroutine, Generator, Mapping, MappingView, Sequence, Set

from runner.execution.python_host.errors import NotKept

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INFINITY = float("inf")
ENDLESS = {"itertools.count", "itertools.cycle", "itertools.repeat"}
AS_TEXT = {"uuid.UUID", "fractions.Fraction", "ipaddress._IPAddressBase", "zoneinfo.ZoneInfo", "pandas.Period"}
MISSING = {"pandas.NaTType", "pandas.NAType"}
MAX_EXPONENT = 100  # of a Decimal that is written out in full


def plain_date(value: Any) -> Any:
    """Dates are common, and the converter is much slower than the encoder."""
    if type(value).__module__ == "datetime" and hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError


ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain_date)


def encode(result: Any, max_size: int) -> bytes:
    try:
        text = "null" if result is None else ENCODER.encode(result)
    except Exception:
        text = ""
    # Half of a character, as in a file name that is not UTF-8, becomes JSON's own escape.
    data = (text or Converter(max_size).to_json(result)).encode("utf-8", "backslashreplace")
    if len(data) > max_size:
        raise too_large(max_size)
    return data


def too_large(max_size: int) -> NotKept:
    return NotKept(f"it is over the limit of {max_size >> 20} MiB; write it to a file and pass on the path")


def run_async(awaitable: Any) -> Any:
    import asyncio

    async def wait() -> Any:
        return await awaitable

    return asyncio.run(wait())


class NoConversion(Exception):
    """The value has no one form as JSON."""


class Converter:
    """What a generator or a coroutine raises is a failure of the task, and passes through."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._remaining = max_size  # at least this much JSON may still follow; negative if the result is too large
        self._cause: str | None = None  # why the result cannot be kept, if not for its size
        self._names: dict[type, set[str]] = {}

    def to_json(self, value: Any) -> str:
        if "contextlib._GeneratorContextManagerBase" in self._type_names(type(value)):
            raise TypeError("the function is a context manager, whose body runs only in a `with` block")
        converted = self._convert(value, depth=sys.getrecursionlimit() // 5)
        if self._cause:
            raise NotKept(self._cause)
        if self._remaining < 0:
            raise too_large(self._max_size)
        try:
            return ENCODER.encode(converted)
        except ValueError:
            raise NotKept("it holds too long a number") from None

    def _convert(self, value: Any, depth: int) -> Any:
        self._remaining -= len(value) if isinstance(value, str) else 1
        if value is None or isinstance(value, (str, int)):
            return value
        if isinstance(value, float):
            return value if -INFINITY < value < INFINITY else None
        if not depth:
            self._cause, self._remaining = self._cause or "it is nested too deeply, or holds itself", -1
            return None
        depth -= 1
        names = self._type_names(type(value))
        if isinstance(value, Coroutine):
            return self._convert(run_async(value), depth)
        if isinstance(value, AsyncGenerator):
            return run_async(self._async_list(value, depth))
        if isinstance(value, Generator) or is_lazy_builtin(value, names):
            return self._list(value, depth)
        if self._remaining < 0:
            return None
        if isinstance(value, (list, tuple)):
            return self._list(value, depth)
        if isinstance(value, dict):
            return self._mapping(value, depth)
        try:
            simpler = self._simplify(value, names)
        except Exception:  # Its text could quote a secret.
            self._cause = self._cause or f"it holds a value of type {type(value).__name__}, which is not JSON data"
            return None
        return self._convert(simpler, depth)

    def _list(self, values: Any, depth: int) -> list[Any]:
        items: list[Any] = []
        for value in values:
            self._append(items, value, depth)
        return items

    async def _async_list(self, values: Any, depth: int) -> list[Any]:
        items: list[Any] = []
        async for value in values:
            self._append(items, value, depth)
        return items

    def _append(self, items: list[Any], value: Any, depth: int) -> None:
        item = self._convert(value, depth)
        if self._remaining >= 0:  # A generator runs to its end, however much it yields.
            items.append(item)

    def _mapping(self, mapping: dict[Any, Any], depth: int) -> dict[str, Any]:
        converted = {}
        for key, value in list(mapping.items()):
            name = self._convert(key, depth)
            try:
                name = name if isinstance(name, str) else ENCODER.encode(name)
            except ValueError:
                name, self._cause = "", self._cause or "it holds too long a number"
            if name in converted and self._remaining >= 0:
                self._cause = self._cause or "two keys of a mapping in it are the same as text"
            converted[name] = self._convert(value, depth)
        return converted

    def _simplify(self, value: Any, names: set[str]) -> Any:
        """One step towards JSON data."""
        if names & MISSING:
            return None
        if names & AS_TEXT:
            return str(value)
        if "datetime.date" in names or "datetime.time" in names:
            return value.isoformat()
        if "datetime.timedelta" in names:
            return value.total_seconds()
        if "decimal.Decimal" in names:
            return format(value, "f" if abs(value.adjusted()) < MAX_EXPONENT else "") if value.is_finite() else None
        if "enum.Enum" in names:
            return value.value
        if "numpy.generic" in names:
            return from_numpy_scalar(value)
        if "numpy.ndarray" in names:
            return from_numpy_array(value) if self._fits(value.size) else None
        if isinstance(value, (bytes, bytearray)):
            return value.decode() if self._fits(len(value)) else None
        if hasattr(type(value), "__fspath__"):
            return value.__fspath__()
        if hasattr(type(value), "__dataclass_fields__"):
            return {field.name: getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)}
        if "collections.UserString" in names:
            return value.data
        if isinstance(value, Mapping):
            return dict(value) if self._fits(len(value)) else None
        if isinstance(value, (set, frozenset)):
            return in_order(value)
        if isinstance(value, (Sequence, Set, MappingView)) or names & {"pandas.Index", "pandas.ExtensionArray"}:
            return list(value) if self._fits(len(value)) else None
        raise NoConversion

    def _fits(self, count: int) -> bool:
        """Asked before a large value is copied."""
        if count > self._remaining:
            self._remaining = -1
        return self._remaining >= 0

    def _type_names(self, kind: type) -> set[str]:
        """Of the type and its bases, each with its top package, since libraries move types between their modules."""
        if kind not in self._names:
            self._names[kind] = {f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__}
        return self._names[kind]


def is_lazy_builtin(value: Any, names: set[str]) -> bool:
    """Such as `map(load, files)`, which has done nothing yet. A file or a cursor is not read."""
    kind = type(value)
    return hasattr(kind, "__next__") and kind.__module__ in ("builtins", "itertools") and not names & ENDLESS


def in_order(values: Any) -> list[Any]:
    """The same order in every run, so that a retried `foreach` finds its items where they were."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def from_numpy_scalar(value: Any) -> Any:
    kind = value.dtype.kind
    if kind == "f":
        return float(str(value))  # `item` gives 0.10000000149011612 for a float32 of 0.1.
    if kind == "m":
        return value / type(value)(1, "s")
    if kind == "M" and isinstance(value.item(), int):  # finer than Python's own times, or beyond their years
        coarser = value.astype("datetime64[us]")
        return coarser.item() if coarser == value and not isinstance(coarser.item(), int) else str(value)
    if kind == "c":
        raise NoConversion
    return value.item()


def from_numpy_array(array: Any) -> Any:
    if array.dtype.kind in "mM" or (array.dtype.kind == "f" and array.dtype.itemsize != 8):
        return list(array) if array.ndim else array[()]  # `tolist` would change these as `item` does.
    return array.tolist()
