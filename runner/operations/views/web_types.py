"""The shapes of the HTTP API's own answers. Those it shares with the commands are in `views`.

Times are ISO 8601 with the rule's offset and durations are seconds, except on the timeline, which counts in epoch
seconds. A name that holds `/` goes in the query or the body.
"""

from typing import Any, Literal, TypedDict

from runner.model.states import RunState, TaskState
from runner.operations.views import JobView, NodeView, RunView, SlotView

MarkState = Literal[RunState, "waiting"]  # the last: it has begun, but its tasks all wait, as for an approval


class ErrorView(TypedDict):
    """Any answer with a status of 400 or more."""

    error: str
    hint: str


class HealthView(TypedDict):
    ok: bool


class RevisionView(TypedDict):
    revision: str  # changes when the store or the project's files do
    files: str  # changes when the files do
    scheduler: bool  # one is running
    now: float  # the server's clock, in epoch seconds


class ProblemView(TypedDict):
    severity: Literal["error", "warning"]
    file: str  # from the project's folder
    line: int
    column: int
    message: str
    hint: str
    workflow: str | None


class ProblemsView(TypedDict):
    problems: list[ProblemView]
    last_good: list[str]  # workflows that continue in their last good version


class BriefRunView(TypedDict):
    id: str
    job: str
    state: RunState
    reason: str
    slot: str | None
    slots: int
    created: str
    started: str | None
    seconds: float | None


class ListedJobView(JobView):
    recent: list[BriefRunView]  # oldest first, at most 20


class JobsView(TypedDict):
    jobs: list[ListedJobView]  # by name
    total: int  # that match
    tags: list[str]  # all of the project's


class MarkView(TypedDict):
    """One run, or all those of one state that began in the same stretch of the axis."""

    start: float
    end: float  # now, for an unfinished run
    state: MarkState
    count: int  # of slots
    run: str | None  # the latest of them; None in the future
    reason: str  # of a single one that did not succeed


class LaneView(TypedDict):
    job: str
    workflow: str
    rule: str
    timezone: str
    paused: bool
    enabled: bool
    past: list[MarkView]  # by start
    future: list[MarkView]  # simulated


class TimelineView(TypedDict):
    """Between the query's `from` and `to`: by default 12 hours either side of now."""

    start: float
    end: float
    now: float
    bucket: float  # the length of a stretch
    lanes: list[LaneView]  # one a job, by name
    total: int  # jobs that match
    tags: list[str]
    notes: list[str]  # such as which futures come from the rule alone


class ParamView(TypedDict):
    name: str
    type: str | None  # string, integer, number, boolean, date or list; None: like its default
    default: Any
    required: bool
    enum: list[Any]
    pattern: str | None
    minimum: float | None
    maximum: float | None
    description: str


class WorkflowView(TypedDict):
    name: str
    description: str
    file: str  # from the project's folder
    tags: list[str]
    enabled: bool
    timezone: str
    last_good: bool  # its file has errors, so this is an earlier version
    problems: list[ProblemView]
    needs_all: bool  # a manual run must name a job or tasks, or say `all`
    scheduled: list[str]  # the jobs that have slots, and so can be backfilled
    jobs: list[ListedJobView]  # none if its file has never been valid
    tasks: list[NodeView]  # in dependency order
    params: list[ParamView]


class SourceView(TypedDict):
    file: str
    text: str  # with credentials masked; lines keep their numbers
    truncated: bool


class CellView(TypedDict):
    state: TaskState
    seconds: float | None


class GridRowView(TypedDict):
    task: str
    cells: list[CellView | None]  # one a run; None where the run did not have the task


class GridView(TypedDict):
    runs: list[BriefRunView]  # oldest first
    rows: list[GridRowView]  # in dependency order
    task_total: int
    older: bool  # there are runs before these


class CappedRunView(RunView):
    """A capped `foreach` keeps failed and running items first. A capped output is the start of its JSON, as text."""

    item_counts: dict[str, dict[str, int]]  # by `foreach` task, how many of all its items are in each state
    cut_outputs: list[str]  # the tasks and items whose output is capped


class LogPageView(TypedDict):
    """Offsets count bytes, and a negative one counts from the end. An item is named `task/index`. Without `attempt`
    it is the latest.
    """

    task: str
    attempt: int  # 0 if it has made none
    attempts: int
    text: str  # as printed, colour codes included
    offset: int  # where `text` starts
    next: int  # where it ends
    size: int
    growing: bool  # more may come
    pruned: bool  # it is empty, and retention has removed its run's logs
    child: str | None  # a `workflow` task prints nothing: this is the run that it started


class MatchView(TypedDict):
    offset: int  # of the line's start
    line: int  # from 1
    text: str  # without control sequences; of a long line, the part around the match


class LogSearchView(TypedDict):
    matches: list[MatchView]
    more: bool


class PausedView(TypedDict):
    paused: bool
    changed: list[str]  # jobs


class BackfillView(TypedDict):
    count: int  # slots to run
    slots: list[SlotView]  # the first 200 of them
    pruned: int  # slots left out, since they may have succeeded in runs that were pruned; `rerun` takes them
    started: bool  # False for a dry run, or if there is nothing to do
