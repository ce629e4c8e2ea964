"""What each endpoint takes in its query string and in its body."""

from typing import Annotated, Any, NotRequired, Required, TypedDict

from msgspec import Meta

from runner.model.states import RunState

Limit = Annotated[int, Meta(ge=1, le=1000)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Number = Annotated[int, Meta(ge=1, le=2**53)]
Name = Annotated[str, Meta(min_length=1, description="A workflow, or `workflow/task`.")]
Time = Annotated[str, Meta(description="A time as the commands take it.")]

# "from" and "for" are keywords, hence this spelling.
TimelineQuery = TypedDict(
    "TimelineQuery", {"from": Time, "to": Time, "q": str, "tag": str, "limit": Limit, "offset": Count}, total=False
)
PlanQuery = TypedDict("PlanQuery", {"name": Name, "from": Time, "to": Time, "for": str, "tasks": bool}, total=False)
NextQuery = TypedDict(
    "NextQuery", {"target": Required[str], "n": Limit, "from": Time, "tz": str, "previous": bool}, total=False
)
RetryBody = TypedDict("RetryBody", {"from": str, "latest": bool}, total=False)
BackfillBody = TypedDict(
    "BackfillBody", {"name": str, "from": str, "to": str, "rerun": NotRequired[bool], "dry_run": NotRequired[bool]}
)


class NoQuery(TypedDict):
    pass


class JobsQuery(TypedDict, total=False):
    q: str
    tag: str
    limit: Limit
    offset: Count


class GridQuery(TypedDict, total=False):
    limit: Annotated[int, Meta(ge=1, le=200)]
    before: Number
    task_limit: Limit
    task_offset: Count


class WhyQuery(TypedDict, total=False):
    target: Required[Name]
    at: Time


class RunsQuery(TypedDict, total=False):
    name: Name
    state: RunState
    before: Annotated[Number, Meta(description="Only runs with a lower id.")]
    limit: Limit
    tasks: bool


class RunQuery(TypedDict, total=False):
    items: Annotated[Count, Meta(description="The most items of each `foreach`.")]
    output: Annotated[Count, Meta(description="The most characters of each output.")]


class DownloadQuery(TypedDict, total=False):
    task: str
    attempt: Count


class LogQuery(TypedDict, total=False):
    task: Required[str]
    attempt: Count
    offset: Annotated[int, Meta(description="In bytes; a negative one counts from the end.")]
    limit: Annotated[int, Meta(ge=1, le=4 * 2**20)]


class SearchQuery(TypedDict, total=False):
    task: Required[str]
    attempt: Count
    q: Required[Annotated[str, Meta(min_length=1, max_length=500, pattern="^[^\n]*$")]]


class StartBody(TypedDict, total=False):
    params: dict[str, Any]  # text is read as the parameter's type
    job: str  # `workflow/task`
    tasks: list[str]
    slot: str
    all: bool
    force: bool


class ApproveBody(TypedDict):
    task: str


class PauseBody(TypedDict):
    name: str  # a workflow or a job
