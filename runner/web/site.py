"""Take an address for the server. `up` imports this, so it imports no web library."""

import ipaddress
import os
import re
import socket
from typing import NamedTuple
from urllib.parse import quote

from runner.model.errors import FlowrunError
from runner.operations.project.workspace import Workspace
from runner.web.token import Token, find_token, given_token

DEFAULT_ADDRESS = "127.0.0.1:8480"


class ServerConfig(NamedTuple):
    """What a server is to serve."""

    path: str | None
    state: str
    token: str
    hosts: list[str]
    parent: int | None = None  # it ends when this process does


class Site:
    """A bound address. Making one starts nothing, so a port that is taken is found out first."""

    def __init__(self, workspace: Workspace, path: str | None, address: str | None) -> None:
        self._workspace, self._path = workspace, path
        self._settings = workspace.catalog.settings.web
        given_token()
        self._host, port = parse_address(address or str(self._settings.get("address") or DEFAULT_ADDRESS))
        self.listener = _listen(self._host, port)
        self._ip, self._port = ipaddress.ip_address(self.listener.getsockname()[0]), self.listener.getsockname()[1]

    def config(self) -> ServerConfig:
        hosts = [self._host, *map(str, self._settings.get("hosts") or ())]
        if self._ip.is_unspecified:
            hosts.append(socket.gethostname())
        return ServerConfig(self._path, self._workspace.state_dir, self._token().value, hosts)

    def link(self) -> str:
        host = self._host if not self._ip.is_unspecified else "127.0.0.1" if self._ip.version == 4 else "::1"
        token, base = self._token(), f"http://{f'[{host}]' if ':' in host else host}:{self._port}/"
        return f"{base} (sign in with $FLOWRUN_TOKEN)" if token.is_given else f"{base}#token={quote(token.value, '')}"

    def warnings(self) -> list[str]:
        exposed = (
            f"the web page on {self._host} can be reached from other machines, over plain HTTP; "
            "whoever sees the token can run every workflow, so put it behind a proxy with TLS"
        )
        return [] if self._ip.is_loopback else [exposed]

    def close(self) -> None:
        self.listener.close()

    def _token(self) -> Token:
        return find_token(self._workspace)


def parse_address(address: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(?:\[([0-9A-Fa-f:.]+)]|([\w.-]*)):)?([0-9]{1,5})", address, re.ASCII)
    if not found or int(found[3]) > 65535:
        raise FlowrunError(f"{address!r} is not an address to listen on", f"write HOST:PORT, as in {DEFAULT_ADDRESS}")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "there is no such host"
        raise FlowrunError(
            f"cannot listen on {host}:{port}: {cause}",
            "another flowrun may be serving there; choose another address, or port 0 for any that is free",
        ) from None
