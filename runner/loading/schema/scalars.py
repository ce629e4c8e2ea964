"""What the text of a scalar means. Text of the wrong type is returned as it is, for the schema to refuse."""

import math
import re
import shlex
from collections.abc import Callable
from typing import Any

from runner.model.shells import MAX_SPLIT_TEXT, complete_shell
from runner.timing import RuleError, parse_duration, zone_name

NULLS = frozenset(["", "~", "null", "Null", "NULL"])
CORE_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
SWITCHES = BOOLEANS | {"none": False}
INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_WHOLE = re.compile(r"-?[0-9]{1,640}")  # Python may refuse to read a longer one
# A leading zero, a phone number, or a short git hash whose one letter is an e.
_IDENTIFIER = re.compile(r"[-+]?0[0-9].*|\+[0-9]{7,}|(?=.{7})[0-9]+e[0-9]+")
_OTHER_NOTATION = re.compile(
    r"[-+]?(?:[0-9]{1,3}(?:_[0-9]{3})+(?:\.[0-9]+)?|0x[0-9a-fA-F]{1,16}|0o[0-7]+|\.(?i:inf|nan))|\+[0-9]+"
)


def boolean(text: str) -> bool | str:
    return BOOLEANS.get(text.lower(), text)


def number(text: str) -> int | float | str:
    if INTEGER.fullmatch(text):
        return int(text)
    if DECIMAL.fullmatch(text) and math.isfinite(value := float(text)):
        return value
    return text


def integer(text: str) -> int | str:
    return int(text) if INTEGER.fullmatch(text) else text


def free_form(text: str) -> Any:
    """YAML 1.2's core rules, except that a number which would not print as it was written stays text."""
    if text in NULLS:
        return None
    if text in CORE_BOOLEANS:
        return CORE_BOOLEANS[text]
    value = int(text) if _WHOLE.fullmatch(text) else number(text)
    return value if str(value) == text else text


def data(text: str) -> Any:
    """As `free_form`, for a value that is never printed: a number may lose its spelling, but none of its value."""
    if not DECIMAL.fullmatch(text) or _IDENTIFIER.fullmatch(text) or _OTHER_NOTATION.fullmatch(text):
        return free_form(text)
    if text.lstrip("-").isdigit():
        return int(text) if _WHOLE.fullmatch(text) else text
    return float(text) if _fits_a_float(text) else text


def why_no_number(text: str) -> str | None:
    """For what `data` leaves as text though it may have been meant as a number."""
    if _IDENTIFIER.fullmatch(text):
        return None
    if _OTHER_NOTATION.fullmatch(text):
        return "JSON does not write numbers that way"
    return "a number cannot hold it exactly" if DECIMAL.fullmatch(text) else None


def _fits_a_float(text: str) -> bool:
    from decimal import Decimal, InvalidOperation

    value = float(text)
    try:
        return Decimal(text) in (Decimal(repr(value)), Decimal(f"{value:.17g}"))
    except InvalidOperation:  # an exponent of twenty digits
        return False


def switch_or_text(text: str) -> bool | str:
    return (SWITCHES | {"0": False, "1": True}).get(text.lower(), text)


def _shell(text: str) -> list[str]:
    if len(text) > MAX_SPLIT_TEXT:
        raise RuleError("'shell' is too long to split into words", "write it as a list such as [bash, -c]")
    try:
        words = shlex.split(text)
    except ValueError as error:
        hint = "close the quote, or write a list such as [bash, -c]"
        raise RuleError(f"cannot split 'shell' into words: {str(error).lower()}", hint) from None
    return complete_shell(words)


READERS: dict[str, Callable[[str], Any]] = {
    "duration": parse_duration,
    "timezone": zone_name,
    "shell": _shell,
    "switch-or-text": switch_or_text,
}
