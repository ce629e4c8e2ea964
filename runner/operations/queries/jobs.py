"""The list of jobs for the web page, each with its recent runs."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from runner.model.definitions import Job, Workflow
from runner.model.records import Run
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import as_it_stands, last_run
from runner.operations.queries.status import KnownJob, job_row
from runner.operations.views.build import seconds_taken, time_view
from runner.operations.views.web_types import BriefRunView, JobsView, ListedJobView
from runner.store.reader import Reader

RECENT_RUNS = 20


class JobFilter(NamedTuple):
    words: str  # each must occur in the job's name, description or tags
    tag: str
    limit: int
    offset: int


class Page(NamedTuple):
    jobs: list[tuple[Workflow, Job]]
    total: int
    tags: list[str]


def select(workspace: Workspace, selection: JobFilter) -> Page:
    workflows, words = workspace.chosen(), selection.words.casefold().split()
    found = [
        (workflow, job)
        for workflow in workflows
        if not selection.tag or selection.tag in workflow.tags
        for job in workflow.jobs
        if not words or _mentions(workflow, job, words)
    ]
    found.sort(key=lambda pair: pair[1].name.casefold())
    tags = sorted({tag for workflow in workflows for tag in workflow.tags})
    return Page(found[selection.offset : selection.offset + selection.limit], len(found), tags)


def _mentions(workflow: Workflow, job: Job, words: Iterable[str]) -> bool:
    head = workflow.tasks.get(job.head)
    text = " ".join([job.name, workflow.description, head.description if head else "", *workflow.tags]).casefold()
    return all(word in text for word in words)


@redacted
def jobs(workspace: Workspace, selection: JobFilter) -> JobsView:
    page = select(workspace, selection)
    with workspace.reading() as store:
        views = [listed_job(workspace, store, workflow, job) for workflow, job in page.jobs]
    return {"jobs": views, "total": page.total, "tags": page.tags}


def listed_job(workspace: Workspace, store: Reader | None, workflow: Workflow, job: Job) -> ListedJobView:
    state, last = (store.job_state(job.name), last_run(store, job)) if store else (None, None)
    runs = store.runs_of_job(job.name, RECENT_RUNS) if store else []
    recent = [brief_run(as_it_stands(workspace, run, store)) for run in reversed(runs)]
    return {**job_row(workspace, store, KnownJob(workflow, job, state, last), time.time()), "recent": recent}


def brief_run(run: Run) -> BriefRunView:
    return {
        "id": str(run.id),
        "job": run.job,
        "state": run.state,
        "reason": str(run.reason),
        "slot": time_view(run.slot, run.timezone),
        "slots": run.slots,
        "created": time_view(run.created, run.timezone) or "",
        "started": time_view(run.started, run.timezone),
        "seconds": seconds_taken(run),
    }
