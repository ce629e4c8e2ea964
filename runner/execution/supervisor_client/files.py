"""The files of a state's supervisors: for each a lock, a journal and a socket, named after it."""

import os
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from runner.execution.locks import is_locked, try_lock
from runner.execution.supervisor import processes
from runner.execution.supervisor.protocol import VERSION

_MAX_SOCKET_PATH = 100


class SupervisorFiles:
    def __init__(self, folder: str, name: str) -> None:
        self.folder = folder
        self.name = name
        self.lock = os.path.join(folder, f"{name}.lock")
        self.journal = os.path.join(folder, f"{name}.journal")
        self.socket = os.path.join(folder, f"{name}.v{VERSION}.socket")

    def listen(self) -> int:
        with socket.socket(socket.AF_UNIX) as listener, self._short_address() as address:
            listener.bind(address)
            listener.listen()
            return listener.detach()

    def connect(self) -> int:
        with socket.socket(socket.AF_UNIX) as end, self._short_address() as address:
            end.setblocking(False)
            end.connect(address)
            return end.detach()

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            entries = [os.path.join(self.folder, entry) for entry in os.listdir(self.folder)]
            prefix = os.path.join(self.folder, f"{self.name}.")
            for path in sorted(entries, key=lambda path: path == self.lock):
                if path.startswith(prefix):
                    with suppress(FileNotFoundError):
                        os.unlink(path)

    @contextmanager
    def _short_address(self) -> Iterator[str]:
        """A socket's address must be short, but it may lead through a link."""
        filename = os.path.basename(self.socket)
        if len(os.fsencode(self.socket)) <= _MAX_SOCKET_PATH:
            yield self.socket
        elif processes.HAS_PROC:
            folder = os.open(self.folder, os.O_RDONLY)
            try:
                yield f"/proc/self/fd/{folder}/{filename}"
            finally:
                os.close(folder)
        else:
            import tempfile

            with tempfile.TemporaryDirectory(dir="/tmp") as short:
                os.symlink(self.folder, f"{short}/state")
                yield f"{short}/state/{filename}"


def supervisor_names(folder: str) -> set[str]:
    """Of those that have a file in the folder, dead or alive."""
    return {entry.partition(".")[0] for entry in os.listdir(folder)} - {""}


def supervisor_alive(folder: str, name: str) -> bool:
    """Whether it still has an owner or live tasks."""
    return is_locked(SupervisorFiles(folder, name).lock)


def forget_supervisors(folder: str, keep: Collection[str]) -> None:
    """Delete the files of the dead supervisors that are not in `keep`."""
    try:
        names = supervisor_names(folder)
    except FileNotFoundError:
        return
    for name in names.difference(keep):
        files = SupervisorFiles(folder, name)
        if (lock := try_lock(files.lock)) is not None:
            try:
                files.remove()
            finally:
                os.close(lock)
