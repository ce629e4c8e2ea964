"""How a call fails, and what is printed and reported when it does."""

from __future__ import annotations

import os
import sys

STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_HIDDEN_FRAMES = (
    f"{STANDARD_LIBRARY}asyncio/",
    *(f"{os.path.dirname(__file__)}/{name}.py" for name in ("call", "importer", "results")),
)


class CallError(Exception):
    """A failure whose message is complete without the name of its type."""


class RetryLater(CallError):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class NotKept(Exception):
    """The function finished, but its result cannot be stored."""


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def explain(error: BaseException) -> str:
    """Print the traceback, from the user's first frame, and return the whole cause, so that it can be masked."""
    ours = isinstance(error, CallError)
    cause = str(error) if ours else describe(error)
    shown = error.__cause__ if ours else error
    if shown is None:
        os.write(2, cause.encode("utf-8", "backslashreplace") + b"\n")
    else:
        frames = shown.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith(_HIDDEN_FRAMES):
            frames = frames.tb_next
        flush()
        sys.excepthook(type(shown), shown.with_traceback(frames), frames)
    return cause


def flush() -> bool:
    try:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            if stream is not None:
                stream.flush()
    except Exception:
        return False
    return True
