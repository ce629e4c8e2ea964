"""Colour, and making users' text safe to show.

A line is a plain string that may hold colour sequences, which a terminal without colour removes.
There is no markup, so nothing that a user writes can be mistaken for it.
"""

import re
from typing import Literal

Style = Literal["bold", "dim", "good", "bad", "warn", "accent"]

RESET = "\x1b[0m"
_CODES: dict[Style, str] = {"bold": "1", "dim": "2", "good": "32", "bad": "1;31", "warn": "33", "accent": "36"}
_COLOUR = r"\x1b\[[0-9;:]*m"
_remove_colour = re.compile(_COLOUR).sub
# Left as text for `re` to compile on first use: most commands never meet a control character.
_CONTROL = (
    rf"({_COLOUR})"
    r"|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # cursor movement, erasing, modes
    r"|(?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)"  # titles, links, clipboard
    r"|\x1b[ -/]*[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # the last two ranges reorder text
)


def paint(text: str, style: Style) -> str:
    return f"\x1b[{_CODES[style]}m{text}{RESET}" if text else ""


def warning_line(text: str) -> str:
    return paint("warning: ", "warn") + text


def uncoloured(text: str) -> str:
    return _remove_colour("", text) if "\x1b" in text else text


def only_colour(text: str) -> str:
    """`text` without any control sequence but colour, tabs and newlines."""
    return re.sub(_CONTROL, r"\1", text)


def printable(text: str) -> str:
    """`text` without any control sequence but tabs and newlines."""
    return text if text.isprintable() else re.sub(_CONTROL, "", text)


def one_line(text: str) -> str:
    """A name or a reason, fit for a cell of a table."""
    return text if text.isprintable() else " ".join(printable(text).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
