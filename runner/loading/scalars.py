"""What the text of a scalar means. Text of the wrong type is returned as it is, for the schema to refuse."""

import math
import re
from collections.abc import Callable
from typing import Any

from runner.loading.shell import read_shell
from runner.timing import parse_duration, zone_name

NULLS = frozenset(["", "~", "null", "Null", "NULL"])

_CORE_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def boolean(text: str) -> bool | str:
    return _BOOLEANS.get(text.lower(), text)


def number(text: str) -> int | float | str:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and math.isfinite(value := float(text)):
        return value
    return text


def integer(text: str) -> int | str:
    return int(text) if _INTEGER.fullmatch(text) else text


def free_form(text: str) -> Any:
    """YAML 1.2's core rules, except that a number which would not print as it was written stays text."""
    if text in NULLS:
        return None
    if text in _CORE_BOOLEANS:
        return _CORE_BOOLEANS[text]
    value = int(text) if re.fullmatch(r"-?[0-9]{1,640}", text) else number(text)
    return value if str(value) == text else text


READERS: dict[str, Callable[[str], Any]] = {"duration": parse_duration, "timezone": zone_name, "shell": read_shell}
