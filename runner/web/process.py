"""Run the web server beside `up`, and restart it if it dies. `up` imports this, so it imports no web library."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from math import inf

from runner.actions.exit_status import signal_name
from runner.operations.runtime.events import Notice, Observer
from runner.timing import format_duration
from runner.web.site import Site

FIRST_DELAY = 1.0
MAX_DELAY = 60.0
STABLE_AFTER = 60.0  # a server that ran this long is restarted after the first delay again
CLOSE_TIMEOUT = 3.0


class ServerProcess:
    """The site's socket stays open here, so a restarted server has the same address. Times are monotonic."""

    def __init__(self, site: Site, observer: Observer) -> None:
        self._site, self._observer = site, observer
        self._config = b""
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0
        self._restart_at = inf
        self._delay = FIRST_DELAY

    def start(self, now: float) -> None:
        self._config = json.dumps(self._site.config()._replace(parent=os.getpid())).encode()
        self._spawn(now)

    def keep_running(self, now: float) -> None:
        if self._process and (code := self._process.poll()) is not None:
            if now - self._started_at >= STABLE_AFTER:
                self._delay = FIRST_DELAY
            how = f"exited with code {code}" if code >= 0 else f"was killed by {signal_name(-code)}"
            self._restart_later(now, how)
        elif now >= self._restart_at:
            self._restart_at = inf
            if self._spawn(now):
                self._observer([Notice(time.time(), "restarted the web server, with the same address and token")])

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(CLOSE_TIMEOUT)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()

    def _spawn(self, now: float) -> bool:
        descriptor = self._site.listener.fileno()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.web.server", str(descriptor)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[descriptor],
                process_group=0,  # Ctrl-C is for `up`, whose page stays while it waits for its tasks.
            )
        except OSError as error:
            self._restart_later(now, f"could not be started ({error})")
            return False
        self._started_at = now
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:  # An argument would show the token to other users.
            pipe.write(self._config)
        return True

    def _restart_later(self, now: float, what_happened: str) -> None:
        text = f"the web server {what_happened}; restarting it in {format_duration(self._delay)}"
        self._observer([Notice(time.time(), text, warning=True)])
        self._process, self._restart_at = None, now + self._delay
        self._delay = min(2 * self._delay, MAX_DELAY)
