"""The OpenAPI description, made from the route table and the types of its handlers."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any

from msgspec.json import schema, schema_components
from starlette.responses import Response

from runner.operations.views.web_types import ErrorView
from runner.web.routing import ENDPOINTS, Endpoint
from runner.web.security import is_open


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
