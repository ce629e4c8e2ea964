"""Questions about the machine's processes, answered from /proc on Linux and, more slowly, by `ps` elsewhere."""

import os
import time

HAS_PROC = os.path.exists("/proc/self/stat")

_MAX_PIDS_TRIED = 256  # beyond which a listing of all processes is cheaper


def boot_id() -> str:
    """Differs after each start of the machine; empty if the system does not say."""
    if HAS_PROC:
        return _read("/proc/sys/kernel/random/boot_id").decode().strip()
    return _output("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid").decode().strip()


def pid_namespace() -> int:
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return 0


def moment() -> float:
    """Now, on the clock that `born_by` compares with."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) if HAS_PROC else time.time()


def born_by(pid: int, latest: float) -> bool:
    """Whether the process existed at that moment, which tells it from a later one with the same pid."""
    if HAS_PROC:
        status = _status(pid)
        return bool(status) and int(status[19]) / os.sysconf("SC_CLK_TCK") <= latest
    started = _output("/bin/ps", "-o", "lstart=", "-p", str(pid)).decode().strip()
    return bool(started) and time.mktime((*time.strptime(started)[:8], -1)) <= latest


def carries(pid: int, variable: str) -> bool:
    """Whether the process was started with `NAME=value` in its environment."""
    if HAS_PROC:
        return variable.encode() in _read(f"/proc/{pid}/environ").split(b"\0")
    return variable.encode() in _output("/bin/ps", "eww", "-o", "command=", "-p", str(pid)).split()


def living(sessions: set[int] | None = None) -> dict[int, list[int]]:
    """The pids of live processes by session, for the given sessions or for all. Zombies do not count."""
    if HAS_PROC:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    else:
        rows = map(bytes.split, _output("/bin/ps", "-A", "-o", "pid=", "-o", "stat=").splitlines())
        pids = [int(row[0]) for row in rows if not row[-1].startswith(b"Z")]
    members: dict[int, list[int]] = {}
    for pid in pids:
        session = _session_of(pid)
        if session is not None and (sessions is None or session in sessions) and not (HAS_PROC and _is_dead(pid)):
            members.setdefault(session, []).append(pid)
    return members


class NewSessions:
    """A quick test for new sessions. Until pids wrap around, those of its members follow that of the session."""

    def __init__(self) -> None:
        try:
            self._loadavg: int | None = os.open("/proc/loadavg", os.O_RDONLY)
        except OSError:
            self._loadavg = None

    def is_empty(self, session: int) -> bool:
        """For a session whose leader has been reaped. False if it takes `living` to tell."""
        if self._loadavg is None:
            return False
        try:
            newest = int(os.pread(self._loadavg, 128, 0).rpartition(b" ")[2])
        except (OSError, ValueError):
            return False
        if not session <= newest <= session + _MAX_PIDS_TRIED:
            return False
        return session not in map(_session_of, range(session + 1, newest + 1))


def is_busy(pid: int) -> bool:
    """Whether it is running, or waits only for a processor or a disk."""
    if HAS_PROC:
        return _status(pid)[:1] in ([b"R"], [b"D"])
    return _output("/bin/ps", "-o", "stat=", "-p", str(pid)).lstrip().startswith((b"R", b"D", b"U"))


def signal_members(session: int, pids: list[int], *signals: int) -> None:
    """Signal the groups of these processes, which also reaches the children that they made since they were listed."""
    groups = set()
    for pid in pids:
        try:
            group = os.getpgid(pid)
        except OSError:
            continue
        if _session_of(pid) == session:  # It may have left since it was listed.
            groups.add(group)
    for group in groups:
        for number in signals:
            signal_group(group, number)


def signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None


def _is_dead(pid: int) -> bool:
    status = _status(pid)
    # A process whose first thread has ended shows as a zombie while its other threads run on.
    return not status or (status[0] in (b"Z", b"X") and int(status[17]) <= 1)


def _status(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the program's name."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def _output(*argv: str) -> bytes:
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe:
        try:
            actions = [(os.POSIX_SPAWN_DUP2, writer, 1)]
            pid = os.posix_spawn(argv[0], argv, {**os.environ, "LC_ALL": "C"}, file_actions=actions)
        except FileNotFoundError:
            return b""
        finally:
            os.close(writer)
        output = pipe.read()
    os.waitpid(pid, 0)
    return output
