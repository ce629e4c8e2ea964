"""Fill in the requests of an `http` task, so that each value stays text in its place."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from runner.conditions import Expression, as_text, parse_template
from runner.execution.launch import credentials
from runner.execution.launch.environment import Scope
from runner.execution.launch.errors import LaunchRefused
from runner.execution.supervisor.masking import hide
from runner.model.definitions import Task
from runner.model.launch import Call
from runner.secrets.redactor import Redactor

_SENDER = "runner.execution.python_host.http_client:send"
_UP_TO_AUTHORITY = re.compile(r"[^/?#]*://[^/?#]*")
_BEFORE_AT_SIGN = re.compile(r"[^/?#]*@")
_HOST_AND_PORT = re.compile(r"[\w.:\[\]-]*")
_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f]")


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: str | None
    expect: Sequence[int]

    def credentials(self) -> list[str]:
        in_headers = [text for header in self.headers.items() for text in credentials.in_header(*header)]
        return credentials.in_url(self.url) + in_headers


def fill_requests(task: Task, scope: Scope) -> list[Request]:
    return [_request(written, scope) for written in task.http]


def known_credentials(task: Task, scope: Scope) -> Iterator[tuple[str, list[str]]]:
    """Those that the scope has the values for, by what they are."""
    for written in task.http:
        with suppress(LaunchRefused):
            yield "the password in a URL", credentials.in_url(_url(written["url"], scope))
        for name, value in (written.get("headers") or {}).items():
            with suppress(LaunchRefused):
                yield f"the header {name}", credentials.in_header(name, as_text(scope.fill(value, "a header")))


def as_call(task: Task, requests: list[Request], masks: Sequence[bytes], redactor: Redactor) -> Call:
    sent = [{**request._asdict(), "label": _label(request, masks, redactor)} for request in requests]
    arguments = [sent, task.output, task.timeout is not None, [mask.hex() for mask in masks]]
    return Call(_SENDER, json.dumps([arguments, {}]), None, own=True)


def _label(request: Request, masks: Sequence[bytes], redactor: Redactor) -> str:
    """Masked before it is shortened, since a secret may be the whole URL. A query often holds a key."""
    url = credentials.USERINFO.sub("", hide(redactor.hide(request.url), masks), count=1)
    return f"{request.method} {_CONTROL.sub(' ', re.split('[?#]', url)[0])[:300]}"


def _request(written: Mapping[str, Any], scope: Scope) -> Request:
    url = _with_query(_url(written["url"], scope), scope.fill(written.get("query") or {}, "the query"))
    if not url.lower().startswith(("http://", "https://")):
        raise LaunchRefused("its URL must begin with http:// or https://" + ("" if url else ", and is empty"))
    headers = {name: _header(name, value, scope) for name, value in (written.get("headers") or {}).items()}
    body = None
    if "json" in written:
        body = json.dumps(scope.fill(written["json"], "the JSON body"))
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "application/json"
    elif written.get("body") is not None:
        body = as_text(scope.fill(written["body"], "the body"))
    method = scope.text(written.get("method") or ("GET" if body is None else "POST"), "the method").upper()
    if not _TOKEN.fullmatch(method):
        raise LaunchRefused("its method is not one word, such as GET or POST")
    expect = written.get("expect") or []
    return Request(method, url, headers, body, [expect] if isinstance(expect, int) else expect)


def _header(name: str, written: Any, scope: Scope) -> str:
    if not _TOKEN.fullmatch(name):
        raise LaunchRefused(f"{name!r} cannot be the name of a header")
    value = as_text(scope.fill(written, f"the header {name}"))
    if _CONTROL.search(value):
        raise LaunchRefused(f"the value of the header {name} has a line break or another control character")
    return value.strip(" \t")


def _url(template: str, scope: Scope) -> str:
    parts, url = parse_template(template).parts, ""
    for index, part in enumerate(parts):
        if isinstance(part, str):
            url += part
            continue
        value = scope.part(part, "the URL")
        if index == 0:
            url = value  # the base
        elif not _UP_TO_AUTHORITY.fullmatch(url) or _is_userinfo(parts[index + 1 :]):
            url += _escaped(value)
        elif _HOST_AND_PORT.fullmatch(value) and not (value and index == 1 and isinstance(parts[0], Expression)):
            url += value
        else:
            hint = "for a part of the path, write a / before it"
            raise LaunchRefused(f"{part.text} stands in the URL's host, which its value cannot be part of; {hint}")
    return url


def _is_userinfo(following: Sequence[str | Expression]) -> bool:
    return _BEFORE_AT_SIGN.match("".join(part for part in following if isinstance(part, str))) is not None


def _escaped(value: str) -> str:
    # `.` and `..` would be read as steps through the path.
    return quote(value, safe="", errors="replace") if value.strip(".") else "%2E" * len(value)


def _with_query(url: str, query: Mapping[str, Any]) -> str:
    pairs = [
        f"{_escaped(as_text(name))}={_escaped(as_text(value))}"
        for name, values in query.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    if not pairs:
        return url
    address, _, written = url.partition("#")[0].partition("?")
    return f"{address}?{'&'.join(filter(None, [written, *pairs]))}"
