"""One task in the supervisor: its process and pipes, its log, and the result that it hands back."""

import _socket
import marshal
import os
import time

from . import python_hosts
from .masking import HeldOutput, Masker, find_secret, hide, masks_of
from .protocol import MARSHAL_VERSION, MAX_LOG_SIZE, MAX_OUTPUT, SCRIPT_PATH, SCRIPT_TEXT, TOO_LARGE, Message, notice
from .python_hosts import Hosts
from .spawn import LaunchError, Spawner

_PID_SIZE = 8
Environment = dict[str, str | None]

# Python holds back what it prints to a pipe, and that is lost when it is killed.
_UNBUFFERED = {} if "PYTHONUNBUFFERED" in os.environ else {"PYTHONUNBUFFERED": "1"}
NEVER = float("inf")
_MAX_ERROR_LENGTH = 500
_HOLDS_SECRET = "holds a secret ({}); leave that out, or mark the task with `output: secret`"


class Log:
    """A task's log file: made at the first byte, capped, and never a reason for the task to fail.

    Past the limit, the latest output is moved up to follow the first 80% and a marker, and writing continues.
    """

    __slots__ = ("_cut", "_limit", "_marker_size", "_path", "_size", "_unwritten")

    def __init__(self, path: str, limit: int = MAX_LOG_SIZE) -> None:
        self._path = path
        self._limit = limit
        self._size = 0
        self._cut = 0  # bytes taken out of the middle
        self._marker_size = 0
        self._unwritten = 0  # bytes lost to errors that the file does not tell of yet

    def write(self, data: bytes) -> None:
        try:
            # Opened afresh each time, which costs little and halves the descriptors that a task needs.
            descriptor = self._open()
            try:
                self._size = os.lseek(descriptor, 0, os.SEEK_END)
                if self._unwritten:
                    self._append(descriptor, notice(f"up to {self._unwritten:,} bytes of output could not be written"))
                    self._unwritten = 0
                self._append(descriptor, data)
                if self._size > self._limit:
                    self._cut_middle(descriptor)
            finally:
                os.close(descriptor)
        except OSError:
            self._unwritten += len(data)

    def finish(self) -> None:
        if self._unwritten:
            self.write(b"")

    def _open(self) -> int:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
        try:
            return os.open(self._path, flags, 0o600)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            return os.open(self._path, flags, 0o600)

    def _append(self, descriptor: int, data: bytes) -> None:
        while data:
            written = os.write(descriptor, data)
            self._size += written
            data = data[written:]

    def _cut_middle(self, descriptor: int) -> None:
        head, tail = self._limit * 4 // 5, self._limit // 20
        end = os.pread(descriptor, tail, self._size - tail)
        os.ftruncate(descriptor, head)
        self._cut += self._size - tail - head - self._marker_size
        marker = notice(f"the log is too long: {self._cut:,} bytes are left out here")
        self._size, self._marker_size = head, len(marker)
        self._append(descriptor, marker + end)


class Capture:
    """A task's standard output, kept as its result."""

    __slots__ = ("_data",)

    def __init__(self) -> None:
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        if len(self._data) <= MAX_OUTPUT + _PID_SIZE + 1:
            self._data += data

    def outcome(self) -> tuple[str | None, bytes | None]:
        """The error and the output."""
        return _within_limit(self._data)


class Conversation(Capture):
    """The exchange with a call's process, which gives its pid, is sent its request, and replies."""

    __slots__ = ("_unsent", "retry_after")

    def __init__(self, request: Message) -> None:
        super().__init__()
        self.retry_after = 0  # set by `outcome`
        body = marshal.dumps((*request, MAX_OUTPUT), MARSHAL_VERSION)
        self._unsent = memoryview(len(body).to_bytes(8) + body)

    @property
    def pid(self) -> int:
        """0 until it has said."""
        return int.from_bytes(self._data[:_PID_SIZE]) if len(self._data) >= _PID_SIZE else 0

    def send(self, line: int) -> bool:
        """Send what fits of the request. Returns whether there is more."""
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(line, self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            return False
        return bool(self._unsent)

    def outcome(self) -> tuple[str | None, bytes | None]:
        kind, body = bytes(self._data[_PID_SIZE : _PID_SIZE + 1]), self._data[_PID_SIZE + 1 :]
        if kind == b"=":
            return _within_limit(body)
        if kind == b"@":
            seconds, _, body = body.partition(b" ")
            self.retry_after = int(seconds) if seconds.isdigit() else 0
        return body.decode(errors="replace") if bytes(kind) in (b"!", b"@") else None, None


def _within_limit(output: bytearray) -> tuple[str | None, bytes | None]:
    return (TOO_LARGE, None) if len(output) > MAX_OUTPUT else (None, bytes(output))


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

    def start_command(self, spawner: Spawner, argv: list[str], cwd: str, env: Environment, capture: bool) -> None:
        env = {**_UNBUFFERED, **env}
        if (text := env.pop(SCRIPT_TEXT, None)) is not None:
            try:
                path = spawner.scripts.write(self.attempt, os.fsencode(text))
            except (OSError, ValueError) as error:
                raise LaunchError(f"cannot write the script to a temporary file: {error}") from None
            argv = [word.replace(SCRIPT_PATH, path) for word in argv]
        if not capture:
            self.pid, self.pipe = spawner.spawn(argv, cwd, env)
            return
        self.line, stdout = os.pipe()
        try:
            self.pid, self.pipe = spawner.spawn(argv, cwd, env, stdout=stdout)
        finally:
            os.close(stdout)
        os.set_blocking(self.line, False)
        self.result = Capture()

    def start_call(self, spawner: Spawner, warm: Hosts, call: Message, cwd: str, env: Environment) -> None:
        target, arguments, python, truth, own = call
        preload = target if own else None
        early, late = python_hosts.split_environment({"PWD": cwd, **env})
        if _UNBUFFERED.keys().isdisjoint(early):
            late.update(_UNBUFFERED)  # For the programs that the function starts. A host writes each line by itself.
        host = warm.provide(python, preload, cwd, early) if python_hosts.CAN_FORK else None
        self.result = Conversation((target, arguments, truth, cwd, late))
        self.line, theirs = (end.detach() for end in _socket.socketpair())
        os.set_blocking(self.line, False)
        if host is None:
            argv = python_hosts.command(python, "once", preload)
            self.python = argv[0]
            try:
                self.pid, self.pipe = spawner.spawn(argv, cwd, early, link=theirs)
            finally:
                os.close(theirs)
            return
        try:
            self.pipe, output = os.pipe()
        except OSError:
            os.close(theirs)
            raise
        os.set_blocking(self.pipe, False)
        host.fork(self.attempt, theirs, output)

    def release_held(self) -> bytes:
        """All that it has printed, now that its secret output is known."""
        held, self.held = self.held, None
        assert held
        error, output = self.result.outcome() if self.result else (None, None)
        self.masks = (*self.masks, *masks_of(output or b""))
        return held.release(self.masks, self.code == 0 and error is None and bool(output))

    def conclude(self) -> tuple[int | None, str | None, str | None, bytes | None, bytes, int]:
        """Its code, why it was stopped, its error, its output, its tail and the least delay before a retry."""
        result, code, error, output = self.result, self.code, self.error, None
        self.result = None  # The task is kept until its session has been swept.
        if result is not None and error is None:
            error, output = result.outcome()
            if isinstance(result, Conversation):
                if self.python and not result.pid and not self.stopped:
                    code, error = None, python_hosts.explain_failed_start(self.python, code, self.tail)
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
                import json

                # In the form that model/outputs.py reads.
                output = b'{"not kept":NaN,"cause":%b}' % json.dumps(f"it {cause}").encode()
            elif code == 0:
                error = f"its output {cause}"
        retry_after = result.retry_after if isinstance(result, Conversation) else 0
        return code, self.stopped, error, output, self.tail if self.log is None else b"", retry_after
