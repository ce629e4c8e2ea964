"""Turn requests into calls of the endpoints, and their results and errors into answers."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, get_args, get_origin, get_type_hints
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from runner.model.errors import Argument, Command, FlowrunError, InvalidProjectError, NotFoundError, spell
from runner.model.text import nearest
from runner.operations.commands.detached import DetachedCommands, StoreError
from runner.operations.commands.run import KeyReusedError
from runner.operations.queries.live_project import FollowedProject
from runner.operations.queries.metrics import RunCounter
from runner.web import endpoints  # noqa: F401 (fills the table)
from runner.web.requests import NoQuery
from runner.web.routing import ENDPOINTS, Endpoint, RequestContext
from runner.web.security import SecurityMiddleware, json_response, refusal

STATIC = os.path.join(os.path.dirname(__file__), "static")
MAX_BODY = 2**20
_STATUSES = {NotFoundError: 404, InvalidProjectError: 409, KeyReusedError: 422, StoreError: 503}
_HINTS = {404: "/api/openapi.json lists the endpoints", 405: "/api/openapi.json lists the endpoints"}
_FIELDS = {"all_jobs": "all", "from_task": "from"}
_ROUTES = {
    "backfill": "POST /api/backfill",
    "cancel": "POST /api/runs/{}/cancel",
    "history": "GET /api/runs",
    "plan": "GET /api/plan",
    "retry": "POST /api/runs/{}/retry",
    "run": "POST /api/workflows/{}/runs",
    "status": "GET /api/status",
}


def make_app(project: FollowedProject, launcher: DetachedCommands, token: str, hosts: Iterable[str]) -> ASGIApp:
    files, counter = StaticFiles(directory=STATIC), RunCounter()

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    async def answer(endpoint: Endpoint, request: Request) -> Response:
        body = await _read_body(request) if endpoint.method == "POST" else b""
        call = RequestContext(project, launcher, counter, request.headers, {})
        return await run_in_threadpool(_handle, endpoint, call, request, body)

    routes = [Route(each.path, partial(answer, each), methods=[each.method]) for each in ENDPOINTS]
    app = Starlette(
        routes=[*routes, Route("/", page), Mount("/static", files)],
        exception_handlers=dict.fromkeys((FlowrunError, HTTPException, ClientDisconnect, Exception), _explain),
    )
    app.router.redirect_slashes = False
    return SecurityMiddleware(app, token, hosts)


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    too_large = HTTPException(413, f"the body is larger than {MAX_BODY // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise too_large
    return bytes(body)


def _handle(endpoint: Endpoint, call: RequestContext, request: Request, body: bytes) -> Response:
    arguments = dict(request.path_params)
    query = _checked(_query_of(request), endpoint.query, "query")
    if endpoint.query is not NoQuery:
        arguments["query"] = query
    if endpoint.body:
        try:
            given = msgspec.json.decode(body or b"{}")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise FlowrunError(f"the body is not JSON: {error}", "send an object, such as {}") from None
        arguments["body"] = _checked(given, endpoint.body, "body")
    result = endpoint.handler(call, **arguments)
    return result if isinstance(result, Response) else json_response(result, endpoint.status, call.answer_headers)


def _query_of(request: Request) -> dict[str, str]:
    query: dict[str, str] = {}
    for key, text in request.query_params.multi_items():
        if text and key in query:
            raise FlowrunError(f"the query has the key {key[:80]!r} more than once", "each key takes one value")
        if text:  # A form sends its empty fields too.
            query[key] = text
    return query


def _checked(given: Any, shape: Any, place: str) -> Any:
    known = list(shape.__annotations__)
    for key, value in given.items() if isinstance(given, Mapping) else ():
        if key not in known:
            raise FlowrunError(f"the {place} has an unknown key {key[:80]!r}", nearest(key[:80], known, "key"))
        if isinstance(value, str) and "\0" in value:
            raise FlowrunError(f"{key!r} in the {place} holds a NUL character")
    try:
        return msgspec.convert(given, shape, strict=place == "body")
    except msgspec.ValidationError as error:
        hint = "/api/openapi.json describes it"
        for key, kind in get_type_hints(shape).items() if isinstance(given, Mapping) else ():
            if get_origin(kind) is Literal and key in given and given[key] not in get_args(kind):
                hint = f"`{key}` is one of {', '.join(get_args(kind))}"
        raise FlowrunError(f"the {place} is wrong: {error}", hint) from None


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, FlowrunError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        return refusal(status, spell(error.message, in_http), spell(error.hint, in_http))
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, _HINTS.get(error.status_code, ""), error.headers)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the request was cut short")
    return refusal(500, "the server failed", "its standard error has the details")


def in_http(named: Argument | Command) -> str:
    """How the HTTP API spells an argument or a command that a message names."""
    if isinstance(named, Argument):
        if named.name == "state":  # an option of the server, which no request can change
            return str(named)
        return f"`{_FIELDS.get(named.name, named.name)}`" if named.value is None else _json(_fields(named))
    if named.name not in _ROUTES:
        return str(named)
    resource, slash, _ = str(named.target or "ID").partition("/")
    body = ({"job": named.target} if slash else {}) | _fields(*named.arguments)
    return f"`{_ROUTES[named.name].format(quote(resource))}`" + (f" with {_json(body)}" if body else "")


def _fields(*arguments: Argument) -> dict[str, object]:
    return {_FIELDS.get(name, name): value for name, value in arguments}


def _json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(key)}: {_json(each)}" for key, each in value.items()) + "}"
    return "VALUE" if value is None else json.dumps(value, ensure_ascii=False)
