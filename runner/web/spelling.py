"""How the HTTP API spells the arguments and commands that a message names."""

import json
from urllib.parse import quote

from runner.model.errors import Argument, Command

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


def in_http(named: Argument | Command) -> str:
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
