"""What passes between the scheduler and an executor about one attempt at a task."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Launch(NamedTuple):
    attempt: str  # unique in the state
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str | None]  # over the owner's environment; None takes a variable out
    log: str  # the file for its output; made, with its folder, at the first byte
    timeout: float | None = None


class Ended(NamedTuple):
    attempt: str
    at: float
    code: int | None = None  # negative for a signal; None if there was no process, or its fate is unknown
    stopped: str | None = None  # why flowrun stopped it: "timeout", or the word given with the order
    error: str | None = None  # why it could not be launched, or how it was lost


class NeverBegan(NamedTuple):
    """An attempt that was committed but certainly has no process, so starting it doubles nothing."""

    attempt: str


class Printed(NamedTuple):
    attempt: str
    data: bytes
