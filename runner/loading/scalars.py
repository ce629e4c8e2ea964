"""What the text of a scalar means. Text of the wrong type is returned as it is, for the schema to refuse."""

import math
import os
import re
import shlex
from collections.abc import Callable
from typing import Any

from runner.loading.limits import MAX_SPLIT_TEXT
from runner.timing import RuleError, parse_duration, zone_name

NULLS = frozenset(["", "~", "null", "Null", "NULL"])

_CORE_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TAKES_DASH_C = re.compile(r"(?:a|ba|da|k|mk|z|c|tc|fi)?sh|(?:python|pypy)[0-9.]*")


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


def shell(text: str) -> list[str]:
    if len(text) > MAX_SPLIT_TEXT:
        raise RuleError("'shell' is too long to split into words", "write it as a list such as [bash, -c]")
    try:
        words = shlex.split(text)
    except ValueError as error:
        hint = "close the quote, or write a list such as [bash, -c]"
        raise RuleError(f"cannot split 'shell' into words: {str(error).lower()}", hint) from None
    names = [os.path.basename(word) for word in words]
    is_bare = len(names) == 1 or (len(names) == 2 and names[0] == "env")
    return [*words, "-c"] if is_bare and _TAKES_DASH_C.fullmatch(names[-1]) else words


READERS: dict[str, Callable[[str], Any]] = {"duration": parse_duration, "timezone": zone_name, "shell": shell}
