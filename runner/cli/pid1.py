"""Do the duties of process 1, which inherits every orphan in a container."""

import os
import signal
from contextlib import suppress

from runner.operations.runtime.signals import STOP_SIGNALS


def leave_reaper_behind() -> None:
    """As process 1, fork and return in the child. Call before any thread or other child is started.

    Reaping in the scheduler itself would take exit statuses from the code that waits for them.
    """
    if os.getpid() != 1:
        return
    awaited = {signal.SIGCHLD, *STOP_SIGNALS}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if (child := os.fork()) == 0:
        os.setsid()  # or Ctrl-C would come twice: from the terminal, and passed on
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    while True:
        if (number := signal.sigwait(awaited)) != signal.SIGCHLD:
            os.kill(child, number)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    os._exit(code if code >= 0 else 128 - code)
