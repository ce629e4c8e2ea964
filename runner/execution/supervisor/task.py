"""What the supervisor knows of one task."""

import time

from .logs import Log
from .masking import HeldOutput, Masker, find_secret, hide, masks_of
from .python_hosts import explain_failed_start
from .results import Capture, Conversation, not_kept

NEVER = float("inf")
_MAX_ERROR_LENGTH = 500
_HOLDS_SECRET = "holds a secret ({}); leave that out, or mark the task with `output: secret`"


class SupervisedTask:
    __slots__ = (
        "at", "attempt", "code", "error", "held", "kill_at", "line", "log", "maskers", "masks", "pid", "pipe", "python",
        "refused", "result", "secret", "started", "stopped", "tail", "term_at", "unseen",
    )  # fmt: skip

    def __init__(
        self, attempt: str, log: str | None, masks: tuple[bytes, ...], refused: dict[bytes, str], secret: bool
    ) -> None:
        self.attempt = attempt
        self.started = time.monotonic()
        self.masks = masks
        self.maskers: dict[int, Masker] = {}  # by pipe, since a secret can be split only within one
        self.refused = refused  # what its output must not hold, each with what it is
        self.secret = secret
        self.held = HeldOutput() if secret else None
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

    def release_held(self) -> bytes:
        """All that it has printed, now that its secret output is known."""
        held, self.held = self.held, None
        assert held
        error, output = self.result.outcome() if self.result else (None, None)
        self.masks = (*self.masks, *masks_of(output or b""))
        return held.release(self.masks, self.code == 0 and error is None and bool(output))

    def conclude(self) -> tuple[int | None, str | None, str | None, bytes | None, bytes]:
        """Its code, why it was stopped, its error, its output and its tail."""
        result, code, error, output = self.result, self.code, self.error, None
        self.result = None  # The task is kept until its session has been swept.
        if result is not None and error is None:
            error, output = result.outcome()
            if isinstance(result, Conversation):
                if self.python and not result.pid and not self.stopped:
                    code, error = None, explain_failed_start(self.python, code, self.tail)
                elif error:
                    code, error = code or 1, " ".join(hide(error, self.masks).split())[:_MAX_ERROR_LENGTH]
                elif code != 0:
                    output = None  # It may have been cut short.
        if output and self.secret:
            output = output if code == 0 else None
        error = error and hide(error, self.masks)
        if output and not self.secret and self.refused and (found := find_secret(output, self.refused)):
            cause, output = _HOLDS_SECRET.format(self.refused[found]), None
            if isinstance(result, Conversation):  # Its work is done, and perhaps nothing reads its result.
                output = not_kept(f"it {cause}")
            elif code == 0:
                error = f"its output {cause}"
        return code, self.stopped, error, output, self.tail if self.log is None else b""
