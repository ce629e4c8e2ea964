"""The route table. Dispatch, the checking of requests and the OpenAPI description all read it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, get_type_hints

from runner.operations.commands.detached import DetachedCommands
from runner.operations.queries.live_project import FollowedProject, NamedWorkspace
from runner.operations.queries.metrics import RunCounter
from runner.web.requests import NoQuery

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
