"""The server's process."""

import json
import os
import socket
import sys
from contextlib import closing

import uvicorn

from runner.model.errors import FlowrunError
from runner.operations.commands.detached import DetachedCommands
from runner.operations.queries.live_project import FollowedProject
from runner.operations.runtime.preload import preload_soon
from runner.web.app import make_app
from runner.web.site import ServerConfig

NICENESS = 10
SHUTDOWN_TIMEOUT = 1


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, parent: int | None) -> None:
        super().__init__(config)
        self._parent = parent

    async def on_tick(self, counter: int) -> bool:
        if self._parent not in (None, os.getppid()):
            os._exit(0)  # at once, so that the next `up` finds the port free
        return await super().on_tick(counter)


def serve(listener: socket.socket, settings: ServerConfig) -> None:
    """Until a signal ends it."""
    launcher = DetachedCommands()
    os.nice(NICENESS)
    preload_soon()
    # Without this a small answer waits 40 ms for an acknowledgement. Connections inherit it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with closing(FollowedProject(settings.path, settings.state, _warn)) as project:
        config = uvicorn.Config(
            make_app(project, launcher, settings.token, settings.hosts),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
        )
        _Server(config, settings.parent).run([listener])


def _warn(text: str) -> None:
    print(f"warning: the web page: {text}", file=sys.stderr)


if __name__ == "__main__":
    try:
        serve(socket.socket(fileno=int(sys.argv[1])), ServerConfig(*json.load(sys.stdin)))
    except KeyboardInterrupt:
        pass
    except FlowrunError as error:
        _warn(f"it has stopped: {error.message}")
