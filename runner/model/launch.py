"""What passes between the scheduler and an executor about one attempt at a task."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class LaunchRefused(Exception):
    """A task cannot be started. The text is its reason, which names the cause and holds no secret."""


class ProcessContext(NamedTuple):
    """Where, and with what, a task or a probe runs."""

    cwd: str
    env: Mapping[str, str | None]  # over the owner's environment; None takes a variable out
    shell: Sequence[str]
    python: str | None
    masks: Sequence[bytes] = ()


class Call(NamedTuple):
    target: str  # module:function
    arguments: str  # [args, kwargs] as JSON
    python: str | None  # a path from the working folder, or a name on PATH; None for flowrun's own
    truth: bool = False  # give only whether the result is true, so that it need not be JSON
    own: bool = False  # flowrun's function, which a host imports once, and never from the working folder


class Launch(NamedTuple):
    attempt: str  # unique in the state
    argv: Sequence[str]  # empty for a call
    cwd: str
    env: Mapping[str, str | None]  # over the owner's environment; None takes a variable out
    log: str | None  # the file for its output; made, with its folder, at the first byte
    timeout: float | None = None
    call: Call | None = None
    capture: bool = False  # keep a command's standard output as its result
    masks: Sequence[bytes] = ()  # hidden in all that it prints
    refused: Mapping[bytes, str] = {}  # those of them that its result must not hold, each with what it is
    secret: bool = False  # its result is a secret


class Ended(NamedTuple):
    attempt: str
    at: float
    code: int | None = None  # negative for a signal; None if there was no process, or its exit is unknown
    stopped: str | None = None  # why flowrun stopped it: "timeout", or the word given with the order
    error: str | None = None  # why it could not be launched, how it was lost, or what failed whatever the code
    output: bytes | None = None  # the captured standard output, or the JSON that the function returned
    tail: bytes = b""  # the end of what it printed, if it has no log
    retry_after: int = 0  # the seconds that a server asked us to wait before a retry
    may_be_running: bool = False  # it is lost, but nothing has stopped it, so no retry may start


class NeverBegan(NamedTuple):
    """An attempt that was committed but certainly has no process, so starting it doubles nothing."""

    attempt: str


class Printed(NamedTuple):
    attempt: str
    data: bytes
