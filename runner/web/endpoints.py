"""Each endpoint of the API. They are called off the event loop, and their docstrings are published."""

from itertools import chain, islice
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response, StreamingResponse

from runner.model.errors import FlowrunError
from runner.operations.commands import control, detached
from runner.operations.commands.run import RunOptions
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest
from runner.operations.project.time_options import read_duration
from runner.operations.queries import jobs, run_pages, status, timeline, workflows
from runner.operations.queries.logs import read_logs
from runner.operations.queries.metrics import figures
from runner.operations.queries.next import UpcomingView, upcoming
from runner.operations.queries.runs import history, show
from runner.operations.views import GraphView, PlanView, RunView, StatusView, web_types
from runner.operations.why.explain import WhyView, why
from runner.web import requests
from runner.web.metrics import exposition
from runner.web.routing import RequestContext, description, endpoint

PAGE = 50
LOG_WINDOW = 2**18
MAX_CHARACTER_BYTES = 4
MAX_KEY_LENGTH = 255


@endpoint("GET", "/healthz")
def get_health(call: RequestContext) -> web_types.HealthView:
    """Whether this server answers. /api/status reports on the scheduler."""
    return {"ok": True}


@endpoint("GET", "/metrics")
def get_metrics(call: RequestContext) -> Response:
    """Metrics for Prometheus."""
    return exposition(figures(call.workspace, call.counter))


@endpoint("GET", "/api/openapi.json")
def get_description(call: RequestContext) -> dict[str, Any]:
    """This description."""
    return description()


@endpoint("GET", "/api/revision")
def get_revision(call: RequestContext) -> web_types.RevisionView:
    """A value that changes when anything else may have. It is cheap enough to poll."""
    return call.project.revision()


@endpoint("GET", "/api/status")
def get_status(call: RequestContext) -> StatusView:
    """Whether all is well, as `flowrun status`."""
    return status.status(call.project.written)


@endpoint("GET", "/api/problems")
def get_problems(call: RequestContext) -> web_types.ProblemsView:
    """Mistakes in the project's files, errors first."""
    return workflows.problems(call.project.written)


@endpoint("GET", "/api/jobs")
def get_jobs(call: RequestContext, query: requests.JobsQuery) -> web_types.JobsView:
    """Jobs by name, with their recent runs."""
    return jobs.jobs(call.workspace, _selection(query))


@endpoint("GET", "/api/timeline")
def get_timeline(call: RequestContext, query: requests.TimelineQuery) -> web_types.TimelineView:
    """Each job's past runs and simulated future. `from` and `to` may be epoch seconds."""
    return timeline.timeline(call.workspace, query.get("from"), query.get("to"), _selection(query))


def _selection(query: requests.JobsQuery) -> jobs.JobFilter:
    return jobs.JobFilter(query.get("q", ""), query.get("tag", ""), query.get("limit", PAGE), query.get("offset", 0))


@endpoint("GET", "/api/workflows/{name}")
def get_workflow(call: RequestContext, name: str) -> web_types.WorkflowView:
    """A workflow's jobs, graph and parameters."""
    return workflows.workflow_view(call.workspace, name)


@endpoint("GET", "/api/workflows/{name}/source")
def get_source(call: RequestContext, name: str) -> web_types.SourceView:
    """A workflow's file, with credentials masked."""
    return workflows.source(call.workspace, name)


@endpoint("GET", "/api/workflows/{name}/grid")
def get_grid(call: RequestContext, name: str, query: requests.GridQuery) -> web_types.GridView:
    """The state of each of a workflow's tasks in its latest runs."""
    workspace, first = call.workspace, query.get("task_offset", 0)
    tasks = slice(first, first + query.get("task_limit", 100))
    return workflows.grid(workspace, workspace.workflow(name), query.get("limit", 30), query.get("before"), tasks)


@endpoint("GET", "/api/why")
def get_why(call: RequestContext, query: requests.WhyQuery) -> WhyView:
    """Why something is not running, or what happened to a slot, as `flowrun why`."""
    return why(call.project.written, query["target"], query.get("at"))


@endpoint("GET", "/api/plan")
def get_plan(call: RequestContext, query: requests.PlanQuery) -> PlanView:
    """What would run and when, as `flowrun plan`."""
    workspace = call.workspace
    if "name" in query:
        workspace = workspace.narrowed([workspace.workflow(query["name"])])
    if "for" in query and "to" in query:
        raise FlowrunError("give either `to` or `for`, not both")
    duration = read_duration(query["for"], "for") if "for" in query else None
    request = PlanRequest(query.get("from"), query.get("to"), duration)
    return plan(workspace, request, with_tasks=query.get("tasks", True))


@endpoint("GET", "/api/next")
def get_next(call: RequestContext, query: requests.NextQuery) -> UpcomingView:
    """The next times of a job or a rule, as `flowrun next`."""
    count, previous = query.get("n", 5), query.get("previous", False)
    return upcoming(call.workspace, query["target"], count, query.get("from"), query.get("tz"), previous=previous)


@endpoint("GET", "/api/runs")
def get_runs(call: RequestContext, query: requests.RunsQuery) -> list[RunView]:
    """Runs, newest first, as `flowrun history`. A `Link` header names the next page."""
    name, state, before, limit = query.get("name"), query.get("state"), query.get("before"), query.get("limit", PAGE)
    runs = history(call.workspace, name, limit, with_tasks=query.get("tasks", True), state=state, before=before)
    if len(runs) == limit and history(
        call.workspace, name, 1, with_tasks=False, state=state, before=int(runs[-1]["id"])
    ):
        following = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
        call.answer_headers["Link"] = f'</api/runs?{urlencode(following | {"before": runs[-1]["id"]})}>; rel="next"'
    return runs


@endpoint("GET", "/api/runs/{id}")
def get_run(call: RequestContext, id: str, query: requests.RunQuery) -> RunView:
    """One run, as `flowrun show`. With a cap it also has `item_counts` and `cut_outputs`."""
    run = show(call.project.written, run_pages.existing(call.project.written, id))
    return run_pages.capped(run, query.get("items"), query.get("output")) if query else run


@endpoint("GET", "/api/runs/{id}/graph")
def get_run_graph(call: RequestContext, id: str) -> GraphView:
    """A run's tasks, by the definition that it began with."""
    return run_pages.run_graph(call.project.written, id)


@endpoint("GET", "/api/runs/{id}/log")
def get_log(call: RequestContext, id: str, query: requests.LogQuery) -> web_types.LogPageView:
    """A window of an attempt's log. To follow it, ask again from `next`."""
    log = run_pages.find_log(call.project.written, id, query["task"], query.get("attempt"))
    return run_pages.log_window(log, query.get("offset", 0), max(query.get("limit", LOG_WINDOW), MAX_CHARACTER_BYTES))


@endpoint("GET", "/api/runs/{id}/log/search")
def search_log(call: RequestContext, id: str, query: requests.SearchQuery) -> web_types.LogSearchView:
    """The first lines of an attempt's log that hold a text, in any letter case."""
    log = run_pages.find_log(call.project.written, id, query["task"], query.get("attempt"))
    return run_pages.search_log(log, query["q"])


@endpoint("GET", "/api/runs/{id}/log/download")
def download_log(call: RequestContext, id: str, query: requests.DownloadQuery) -> Response:
    """What was printed, byte for byte: by every task and attempt, unless one is named."""
    workspace = call.project.written
    run = run_pages.existing(workspace, id)
    chunks = read_logs(workspace, run, query.get("task"), attempt=query.get("attempt") or None, follow=False)
    first = list(islice(chunks, 1))  # so that an error comes before the status is sent
    headers = {"Content-Disposition": f'attachment; filename="run-{run}.log"'}
    return StreamingResponse((chunk.data for chunk in chain(first, chunks)), 200, headers, "text/plain")


@endpoint("POST", "/api/workflows/{name}/runs", 201, header="Idempotency-Key")
def start_run(call: RequestContext, name: str, body: requests.StartBody) -> RunView:
    """Queue a run for the scheduler. The same `Idempotency-Key` and body give the same run again."""
    key = call.headers.get("Idempotency-Key")
    if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
        raise FlowrunError(f"an Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters")
    params, tasks, slot = body.get("params", {}), body.get("tasks", []), body.get("slot")
    options = RunOptions(params, tasks, slot, body.get("all", False), body.get("force", False))
    run = detached.start(call.workspace, name, body.get("job", name), options, key)
    call.answer_headers["Location"] = f"/api/runs/{run['id']}"
    return run


@endpoint("POST", "/api/runs/{id}/cancel", 202)
def cancel_run(call: RequestContext, id: str) -> RunView:
    """Stop a run. It may not have ended yet when this answers."""
    workspace = call.project.written
    run = run_pages.existing(workspace, id)
    return control.cancel(workspace, run, observer=detached.ignore_events, wait=False, author="web")


@endpoint("POST", "/api/runs/{id}/retry", 202)
def retry_run(call: RequestContext, id: str, body: requests.RetryBody) -> RunView:
    """Start `flowrun retry` in a process of its own."""
    return detached.retry(call.launcher, call.project.written, id, body.get("from"), latest=body.get("latest", False))


@endpoint("POST", "/api/runs/{id}/approve")
def approve_task(call: RequestContext, id: str, body: requests.ApproveBody) -> RunView:
    """Release a task that waits for approval."""
    workspace = call.project.written
    return control.approve(workspace, run_pages.existing(workspace, id), body["task"], author="web")


@endpoint("POST", "/api/pause")
def pause(call: RequestContext, body: requests.PauseBody) -> web_types.PausedView:
    """Start no more runs of a workflow or a job."""
    changed = control.set_paused(call.project.written, body["name"], True, observer=detached.ignore_events)
    return {"paused": True, "changed": changed}


@endpoint("POST", "/api/resume")
def resume(call: RequestContext, body: requests.PauseBody) -> web_types.PausedView:
    """End a pause."""
    changed = control.set_paused(call.project.written, body["name"], False, observer=detached.ignore_events)
    return {"paused": False, "changed": changed}


@endpoint("POST", "/api/backfill")
def backfill(call: RequestContext, body: requests.BackfillBody) -> web_types.BackfillView:
    """Start `flowrun backfill` in a process of its own, or with `dry_run` only list the slots."""
    slots = body["name"], body["from"], body["to"]
    rerun, dry_run = body.get("rerun", False), body.get("dry_run", False)
    return detached.backfill(call.launcher, call.project.written, *slots, rerun=rerun, dry_run=dry_run)
