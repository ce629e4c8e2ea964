"""What the supervisor knows of one task."""

import time

from .hosts import explain_false_start
from .logs import Log
from .masking import Masker, hide, holds_secret
from .results import Capture, Conversation

NEVER = float("inf")
_LONGEST_ERROR = 500
_HOLDS_SECRET = "its output holds a secret; leave that out, or mark the task with `output: secret`"


class Task:
    __slots__ = (
        "at", "attempt", "code", "error", "kill_at", "line", "log", "maskers", "masks", "pid", "pipe", "python",
        "result", "secret", "started", "stopped", "tail", "term_at", "unseen",
    )  # fmt: skip

    def __init__(self, attempt: str, log: str | None, masks: tuple[bytes, ...], secret: bool) -> None:
        self.attempt = attempt
        self.started = time.monotonic()
        self.masks = masks
        self.maskers: dict[int, Masker] = {}  # by pipe, since a secret can be split only within one
        self.secret = secret
        self.pid = 0  # of its main process, and so the id of its session; 0 until a host has forked it
        self.pipe: int | None = None  # for its output
        self.line: int | None = None  # for its result
        self.result: Capture | None = None
        self.python: str | None = None  # the interpreter, if one was started for this task alone
        self.log = None if log is None else Log(log)
        self.tail = b""
        self.unseen = 0  # bytes of output that a following owner was too slow for
        self.code: int | None = None
        self.error: str | None = None  # why it will never have a code
        self.at = 0.0
        self.stopped: str | None = None
        self.term_at = NEVER
        self.kill_at = NEVER

    def conclude(self) -> tuple[int | None, str | None, str | None, bytes | None, bytes]:
        """Its code, why it was stopped, its error, its output and its tail."""
        result, code, error, output = self.result, self.code, self.error, None
        self.result = None  # The task is kept until its session has been swept.
        if result is not None and error is None:
            error, output = result.outcome()
            if isinstance(result, Conversation):
                if self.python and not result.pid and not self.stopped:
                    code, error = None, explain_false_start(self.python, code, self.tail)
                elif error:
                    code, error = code or 1, " ".join(hide(error, self.masks).split())[:_LONGEST_ERROR]
                elif code != 0:
                    output = None  # It may have been cut short.
        if output and self.secret:
            output = output if code == 0 else None
        elif output and self.masks and self.log is not None and holds_secret(output, self.masks):
            # A probe, which has no log, keeps no output either.
            error, output = _HOLDS_SECRET if code == 0 else None, None
        error = error and hide(error, self.masks)
        return code, self.stopped, error, output, self.tail if self.log is None else b""
