"""Start a supervisor without waiting for it.

The owner makes the lock, the journal and the socket and hands them down, so there is no moment at which a supervisor
has a name and cannot be accounted for.
"""

import fcntl
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from typing import NamedTuple

from runner.execution.locks import try_lock
from runner.execution.supervisor import journal
from runner.execution.supervisor.protocol import HANDED_DOWN
from runner.execution.supervisor_client.files import SupervisorFiles

_EXECUTION = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# It makes its own session, since not every build of Python has `posix_spawn(setsid=True)`.
_BOOTSTRAP = "import os, sys; os.setsid(); sys.path.append(sys.argv[1]); from supervisor.main import main; main()"
# What is sent to the owner's process group before then is blocked until the supervisor has its handlers.
_BLOCKED_AT_START = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


class SpawnedSupervisor(NamedTuple):
    files: SupervisorFiles
    lock: int  # shared with the supervisor, so that its files stay ours if it dies first
    connection: int
    pid: int


def start_supervisor(folder: str, outlive_owner: bool) -> SpawnedSupervisor:
    os.makedirs(folder, 0o700, exist_ok=True)
    lock = None
    while lock is None:  # `forget_supervisors` can take a lock between its creation and our hold on it.
        files = SupervisorFiles(folder, os.urandom(8).hex())
        lock = try_lock(files.lock)
    with ExitStack() as on_failure, ExitStack() as handed_down:
        on_failure.callback(os.close, lock)
        on_failure.callback(files.remove)
        with open(files.journal, "xb") as file:
            file.write(journal.blank())
        journal_file = os.open(files.journal, os.O_WRONLY)
        handed_down.callback(os.close, journal_file)
        listener = files.listen()
        handed_down.callback(os.close, listener)
        ours, theirs = (end.detach() for end in socket.socketpair())
        handed_down.callback(os.close, theirs)
        on_failure.callback(os.close, ours)
        pid = _spawn(files, outlive_owner, (lock, journal_file, listener, theirs))
        on_failure.pop_all()
    return SpawnedSupervisor(files, lock, ours, pid)


def reap_supervisor(pid: int) -> None:
    """Collect it whenever it exits, so that a long-lived owner gathers no zombies. Our own exit does not wait."""

    def wait() -> None:
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)

    with suppress(RuntimeError):  # No thread can start while the interpreter shuts down.
        threading.Thread(target=wait, name="flowrun-reaper", daemon=True).start()


def _spawn(files: SupervisorFiles, outlive_owner: bool, descriptors: tuple[int, ...]) -> int:
    python = [sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}"]
    lifetime = "outlive-owner" if outlive_owner else "end-with-owner"
    argv = [*python, "-c", _BOOTSTRAP, _EXECUTION, files.name, files.journal, lifetime]
    with ExitStack() as copies:
        actions: list[tuple[int | str, ...]] = []
        for descriptor, target in zip(descriptors, HANDED_DOWN, strict=True):
            # By way of a high number, or one could overwrite another that is still to be moved.
            copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, max(HANDED_DOWN) + 1)
            copies.callback(os.close, copy)
            actions.append((os.POSIX_SPAWN_DUP2, copy, target))
        actions += [(os.POSIX_SPAWN_OPEN, standard, os.devnull, os.O_RDWR, 0) for standard in (0, 1, 2)]
        environment = {name: value for name, value in os.environb.items() if name}
        return os.posix_spawn(argv[0], argv, environment, file_actions=actions, setsigmask=_BLOCKED_AT_START)
