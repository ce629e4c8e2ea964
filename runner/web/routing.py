"""The route table, and the OpenAPI description that is made from it and from the types of its handlers."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar, get_type_hints

from msgspec.json import schema, schema_components
from starlette.responses import Response

from runner.operations.commands.detached import DetachedCommands
from runner.operations.queries.live_project import FollowedProject, NamedWorkspace
from runner.operations.queries.metrics import RunCounter
from runner.operations.views.web_types import ErrorView
from runner.web.requests import NoQuery
from runner.web.security import is_open

Handler = TypeVar("Handler", bound=Callable[..., Any])


class RequestContext(NamedTuple):
    project: FollowedProject
    launcher: DetachedCommands
    counter: RunCounter
    headers: Mapping[str, str]
    answer_headers: dict[str, str]

    @property
    def workspace(self) -> NamedWorkspace:
        return self.project.in_force()


class Endpoint(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    status: int
    header: str | None  # one that it reads
    query: Any  # this and the next two are types
    body: Any
    answer: Any


ENDPOINTS: list[Endpoint] = []


def endpoint(method: str, path: str, status: int = 200, header: str | None = None) -> Callable[[Handler], Handler]:
    """A handler takes the call, the parts of its path and perhaps `query` and `body`, checked by their types."""

    def register(handler: Handler) -> Handler:
        types = get_type_hints(handler)
        query, body, answer = types.get("query", NoQuery), types.get("body"), types["return"]
        ENDPOINTS.append(Endpoint(method, path, handler, status, header, query, body, answer))
        return handler

    return register


@cache
def description() -> dict[str, Any]:
    used = (kind for each in ENDPOINTS for kind in (each.body, each.answer) if kind not in (None, Response))
    types = list(dict.fromkeys([ErrorView, *used]))
    references, components = schema_components(types, ref_template="#/components/schemas/{name}")
    content = {kind: {"application/json": {"schema": each}} for kind, each in zip(types, references, strict=True)}
    content[Response] = {"text/plain": {"schema": {"type": "string"}}}
    paths: dict[str, dict[str, Any]] = {}
    for each in ENDPOINTS:
        paths.setdefault(each.path, {})[each.method.lower()] = _operation(each, content)
    return {
        "openapi": "3.1.0",
        "info": {"title": "flowrun", "version": version("flowrun")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(endpoint: Endpoint, content: dict[Any, Any]) -> dict[str, Any]:
    query, text = schema(endpoint.query)["$defs"][endpoint.query.__name__], {"type": "string"}
    parameters = [(name, "path", True, text) for name in re.findall(r"{(\w+)}", endpoint.path)]
    parameters += [(name, "query", name in query["required"], kind) for name, kind in query["properties"].items()]
    parameters += [(endpoint.header, "header", False, text)] if endpoint.header else []
    operation: dict[str, Any] = {
        "operationId": endpoint.handler.__name__,
        "summary": endpoint.handler.__doc__,
        "parameters": [dict(zip(("name", "in", "required", "schema"), each, strict=True)) for each in parameters],
        "responses": {
            str(endpoint.status): {"description": "The answer.", "content": content[endpoint.answer]},
            "default": {"description": "What is wrong, and what to try.", "content": content[ErrorView]},
        },
    }
    if endpoint.body:
        operation["requestBody"] = {
            "required": bool(endpoint.body.__required_keys__),
            "content": content[endpoint.body],
        }
    return operation | ({"security": []} if is_open(endpoint.path) else {})
