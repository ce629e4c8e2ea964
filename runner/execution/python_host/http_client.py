"""Send the requests of an `http` task. This runs in the task's process, forked from a host that has imported it."""

import json
import math
import re
import signal
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any

import httpx

from runner.execution.proxies import ProxyRouter
from runner.execution.python_host.errors import CallError, NotKept, RetryLater
from runner.execution.supervisor.masking import Masker
from runner.execution.supervisor.protocol import MAX_OUTPUT, TOO_LARGE
from runner.model.outputs import read_output
from runner.secrets.credentials import is_credential

DEFAULT_TIMEOUT = 60  # seconds for each request of a task that sets no `timeout`
_MAX_REDIRECTS = 20
_QUOTED_BYTES = 2000
_SECONDS = re.compile(r"[0-9]{1,30}(\.[0-9]*)?")
# Unpacking can turn a small answer into any amount of memory.
_HEADERS = {"User-Agent": "flowrun", "Accept-Encoding": "identity"}


class _Overdue(BaseException):
    """Not an Exception, which the library might take for its own."""


def send(requests: list[dict[str, Any]], output: Any, has_timeout: bool, masks: list[str]) -> Any:
    signal.signal(signal.SIGALRM, _give_up)
    secrets = tuple(map(bytes.fromhex, masks))
    with _client() as client:
        for request in requests:
            label, began = request["label"], time.monotonic()
            signal.alarm(0 if has_timeout else DEFAULT_TIMEOUT)
            try:
                with closing(_final_response(client, request, secrets)) as response:
                    status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
                    print(f"{label} -> {status} ({(time.monotonic() - began) * 1000:,.0f} ms)")
                    if not (response.status_code in request["expect"] if request["expect"] else response.is_success):
                        if output != "secret":
                            _quote(response, Masker(secrets))
                        wanted = " or ".join(map(str, request["expect"]))
                        answer = f"{status}, not {wanted}" if wanted else status
                        if (seconds := _retry_after(response)) > 0:
                            raise RetryLater(f"{label} answered {answer} (Retry-After: {seconds}s)", seconds)
                        raise CallError(f"{label} answered {answer}")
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
        return httpx.Client(transport=ProxyRouter(_trust()), timeout=None, headers=_HEADERS)
    except OSError as error:
        raise CallError(f"cannot read the certificates that SSL_CERT_FILE or SSL_CERT_DIR names: {error}") from None


def _final_response(client: httpx.Client, wanted: dict[str, Any], secrets: tuple[bytes, ...]) -> httpx.Response:
    """httpx would read each redirect's whole body, turn a write into a GET, and hand an API key to another server."""
    headers = {name.encode(): value.encode() for name, value in wanted["headers"].items()}
    request = client.build_request(wanted["method"], wanted["url"], headers=headers, content=wanted["body"])
    for _ in range(_MAX_REDIRECTS + 1):
        if not request.url.host or (request.url.port or 0) not in range(65536):
            raise httpx.InvalidURL("")
        response = client.send(request, stream=True)
        if (following := response.next_request) is None or response.status_code in wanted["expect"]:
            return response
        response.close()
        if _keeps_method(request.method, response.status_code):
            following = httpx.Request(request.method, following.url, headers=following.headers, content=request.read())
        if not _same_server(request.url, following.url):
            if _holds_secret(following.read(), secrets):
                cause = "was redirected to another server, and its body holds a secret"
                raise CallError(f"{wanted['label']} {cause}; if that server may have it, write its URL in the task")
            for name, value in wanted["headers"].items():
                if is_credential(name) or _holds_secret(value.encode(), secrets):
                    following.headers.pop(name, None)
        request = following
    raise httpx.TooManyRedirects(f"more than {_MAX_REDIRECTS} redirects")


def _holds_secret(data: bytes, secrets: tuple[bytes, ...]) -> bool:
    return Masker(secrets).feed(data, last=True) != data


def _keeps_method(method: str, status: int) -> bool:
    """A 303, or a 302 after a POST, is how a server says that the work is done and where its result is."""
    return status != httpx.codes.SEE_OTHER and (method, status) != ("POST", httpx.codes.FOUND)


def _retry_after(response: httpx.Response) -> int:
    """In seconds. A date is on the server's clock, which may differ from ours."""
    written = response.headers.get("Retry-After", "").strip()
    if _SECONDS.fullmatch(written):
        return math.ceil(float(written))
    until = _read_date(written)
    return math.ceil(until - (_read_date(response.headers.get("Date", "")) or time.time())) if until else 0


def _read_date(text: str) -> int | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(text):
            return mktime_tz(parts)
    return None


def _same_server(old: httpx.URL, new: httpx.URL) -> bool:
    return (old.host, old.port) == (new.host, new.port) and new.scheme in (old.scheme, "https")


def _read(chunks: Iterator[bytes], most: int) -> bytes:
    """One byte more than `most`, if there is more."""
    body = bytearray()
    for chunk in chunks:
        body += chunk[: most + 1 - len(body)]
        if len(body) > most:
            break
    return bytes(body)


def _quote(response: httpx.Response, masker: Masker) -> None:
    with suppress(httpx.HTTPError, _Overdue):
        body = _read(response.iter_bytes(), _QUOTED_BYTES)
        if len(body) > _QUOTED_BYTES:
            body = masker.feed(body) + b" ..."  # The cut may fall inside a secret, whose start this leaves out.
        if text := body.decode(errors="replace").rstrip():
            print(text)


def _output(response: httpx.Response, kind: Any) -> Any:
    chunks = response.iter_bytes()
    body = _read(chunks, MAX_OUTPUT)
    if len(body) > MAX_OUTPUT:
        if kind:
            raise CallError(TOO_LARGE)
        deque(chunks, maxlen=0)  # Read to the end, as for the requests before it.
        raise NotKept("the reply is over the limit of 4 MiB")
    try:
        # A body that nobody asked to keep need not be text.
        text = body.decode(response.encoding or "utf-8", "strict" if kind else "replace")
        return json.loads(read_output(kind, text.encode()) or "null")
    except (UnicodeError, LookupError):
        if not kind:
            raise NotKept(f"the reply is not text in {response.encoding}") from None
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
