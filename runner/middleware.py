"""Let a web application's requests drive `tick`, where no daemon or cron is to be had. A front over `runner.api`.

A request only reads a clock. When a tick may be due, a thread agrees on it with the server's other workers, starts the
process and stays to reap it.
"""

import fcntl
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any, Generic, TypeVar
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from runner.api import Project
from runner.api.convert import Duration, Path, absolute, optional_count, seconds
from runner.api.events import hints_in_errors
from runner.model.errors import FlowrunError
from runner.operations.project.state_folder import prepare
from runner.operations.project.workspace import Workspace

__all__ = ["ASGIMiddleware", "WSGIMiddleware"]

ASGIApplication = Callable[[Any, Any, Any], Awaitable[None]]
Application = TypeVar("Application")

# Not the library's logger, whose null handler would hide these failures from a server that sets up no logging.
log = logging.getLogger("runner.middleware")

_STAMP = "last-request-tick"
_MAX_STDERR_BYTES = 4000
_BOOTSTRAP = "import sys; sys.path.append(sys.argv[1]); from runner.middleware import _tick; _tick()"


class _Middleware(Generic[Application]):
    def __init__(
        self,
        app: Application,
        project: Project | Path | None = None,
        state: Path | None = None,
        *,
        interval: Duration = "15s",
        limit: int | None = None,
        python: Path | None = None,
    ) -> None:
        """All workers together start at most one tick in each `interval`, and a tick at most `limit` tasks.

        `python` is the interpreter for it, for a server in which `sys.executable` is not one.
        """
        with hints_in_errors():
            self._interval, self._limit = seconds(interval, "interval"), optional_count(limit, "limit")
        self.app = app
        self._project = project if isinstance(project, Project | None) else absolute(project)
        self._state = absolute(state) if state else None
        self._python = os.fspath(python or sys.executable)
        self._next_look = 0.0
        self._looking = threading.Lock()

    def _note_request(self) -> None:
        if time.monotonic() >= self._next_look and self._looking.acquire(blocking=False):
            self._next_look = time.monotonic() + self._interval
            try:
                threading.Thread(target=self._tick_if_due, name="flowrun-tick", daemon=True).start()
            except RuntimeError as error:
                self._looking.release()
                log.error("flowrun cannot start a tick: %s", error)

    def _tick_if_due(self) -> None:
        try:
            try:
                arguments = self._claim()
            finally:
                self._looking.release()
            if arguments:
                self._start_and_reap(arguments)
        except (FlowrunError, OSError) as error:
            log.error("flowrun cannot start a tick: %s", error)

    def _claim(self) -> dict[str, Any] | None:
        """What the tick is to do, or None if another worker has started one within the interval."""
        project = self._project if isinstance(self._project, Project) else Project(self._project, self._state)
        workspace = Workspace(project.path, self._state or project.state)
        prepare(workspace.layout, workspace.root)
        with open(os.open(os.path.join(workspace.state_dir, _STAMP), os.O_RDWR | os.O_CREAT, 0o600), "r+b") as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX)
            try:
                status = os.fstat(stamp.fileno())
                # A stamp from the future means that the clock was set back.
                if status.st_size and 0 <= (age := time.time() - status.st_mtime) < self._interval:
                    self._next_look = time.monotonic() + self._interval - age
                    return None
                os.pwrite(stamp.fileno(), b"\n", 0)
            finally:
                fcntl.flock(stamp, fcntl.LOCK_UN)  # Closing is not enough if the application has forked meanwhile.
        return {"path": project.path, "state": workspace.state_dir, "limit": self._limit, "added": project.added}

    def _start_and_reap(self, arguments: dict[str, Any]) -> None:
        argv = [self._python, "-P", "-c", _BOOTSTRAP, os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
        # Files rather than pipes, since the tick may outlive this worker.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
            given.write(json.dumps(arguments).encode())
            given.seek(0)
            code = subprocess.Popen(argv, stdin=given, stdout=printed, stderr=printed, start_new_session=True).wait()
            printed.seek(max(0, printed.seek(0, os.SEEK_END) - _MAX_STDERR_BYTES))
            output = printed.read().decode(errors="replace").strip()
        if code:
            log.error("flowrun's tick ended with code %d: %s", code, output)
        elif output:
            log.warning("flowrun's tick said: %s", output)


class WSGIMiddleware(_Middleware[WSGIApplication]):
    """Wraps a WSGI application, such as Django's or Flask's."""

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        self._note_request()
        return self.app(environ, start_response)


class ASGIMiddleware(_Middleware[ASGIApplication]):
    """Wraps an ASGI application. Only HTTP requests count: lifespan events and websockets just pass through."""

    async def __call__(self, scope: MutableMapping[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            self._note_request()
        await self.app(scope, receive, send)


def _tick() -> None:
    """The detached process."""
    logging.basicConfig(format="%(message)s")
    arguments = json.load(sys.stdin)
    try:
        project = Project(arguments["path"], arguments["state"])
        for name, definition in arguments["added"].items():
            project.add(name, definition)
        project.tick(limit=arguments["limit"])
    except FlowrunError as error:
        sys.exit(str(error))
