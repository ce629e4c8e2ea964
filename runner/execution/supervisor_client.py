"""Start a supervisor, find it by its files, and recover the results of one that has died."""

import fcntl
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from runner.execution.locks import is_locked, try_lock
from runner.execution.supervisor import processes
from runner.execution.supervisor.journal import SPAWNED, JournalContents, blank
from runner.execution.supervisor.protocol import ENDED, HANDED_DOWN, MARK, VERSION, Message, host_mark, mark
from runner.model.launch import Ended, NeverBegan

_MAX_SOCKET_PATH = 100
_EXECUTION = os.path.dirname(os.path.abspath(__file__))
# It makes its own session, since not every build of Python has `posix_spawn(setsid=True)`.
_BOOTSTRAP = "import os, sys; os.setsid(); sys.path.append(sys.argv[1]); from supervisor.main import main; main()"
# What is sent to the owner's process group before then is blocked until the supervisor has its handlers.
_BLOCKED_AT_START = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_KILL_TIMEOUT = 2.0  # KILL cannot end another user's process, or one that is stuck in the kernel.
_PAUSE = 0.02


class SupervisorFiles:
    """A supervisor's lock, journal and socket, named after it."""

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


def start_supervisor(folder: str, outlive_owner: bool) -> tuple[SupervisorFiles, int, int, int]:
    """Its files, its lock, our end of the connection, and its pid. Does not wait for it.

    The owner makes the lock, the journal and the socket and hands them down, so a supervisor that has a name can always
    be accounted for. The lock is shared with it, so that its files stay ours if it dies first.
    """
    os.makedirs(folder, 0o700, exist_ok=True)
    lock = None
    while lock is None:  # `forget_supervisors` can take a lock between its creation and our hold on it.
        files = SupervisorFiles(folder, os.urandom(8).hex())
        lock = try_lock(files.lock)
    with ExitStack() as on_failure, ExitStack() as handed_down:
        on_failure.callback(os.close, lock)
        on_failure.callback(files.remove)
        with open(files.journal, "xb") as file:
            file.write(blank())
        journal_file = os.open(files.journal, os.O_WRONLY)
        handed_down.callback(os.close, journal_file)
        listener = files.listen()
        handed_down.callback(os.close, listener)
        ours, theirs = (end.detach() for end in socket.socketpair())
        handed_down.callback(os.close, theirs)
        on_failure.callback(os.close, ours)
        pid = _spawn(files, outlive_owner, (lock, journal_file, listener, theirs))
        on_failure.pop_all()
    return files, lock, ours, pid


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


def recorded_result(journal: JournalContents, attempt: str) -> Ended | NeverBegan | None:
    record = journal.latest.get(attempt)
    if record is None:
        return NeverBegan(attempt) if journal.complete else None
    return Ended(*record[1:]) if record[0] == ENDED else None


def recover_results(files: SupervisorFiles, attempts: Collection[str]) -> list[Ended | NeverBegan]:
    """Tell what became of the attempts of a dead supervisor, and kill what survives of them."""
    journal = JournalContents(files.journal)
    known: list[Ended | NeverBegan] = []
    lost: dict[str, Message | None] = {}
    for attempt in attempts:
        if result := recorded_result(journal, attempt):
            known.append(result)
        else:
            lost[attempt] = journal.latest.get(attempt) if journal.pids_apply else None
    if lost and not journal.rebooted:
        _kill(_surviving_sessions(files.name, lost))
    cause = "the machine restarted" if journal.rebooted else "its supervisor process died"
    return known + [Ended(attempt, time.time(), error=f"lost: {cause}, so its outcome is unknown") for attempt in lost]


def kill_survivors(folder: str, but: Collection[str] = ()) -> set[str]:
    """Of each dead supervisor in a folder that nobody adopts from. Returns their names."""
    dead = {name for name in supervisor_names(folder).difference(but) if not supervisor_alive(folder, name)}
    for files in (SupervisorFiles(folder, name) for name in dead):
        recover_results(files, JournalContents(files.journal).latest)
    return dead


def _surviving_sessions(supervisor: str, lost: dict[str, Message | None]) -> set[int]:
    time.sleep(_PAUSE)  # A process in the middle of `exec` shows no environment.
    sessions = processes.living()
    survivors = set()
    of_hosts = f"{MARK}={host_mark(supervisor)}"
    for attempt, record in lost.items():
        variable = f"{MARK}={mark(supervisor, attempt)}"
        if record is not None and record[0] == SPAWNED:
            _, _, leader, born = record
            # The pid may be someone else's by now; the session is ours if a member is as old, or has our mark.
            if any(
                processes.born_by(pid, born) or processes.carries(pid, variable) or processes.carries(pid, of_hosts)
                for pid in sessions.get(leader, ())
            ):
                survivors.add(leader)
        else:
            survivors.update(
                session for session, pids in sessions.items() if any(processes.carries(pid, variable) for pid in pids)
            )
    return survivors - {os.getsid(0)}


def _kill(sessions: set[int]) -> None:
    deadline = time.monotonic() + _KILL_TIMEOUT
    while (members := processes.living(sessions)) and time.monotonic() < deadline:
        for session, pids in members.items():
            processes.signal_members(session, pids, signal.SIGKILL)
        time.sleep(_PAUSE)
