"""The warm Python host: it holds no user code, and forks one process for each call.

Any Python from 3.8 runs this file as a script, so it and its modules import only the standard library, and little of
that: the less a host has loaded, the faster it forks. Descriptor 3 leads to the supervisor, which sends a ticket with a
call's socket and output pipe, and gets the ticket back with the exit code.
"""

from __future__ import annotations

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This file's folder, whose modules must not hide anyone's.

# With `signal` and `socket` in place of these two, a run of small calls takes an eighth more processor time.
import _signal  # type: ignore[import-not-found]
import _socket
import gc
import marshal
import os
import select
from types import ModuleType

if __name__ in ("__main__", "__mp_main__"):
    # This makes the folder importable without the packages above it, which need a newer Python.
    package = sys.modules["runner.execution.python_host"] = ModuleType("runner.execution.python_host")
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]

from runner.execution.python_host.call import changed_at, needs_shutdown, perform, warm_up
from runner.execution.python_host.errors import flush
from runner.execution.python_host.importer import LIBRARY_FOLDERS, MAX_OFFER, disable_bytecode_cache, prepare

LINK = 3


def serve() -> tuple[int, int | None]:
    """Fork on request. Returns only in a child, with the socket of its call and one to offer compiled code on."""
    link = _socket.socket(fileno=LINK)
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    _signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    poller = select.poll()
    poller.register(LINK, select.POLLIN)
    poller.register(woken, select.POLLIN)
    offered, offers = (end.detach() for end in _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM))
    os.set_blocking(offers, False)
    poller.register(offered, select.POLLIN)
    tickets: dict[int, bytes] = {}
    ancillary_size = _socket.CMSG_SPACE(8)
    while True:
        for descriptor, _ in poller.poll():
            if descriptor == woken:
                os.read(woken, 4096)
                report_exits(link, tickets)
                continue
            if descriptor == offered:
                prepare(*marshal.loads(os.read(offered, MAX_OFFER)))
                continue
            ticket, attached, _, _ = link.recvmsg(8, ancillary_size)
            if not ticket:
                os._exit(0)
            line, output = memoryview(attached[0][2]).cast("i")
            try:
                pid = os.fork()
            except OSError as error:
                link.sendall(b"%b unborn %d\n" % (ticket.hex().encode(), error.errno or 0))
            else:
                if not pid:
                    os.setsid()
                    _signal.set_wakeup_fd(-1)
                    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
                    os.dup2(output, 1)
                    os.dup2(output, 2)
                    for inherited in (link.detach(), woken, waker, offered, output):
                        os.close(inherited)
                    return line, offers
                tickets[pid] = ticket
            os.close(line)
            os.close(output)


def report_exits(link: _socket.socket, tickets: dict[int, bytes]) -> None:
    reports = b""
    while tickets:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            break
        if pid in tickets:
            reports += b"%b ended %d\n" % (tickets.pop(pid).hex().encode(), status)
    link.sendall(reports)


def load_own(target: str) -> object:
    """A function of flowrun's, which is then all that this host calls."""
    sys.path.append(__file__.rsplit("/", 4)[0])
    module, _, name = target.partition(":")
    return getattr(__import__(module, fromlist=[name]), name)


def main() -> None:
    own = load_own(sys.argv[2]) if sys.argv[2:] else None
    disable_bytecode_cache()
    libraries = {folder: changed_at(folder) for folder in sys.path if folder.endswith(LIBRARY_FOLDERS)}
    preloaded = len(sys.modules)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    sys.stderr.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    compile("def function(): pass", "", "exec")  # The first use sets the compiler up, which no call need repeat.
    for folder in [folder for folder, finder in sys.path_importer_cache.items() if finder is None]:
        del sys.path_importer_cache[folder]  # It may come to exist.
    os.chdir("/")
    gc.freeze()  # so that `needs_shutdown` looks only at the objects that a call has made
    warm_up()
    gc.freeze()
    line, offers = serve() if sys.argv[1] == "fork" else (LINK, None)
    code = perform(line, offers, libraries, own)
    if (own or not needs_shutdown(preloaded)) and flush():
        os._exit(code)
    sys.exit(code)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # a worker that `multiprocessing` spawned for a call
    disable_bytecode_cache()
