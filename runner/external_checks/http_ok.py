"""`http_ok`. No error quotes the URL or the library's message, which can hold credentials."""

import threading
import time
from functools import cache
from typing import TYPE_CHECKING

from runner.conditions.facts import Probe, ProbeResult
from runner.external_checks.base import ProbeRequest, ThreadCheck, no_answer

if TYPE_CHECKING:
    import ssl

    import httpx

_MAX_REDIRECTS = 20
_BAD_URL = "the URL is not valid; write it as https://host/path"
_loading = threading.Lock()


class HttpOk(ThreadCheck):
    parameter = "url"
    timeout = 10.0
    notes = "the server answered with success", "the server did not answer with success"

    def target_error(self, target: str) -> str | None:
        is_web = target.lower().startswith(("http://", "https://"))
        return None if is_web else "the url does not begin with http:// or https://"

    @staticmethod
    def probe(request: ProbeRequest) -> ProbeResult:
        return ask_server(request.probe, request.deadline)


def ask_server(probe: Probe, deadline: float) -> ProbeResult:
    import httpx

    from runner.execution.proxies import ProxyRouter, UnusableProxy

    with _loading:
        trust = _trust()
    try:
        with httpx.Client(transport=ProxyRouter(trust), timeout=max(0.001, deadline - time.monotonic())) as client:
            return _follow(client, client.build_request("GET", probe.target))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        return ProbeResult(error=_BAD_URL)
    except httpx.TimeoutException:
        return ProbeResult(error=no_answer(probe))
    except UnusableProxy as error:
        return ProbeResult(error=str(error))
    except httpx.ProxyError:
        return ProbeResult(error="the proxy refused the request")
    except httpx.TransportError as error:
        return _read_failure(error)


@cache
def _trust() -> "ssl.SSLContext":
    """Shared, because reading the certificates costs many times what a request does."""
    import httpx

    return httpx.create_ssl_context()


def _follow(client: "httpx.Client", request: "httpx.Request") -> ProbeResult:
    """httpx would read the whole body of each redirect."""
    for _ in range(_MAX_REDIRECTS + 1):
        if (request.url.port or 0) not in range(65536):
            return ProbeResult(error=_BAD_URL)
        response = client.send(request, stream=True)
        response.close()
        if response.next_request is None:
            return ProbeResult(response.is_success)
        request = response.next_request
    return ProbeResult(error=f"more than {_MAX_REDIRECTS} redirects")


def _read_failure(error: BaseException) -> ProbeResult:
    """A server that refuses or drops the connection is down, which is an answer."""
    import socket
    import ssl

    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLError):
            return ProbeResult(error=f"TLS failed: {getattr(cause, 'verify_message', None) or cause.reason}")
        if isinstance(cause, socket.gaierror):
            return ProbeResult(error=f"cannot look up the host: {cause.strerror}")
        cause = cause.__cause__ or cause.__context__
    return ProbeResult()
