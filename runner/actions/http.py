"""`http`: requests, sent in order. Each filled-in value is escaped, so that it stays text in its place."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote as percent_encode

from runner.actions import Action, ActionCommand, Path, Report, Values
from runner.conditions import Expression, as_text, parse_template
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call, LaunchRefused
from runner.model.templates import literal_text
from runner.model.text import quote
from runner.secrets import credentials
from runner.secrets.patterns import find_private_url_parts
from runner.secrets.redactor import merged, replace

_SENDER = "runner.execution.python_host.http_client:send"
_UP_TO_AUTHORITY = re.compile(r"[^/?#]*://[^/?#]*")
_BEFORE_AT_SIGN = re.compile(r"[^/?#]*@")
_HOST_AND_PORT = re.compile(r"[\w.:\[\]-]*")
_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f]")
_JSON_TEXT = re.compile(r"""\s*(?:\{\s*(?:["']|}|\w+\s*:)|\[|\$\{\{\s*json\([^()]*\)\s*}}\s*$)""")
_LONE_OUTPUT = re.compile(r"""\$\{\{\s*outputs(?:\.(\w+)|\[['"]([^'"]+)['"]])\s*}}""")
_LONE_VARIABLE = re.compile(r"\$\{\{\s*env\.\w+\s*}}")


def _normalize(fields: dict[str, Any], path: Path, report: Report) -> None:
    fields["http"] = [_long_form(each, (*path, "http", at), report) for at, each in enumerate(fields["http"])]


def _long_form(written: str | dict[str, Any], path: Path, report: Report) -> dict[str, Any]:
    request = {"url": written} if isinstance(written, str) else dict(written)
    if "url" in request and not re.match(r"(?i)https?://[^/\s]|(https?)?\$\{\{", request["url"]):
        hint = "write it like https://example.com/path; a method goes under 'method'"
        report.error((*path, "url"), "the URL must start with http:// or https:// and a host", hint)
    if "json" in request and "body" in request:
        report.error((*path, "body"), "a request has 'json' or 'body', not both", "remove one of them", key=True)
    if "${{" not in (method := request.get("method", "${{")):
        request["method"] = method.upper()
        if not re.fullmatch(r"[A-Za-z-]+", method):
            report.error((*path, "method"), f"{quote(method)} is not an HTTP method", "write one such as GET or POST")
    for header in request.get("headers", ()):
        if not _TOKEN.fullmatch(header) and "${{" not in header:
            message = f"{quote(header)} is not a name for a header"
            report.error((*path, "headers", header), message, "use letters, digits and '-'", key=True)
    return request


def _check(task: Task, workflow: Workflow, report: Report) -> None:
    for index, request in enumerate(task.http):
        if isinstance(request.get("json"), str):
            _check_json(request["json"], ("tasks", task.name, "http", index, "json"), workflow, report)


def _check_json(text: str, path: Path, workflow: Workflow, report: Report) -> None:
    hint = "write the data as YAML without quotes around it, or put the text under 'body' with a Content-Type header"
    source = _LONE_OUTPUT.fullmatch(text)
    if _JSON_TEXT.match(text) and (text.lstrip()[0] != "[" or _is_json(literal_text(text))):
        report.error(path, "'json' takes data, and this JSON text would be sent as one JSON string", hint)
    elif source and (task := workflow.tasks.get(source[1] or source[2])) and _gives_text(task):
        message = f"the output of {quote(task.name)} is text, and so is sent as one JSON string"
        report.warn(path, message, "set output: json on that task, or use 'body'")
    elif _LONE_VARIABLE.fullmatch(text):
        message = "an environment variable is text, and so is sent as one JSON string"
        report.warn(path, message, "if it holds JSON, use 'body' with a Content-Type header")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _gives_text(task: Task) -> bool:
    return task.foreach is None and (task.output == "text" or (bool(task.http) and task.output is None))


def _credentials(task: Task, values: Values) -> Iterator[tuple[str, list[str]]]:
    for written in task.http:
        with suppress(LaunchRefused):
            yield "the password in a URL", credentials.in_url(_url(written["url"], values))
        for name, value in (written.get("headers") or {}).items():
            with suppress(LaunchRefused):
                text = as_text(values.fill(value, "a header")).strip(" \t")
                yield f"the header {name}", credentials.in_header(name, text)


def _launch(task: Task, values: Values) -> ActionCommand:
    requests = [_request(written, values) for written in task.http]
    inputs = [("", text) for request in requests for text in (request["url"], request["body"] or "")]
    return ActionCommand(partial(_call, task, requests), inputs)


def _call(task: Task, requests: list[dict[str, Any]], masks: Sequence[bytes], hide: Callable[[str], str]) -> Call:
    for request in requests:
        # Masked before it is shortened, since a secret may be the whole URL. A query often holds a key.
        url = credentials.USERINFO.sub("", hide(request["url"]), count=1)
        request["label"] = f"{request['method']} {_CONTROL.sub(' ', re.split('[?#]', url)[0])[:300]}"
    arguments = [requests, task.output, task.timeout is not None, [mask.hex() for mask in masks]]
    return Call(_SENDER, json.dumps([arguments, {}]), None, own=True)


def _request(written: Mapping[str, Any], values: Values) -> dict[str, Any]:
    url = _with_query(_url(written["url"], values), values.fill(written.get("query") or {}, "the query"))
    if not url.lower().startswith(("http://", "https://")):
        raise LaunchRefused("its URL must begin with http:// or https://" + ("" if url else ", and is empty"))
    headers = {name: _header(name, value, values) for name, value in (written.get("headers") or {}).items()}
    body = None
    if "json" in written:
        body = json.dumps(values.fill(written["json"], "the JSON body"))
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "application/json"
    elif written.get("body") is not None:
        body = as_text(values.fill(written["body"], "the body"))
    method = values.text(written.get("method") or ("GET" if body is None else "POST"), "the method").upper()
    if not _TOKEN.fullmatch(method):
        raise LaunchRefused("its method is not one word, such as GET or POST")
    expect = written.get("expect") or []
    codes = [expect] if isinstance(expect, int) else expect
    return {"method": method, "url": url, "headers": headers, "body": body, "expect": codes}


def _header(name: str, written: Any, values: Values) -> str:
    if not _TOKEN.fullmatch(name):
        raise LaunchRefused(f"{name!r} cannot be the name of a header")
    value = as_text(values.fill(written, f"the header {name}"))
    if _CONTROL.search(value):
        raise LaunchRefused(f"the value of the header {name} has a line break or another control character")
    return value.strip(" \t")


def _url(template: str, values: Values) -> str:
    parts, url = parse_template(template).parts, ""
    for index, part in enumerate(parts):
        if isinstance(part, str):
            url += part
            continue
        value = values.part(part, "the URL")
        if index == 0:
            url = value  # the base
        elif not _UP_TO_AUTHORITY.fullmatch(url) or _is_userinfo(parts[index + 1 :]):
            url += _escaped(value)
        elif _HOST_AND_PORT.fullmatch(value) and not (value and index == 1 and isinstance(parts[0], Expression)):
            url += value
        else:
            hint = "for a part of the path, write a / before it"
            raise LaunchRefused(f"{part.text} is in the URL's host, but its value is not valid there; {hint}")
    return url


def _is_userinfo(following: Sequence[str | Expression]) -> bool:
    return _BEFORE_AT_SIGN.match("".join(part for part in following if isinstance(part, str))) is not None


def _escaped(value: str) -> str:
    # `.` and `..` would be read as steps through the path.
    return percent_encode(value, safe="", errors="replace") if value.strip(".") else "%2E" * len(value)


def _with_query(url: str, query: Mapping[str, Any]) -> str:
    pairs = [
        f"{_escaped(as_text(name))}={_escaped(as_text(value))}"
        for name, given in query.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    ]
    if not pairs:
        return url
    address, _, written = url.partition("#")[0].partition("?")
    return f"{address}?{'&'.join(filter(None, [written, *pairs]))}"


def _describe(task: Task) -> str:
    return ", then ".join(f"http {each.get('method') or ''}".rstrip() + f" {_host(each['url'])}" for each in task.http)


def _host(url: str) -> str:
    """The rest is hidden, since the path of a webhook is its secret."""
    return replace(url, merged(find_private_url_parts(url, with_paths=True)))


ACTION = Action(
    keys=("http",),
    template_keys=("http",),
    check=_check,
    credentials=_credentials,
    launch=_launch,
    describe=_describe,
    output="returned",
    normalize=_normalize,
    may_write_files=False,
)
