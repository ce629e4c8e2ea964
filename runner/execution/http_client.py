"""Send the requests of an `http` task. This runs in the task's process, forked from a host that has imported it."""

import json
import signal
import ssl
import time
from contextlib import closing, suppress
from functools import cache
from typing import Any

import httpx

from runner.execution.credentials import is_credential
from runner.execution.host import CallError
from runner.execution.supervisor.masking import Masker
from runner.execution.supervisor.results import LARGEST, TOO_LARGE
from runner.model.definitions import Task
from runner.model.outputs import read_output

DEFAULT_TIMEOUT = 60  # seconds for each request of a task that sets no `timeout`
_MOST_REDIRECTS = 20
_QUOTED_BYTES = 2000
# Unpacking can turn a small answer into any amount of memory.
_HEADERS = {"User-Agent": "flowrun", "Accept-Encoding": "identity"}


class _Overdue(BaseException):
    """Not an Exception, which the library might take for its own."""


def send(requests: list[dict[str, Any]], output: Any, has_timeout: bool, masks: list[str]) -> Any:
    signal.signal(signal.SIGALRM, _give_up)
    masker = Masker(tuple(map(bytes.fromhex, masks)))
    with _client() as client:
        for request in requests:
            label, began = request["label"], time.monotonic()
            signal.alarm(0 if has_timeout else DEFAULT_TIMEOUT)
            try:
                with closing(_final_response(client, request)) as response:
                    status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
                    print(f"{label} -> {status} ({(time.monotonic() - began) * 1000:,.0f} ms)")
                    if not (response.status_code in request["expect"] if request["expect"] else response.is_success):
                        if output != "secret":
                            _quote(response, masker)
                        wanted = " or ".join(map(str, request["expect"]))
                        raise CallError(f"{label} answered {status}" + (f", not {wanted}" if wanted else ""))
                    if request is requests[-1]:
                        return _output(response, output)
                    for _ in response.iter_raw():  # Hanging up could cut the server's work short.
                        pass
            except _Overdue:
                raise CallError(f"{label} took more than {DEFAULT_TIMEOUT}s; set `timeout` to allow longer") from None
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise CallError(f"{label} failed: {_explain(error)}") from None
            finally:
                signal.alarm(0)
    return None


def _give_up(*_: object) -> None:
    raise _Overdue


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _client() -> httpx.Client:
    try:
        return httpx.Client(verify=_trust(), timeout=None, headers=_HEADERS)
    except OSError as error:
        raise CallError(f"cannot read the certificates that SSL_CERT_FILE or SSL_CERT_DIR names: {error}") from None
    except (ValueError, ImportError, httpx.InvalidURL):
        raise CallError("cannot use the proxy that HTTP_PROXY, HTTPS_PROXY or ALL_PROXY names") from None


def _final_response(client: httpx.Client, wanted: dict[str, Any]) -> httpx.Response:
    """httpx would read the whole body of each redirect, and hand an API key on to another server."""
    headers = {name.encode(): value.encode() for name, value in wanted["headers"].items()}
    request = client.build_request(wanted["method"], wanted["url"], headers=headers, content=wanted["body"])
    for _ in range(_MOST_REDIRECTS + 1):
        if not request.url.host or (request.url.port or 0) not in range(65536):
            raise httpx.InvalidURL("")
        response = client.send(request, stream=True)
        if (following := response.next_request) is None or response.status_code in wanted["expect"]:
            return response
        response.close()
        if not _same_server(request.url, following.url):
            for name in filter(is_credential, wanted["headers"]):
                following.headers.pop(name, None)
        request = following
    raise httpx.TooManyRedirects(f"more than {_MOST_REDIRECTS} redirects")


def _same_server(old: httpx.URL, new: httpx.URL) -> bool:
    return (old.host, old.port) == (new.host, new.port) and new.scheme in (old.scheme, "https")


def _read(response: httpx.Response, most: int) -> bytes:
    """One byte more than `most`, if there is more."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk[: most + 1 - len(body)]
        if len(body) > most:
            break
    return bytes(body)


def _quote(response: httpx.Response, masker: Masker) -> None:
    with suppress(httpx.HTTPError, _Overdue):
        body = _read(response, _QUOTED_BYTES)
        if len(body) > _QUOTED_BYTES:
            body = masker.feed(body) + b" ..."  # The cut may fall inside a secret, whose start this leaves out.
        if text := body.decode(errors="replace").rstrip():
            print(text)


def _output(response: httpx.Response, kind: Any) -> Any:
    body = _read(response, LARGEST)
    if len(body) > LARGEST:
        raise CallError(TOO_LARGE)
    try:
        # A body that nobody asked to keep need not be text.
        text = body.decode(response.encoding or "utf-8", "strict" if kind else "replace")
        return json.loads(read_output(Task("", run="", output=kind), text.encode()) or "null")
    except (UnicodeError, LookupError):
        raise CallError(f"its output is not text in {response.encoding}") from None
    except ValueError as error:
        raise CallError(str(error)) from None


def _explain(error: Exception) -> str:
    """The library's words about a URL or a header can quote it."""
    if isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol):
        return "the URL, or one that it redirects to, is not valid"
    if isinstance(error, httpx.LocalProtocolError | UnicodeError):
        return "its URL, a header or its body holds something that cannot be sent"
    cause = str(error) or type(error).__name__
    return f"cannot connect: {cause}" if isinstance(error, httpx.ConnectError) else cause


# The host reads the certificates and loads the transport, once for all requests. A failure is each task's to report.
with suppress(CallError):
    _client().close()
