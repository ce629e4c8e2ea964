"""The server's address, and the token that signs in. `up` imports this, so it imports no web library."""

import ipaddress
import os
import re
import secrets
import socket
import tempfile
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from runner.model.errors import FlowrunError
from runner.operations.project.state_folder import prepare
from runner.operations.project.workspace import Workspace

DEFAULT_ADDRESS = "127.0.0.1:8480"
TOKEN_VARIABLE = "FLOWRUN_TOKEN"
_TOKEN_PATTERN = re.compile(r"[!-~]+")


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
        _given_token()
        self._host, port = parse_address(address or str(self._settings.get("address") or DEFAULT_ADDRESS))
        self.listener = _listen(self._host, port)
        self._ip, self._port = ipaddress.ip_address(self.listener.getsockname()[0]), self.listener.getsockname()[1]

    def config(self) -> ServerConfig:
        hosts = [self._host, *map(str, self._settings.get("hosts") or ())]
        if self._ip.is_unspecified:
            hosts.append(socket.gethostname())
        return ServerConfig(self._path, self._workspace.state_dir, _find_token(self._workspace), hosts)

    def link(self) -> str:
        host = self._host if not self._ip.is_unspecified else "127.0.0.1" if self._ip.version == 4 else "::1"
        token, base = _find_token(self._workspace), f"http://{f'[{host}]' if ':' in host else host}:{self._port}/"
        return f"{base} (sign in with $FLOWRUN_TOKEN)" if _given_token() else f"{base}#token={quote(token, '')}"

    def warnings(self) -> list[str]:
        exposed = (
            f"the web page on {self._host} can be reached from other machines, over plain HTTP; "
            "whoever sees the token can run every workflow, so put it behind a proxy with TLS"
        )
        return [] if self._ip.is_loopback else [exposed]

    def close(self) -> None:
        self.listener.close()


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


def _given_token() -> str:
    """From the environment, if it is set there. Such a token is never printed."""
    value = os.environ.get(TOKEN_VARIABLE, "").strip()
    if value and not _TOKEN_PATTERN.fullmatch(value):
        raise FlowrunError(f"${TOKEN_VARIABLE} cannot be sent in a header", "use printable ASCII without spaces")
    return value


def _find_token(workspace: Workspace) -> str:
    prepare(workspace.layout, workspace.root)
    if token := _given_token():
        return token
    path = os.path.join(workspace.state_dir, "token")
    if not os.path.exists(path):
        # Linked into place, so that two servers that start together agree, and neither reads half of it.
        with tempfile.NamedTemporaryFile("w", dir=workspace.state_dir) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    os.chmod(path, 0o600)
    with open(path, encoding="ascii", errors="replace") as file:
        value = file.read().strip()
    if not _TOKEN_PATTERN.fullmatch(value):
        raise FlowrunError(f"{path} does not hold a token", "delete it, and a new one is made")
    return value
