"""The supervisor's Python hosts: one for each interpreter and start-up environment, each for a short while."""

import _socket
import os
import select
import sys
import time

from .protocol import CHUNK, MARK, TAIL, Message
from .spawn import LaunchError, Spawner, explain_folder

CAN_FORK = sys.platform != "darwin"  # whose system libraries crash in a child that has not called `exec`

_SCRIPT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "python_host", "host.py")
_HOST_LIFETIME = 60.0  # then an idle one frees its memory, and a busy one makes way for an upgraded interpreter
_MAX_HOSTS = 8
# What an interpreter, its loader or a launcher such as pyenv's reads before a call begins.
_READ_AT_START = ("PYTHON", "LC_", "LD_", "DYLD_", "PYENV_", "MALLOC_", "GLIBC_", "SSL_CERT_")
_NAMES_READ_AT_START = frozenset(("TZ", "TZDIR", "LANG", "LANGUAGE", "LOCPATH", "HOME", "PATH"))
_SEARCH_PATHS = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")


def command(python: str | None, mode: str, preload: str | None) -> list[str]:
    return [os.path.expanduser(python or sys.executable), _SCRIPT, mode, *([preload] if preload else [])]


def explain_failed_start(python: str, code: int | None, printed: bytes) -> str:
    last_line = printed.decode(errors="replace").strip().rpartition("\n")[2].strip()
    said = f": {last_line}" if last_line else ""
    return f"{python!r} ended with code {code} before it could make the call (it must be Python 3.8 or later){said}"


def split_environment(env: dict[str, str | None]) -> tuple[dict[str, str | None], dict[str, str]]:
    """The changes that a host must start with, and those that a fork can make. What is withheld, no host holds."""
    early: dict[str, str | None] = {}
    late: dict[str, str] = {}
    for name, value in env.items():
        if value is None or name in _NAMES_READ_AT_START or name.startswith(_READ_AT_START):
            early[name] = value
        else:
            late[name] = value
    return early, late


class Host:
    def __init__(self, python: str, pid: int, output: int, link: _socket.socket, poller: select.poll) -> None:
        self.python = python
        self.pid = pid
        self.output = output
        self.link = link
        self.retire_at = time.monotonic() + _HOST_LIFETIME
        self.calls: dict[int, str] = {}  # attempts by ticket
        self.printed = b""
        self._poller = poller
        self._tickets = 0
        self._unsent: dict[int, tuple[int, int]] = {}
        self._received = b""
        self._waiting = False
        link.setblocking(False)
        poller.register(link, select.POLLIN)
        poller.register(output, select.POLLIN)

    def fork(self, attempt: str, line: int, output: int) -> None:
        """Ask for a process. The two descriptors are its ends, and are closed here once they are sent."""
        self._tickets += 1
        self.calls[self._tickets] = attempt
        self._unsent[self._tickets] = line, output
        self._flush()

    def listen(self, descriptor: int) -> list[Message]:
        """For each call that is over: its attempt, and its exit code or else why it has none."""
        if descriptor == self.output:
            self.printed = (self.printed + self._read(descriptor))[-TAIL:]
            return []
        self._flush()
        *reports, self._received = (self._received + self._read(descriptor)).split(b"\n")
        endings: list[Message] = []
        for ticket, word, number in map(bytes.split, reports):
            attempt = self.calls.pop(int(ticket, 16))
            if word == b"ended":
                endings.append((attempt, os.waitstatus_to_exitcode(int(number)), None))
            else:
                endings.append((attempt, None, f"cannot make a process for the call: {os.strerror(int(number))}"))
        return endings

    def close(self) -> None:
        """It exits when it finds its link closed."""
        for descriptor in (self.output, self.link.fileno()):
            self._unwatch(descriptor)
        for descriptors in [(self.output,), *self._unsent.values()]:
            for descriptor in descriptors:
                os.close(descriptor)
        self.link.close()

    def _read(self, descriptor: int) -> bytes:
        try:
            data = os.read(descriptor, CHUNK)
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        if not data:
            self._unwatch(descriptor)  # It is dying, and will be dealt with when it is reaped.
        return data

    def _unwatch(self, descriptor: int) -> None:
        self._poller.register(descriptor)  # It may have been taken off already.
        self._poller.unregister(descriptor)

    def _flush(self) -> None:
        while self._unsent:
            ticket, ends = next(iter(self._unsent.items()))
            rights = b"".join(end.to_bytes(4, sys.byteorder) for end in ends)
            try:
                self.link.sendmsg([ticket.to_bytes(8)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
            except OSError:
                break
            for end in self._unsent.pop(ticket):
                os.close(end)
        if self._waiting != bool(self._unsent):
            self._waiting = not self._waiting
            self._poller.register(self.link, select.POLLIN | (select.POLLOUT if self._waiting else 0))


class Hosts:
    def __init__(self, mark: str, spawner: Spawner, poller: select.poll) -> None:
        self.by_pid: dict[int, Host] = {}
        self.by_descriptor: dict[int, Host] = {}
        self._mark = mark
        self._spawner = spawner
        self._poller = poller
        self._serving: dict[Message, Host] = {}

    def provide(self, python: str | None, preload: str | None, cwd: str, env: dict[str, str | None]) -> Host:
        try:
            folder = os.stat(cwd)
        except (OSError, ValueError) as error:
            raise LaunchError(explain_folder(error, cwd)) from None
        # A relative path depends on the folder, and so may the Python that a launcher picks.
        local = python is not None or any(_is_relative(env.get(name, os.environ.get(name))) for name in _SEARCH_PATHS)
        key = (python, preload, (cwd, folder.st_ino) if local else None, *sorted(env.items()))
        host = self._serving.get(key)
        if host is None or host.retire_at <= time.monotonic():
            if len(self._serving) >= _MAX_HOSTS:
                next(iter(self._serving.values())).retire_at = 0.0
            self.retire()
            host = self._serving[key] = self._start(command(python, "fork", preload), cwd, env)
        return host

    def retire(self) -> float:
        """Dismiss those that are past their lifetime and have no calls. Returns when the next lifetime ends."""
        now = time.monotonic()
        self._serving = {key: host for key, host in self._serving.items() if host.retire_at > now}
        for host in [host for host in self.by_pid.values() if host.retire_at <= now and not host.calls]:
            self.dismiss(host)
        return self.first_retirement

    @property
    def first_retirement(self) -> float:
        return min((host.retire_at for host in self._serving.values()), default=float("inf"))

    def dismiss(self, host: Host) -> None:
        self._serving = {key: other for key, other in self._serving.items() if other is not host}
        del self.by_pid[host.pid], self.by_descriptor[host.output], self.by_descriptor[host.link.fileno()]
        host.close()

    def _start(self, argv: list[str], cwd: str, env: dict[str, str | None]) -> Host:
        ours, theirs = _socket.socketpair()
        try:
            pid, output = self._spawner.spawn(argv, cwd, {**env, MARK: self._mark}, link=theirs.fileno())
        except LaunchError:
            ours.close()
            raise
        finally:
            theirs.close()
        host = Host(argv[0], pid, output, ours, self._poller)
        self.by_pid[pid] = self.by_descriptor[output] = self.by_descriptor[ours.fileno()] = host
        return host


def _is_relative(search_path: str | None) -> bool:
    return bool(search_path) and not all(folder.startswith("/") for folder in str(search_path).split(":"))
