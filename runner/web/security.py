"""The checks that every request must pass, and the headers that every answer carries."""

import hmac
import ipaddress
import json
import re
from collections.abc import Iterable, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)]|([\w.-]+))(?::[0-9]{1,5})?", re.ASCII)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, since a task's output may hold half of a character.
    return Response(json.dumps(value, separators=(",", ":")), status, headers, "application/json")


def refusal(status: int, error: str, hint: str = "", headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"error": error, "hint": hint}, status, headers)


def is_open(path: str) -> bool:
    return path in ("/", "/healthz") or path.startswith("/static/")


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str]) -> None:
        """`hosts` are the names by which it is reached, beside localhost."""
        self._app, self._token = app, token.encode()
        self._hosts = {"localhost", *filter(None, map(_host_of, hosts))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers["Cache-Control"] = "no-cache" if is_open(scope["path"]) else "no-store"
            await send(message)

        app = self._refusal(Headers(scope=scope), scope["path"]) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> Response | None:
        authority, origin = headers.get("host", "").lower(), headers.get("origin")
        host = _host_of(authority)
        # Against DNS rebinding: whoever owns a name can point it at this machine, which an IP address does not allow.
        if host not in self._hosts and not _is_address(host):
            return refusal(403, f"this server is not known as {authority!r}", "list it under web.hosts in flowrun.yaml")
        if origin is not None and not self._is_ours(origin.lower().partition("://")[2], authority):
            return refusal(403, "requests from other sites are refused", "behind a proxy, list it under web.hosts")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_signed = scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        if is_signed or is_open(path):
            return None
        hint = "send `Authorization: Bearer TOKEN`, with $FLOWRUN_TOKEN or else the `token` file in the state folder"
        return refusal(
            401, "the token is wrong" if token else "a token is needed", hint, {"WWW-Authenticate": "Bearer"}
        )

    def _is_ours(self, origin: str, authority: str) -> bool:
        """A proxy may have rewritten `Host`. Another port of this machine is another site."""
        host = _host_of(origin)
        return origin == authority or (host in self._hosts and host != "localhost" and not _is_address(host))


def _host_of(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
