"""Run a workflow now, or leave it to the scheduler."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from runner.engine import LiveRun, RunRequest, detached_run
from runner.execution.launch.environment import environment
from runner.model.definitions import Job, Workflow
from runner.model.errors import Argument, Command, FlowrunError, NotFoundError, Text
from runner.model.job_state import MOMENT
from runner.model.params import resolve_params
from runner.model.records import Changes, Run
from runner.model.templates import refuse_secrets
from runner.model.text import listed, nearest
from runner.operations.commands.control import writing
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import stored_view
from runner.operations.runtime.events import Notice, Observer, ProblemsFound
from runner.operations.runtime.foreground import apply_renames, foreground, prepare_state
from runner.operations.views import RunView
from runner.operations.views.build import run_view
from runner.scheduler.liveness.lookup import scheduler_alive
from runner.store.connect import open_database
from runner.store.reader import Reader
from runner.timing import iso


class RunOptions(NamedTuple):
    params: Mapping[str, Any] = {}  # text is read as the parameter's type
    tasks: Sequence[str] = ()
    slot: str | None = None
    everything: bool = False
    force: bool = False


class RunResult(NamedTuple):
    run: RunView
    interrupted: bool


class RequestKey(NamedTuple):
    """Makes a request safe to send again."""

    key: str
    digest: str  # of what is asked for


class KeyReusedError(FlowrunError):
    """The same key came with another request."""


@redacted
def run(
    workspace: Workspace, target: str, options: RunOptions, *, jobs: int | None, observer: Observer, with_tasks: bool
) -> RunResult:
    request = request_run(workspace, target, options)
    if warnings := [problem for problem in workspace.catalog.problems if problem.file == request.workflow.file]:
        observer([ProblemsFound(warnings)])
    with foreground(workspace, jobs, observer, request.workflow) as owner:
        [own] = owner.begin(lambda: [request])
        owner.wait()
        view = live_view(owner.loop.store, owner.latest(own), with_tasks=with_tasks)
        if request.slot is not None and view["state"] == "success":
            from runner.operations.commands.blocked_runs import tell_of_blocked

            only = own.only if own.is_partial(request.job) else None
            tell_of_blocked(workspace, owner.loop.store, request.workflow, [(own.job, request.slot)], observer, only)
    return RunResult(view, owner.interrupted)


def live_view(store: Reader, run: Run, *, with_tasks: bool) -> RunView:
    if not with_tasks:
        return run_view(run)
    if isinstance(run, LiveRun):
        return run_view(run, run.all_tasks(), store.earlier_attempts(run.id), run.workflow_def)
    return stored_view(store, run)


@redacted
def queue_run(
    workspace: Workspace, target: str, options: RunOptions, *, observer: Observer, key: RequestKey | None = None
) -> RunView:
    """Queue a run with no owner, which the scheduler adopts."""
    if key:  # A repeated request gets its earlier run, even if the file has changed since.
        with workspace.reading() as reader:
            if reader and (earlier := _made_for(reader, key)):
                return earlier
    workspace.require_settings()
    request = request_run(workspace, target, options)
    prepare_state(workspace, observer)
    with closing(Reader(open_database(workspace.layout))) as reader:
        apply_renames(workspace.layout, reader, request.workflow, with_last_good(workspace).catalog, observer)
    with writing(workspace) as store:
        if key and (earlier := _made_for(store, key)):
            return earlier
        counters = store.counters()
        queued = detached_run(request, counters.next_run, time.time(), store.digest(request.workflow))
        store.save(Changes({queued: None}, {queued.id: request.workflow}), queued.id + 1, counters.serial)
        if key:
            store.keep_request_key(queued.id, *key)
        view = stored_view(store, queued)
        is_served = scheduler_alive(workspace.layout, store)
    if not is_served:
        observer([Notice(time.time(), "no scheduler is running, so it waits for `up` or `tick`", warning=True)])
    return view


def _made_for(store: Reader, key: RequestKey) -> RunView | None:
    if (found := store.find_request_key(key.key)) is None:
        return None
    run_id, digest = found
    if digest != key.digest:
        raise KeyReusedError(f"this key has started run {run_id}, for another request", "use a new key for a new run")
    run = store.run(run_id)
    return stored_view(store, run) if run else None


def request_run(workspace: Workspace, target: str, options: RunOptions) -> RunRequest:
    workflow, task = workspace.locate(target)
    for name in options.tasks:
        if name not in workflow.tasks:
            raise NotFoundError(f"'{workflow.name}' has no task '{name}'", nearest(name, list(workflow.tasks), "task"))
    if task is None:
        job, only = _of_whole_file(workflow, options)
    elif (job := workflow.job_of(task.name)).name == target:
        only = None
    else:
        raise FlowrunError(
            f"'{target}' is not a job, but a task of the job '{job.name}'",
            Text(
                "run the job with ",
                Command("run", job.name),
                ", or just the task with ",
                Argument("tasks", [task.name]),
            ),
        )
    if options.tasks:
        only = [name for name in workflow.tasks if name in options.tasks]
    slot = None if options.slot is None else _slot_of(job, options.slot)
    of_rule = job.schedule.member_at(slot).params if job.schedule and slot is not None else {}
    params = resolve_params(workflow, {**of_rule, **options.params})
    if options.params:
        secrets = workspace.secrets.redactor().names
        refuse_secrets(params, "a parameter", secrets, environment(workflow, None) if secrets else {})
    return RunRequest(workflow, job, only, params, slot, forced=options.force)


def _of_whole_file(workflow: Workflow, options: RunOptions) -> tuple[Job, Sequence[str] | None]:
    jobs = {workflow.job_of(name).name for name in options.tasks}
    if len(jobs) == 1:
        return workflow.job(jobs.pop()), None
    if not (options.everything or options.tasks) and workflow.has_unrelated_jobs():
        raise FlowrunError(
            f"'{workflow.name}' holds {len(workflow.jobs)} jobs that have nothing to do with each other",
            Text(
                f"name one ({listed([job.name for job in workflow.jobs])}), or run them all with ",
                Argument("all_jobs", True),
            ),
        )
    return workflow.as_one_job(), workflow.beyond_one_job()


def _slot_of(job: Job, text: str) -> float:
    """A bare date means the job's slot on that day, if it has just one."""
    moment, schedule = read_time(text, job.timezone, "slot"), job.schedule
    slot = schedule.after(moment - MOMENT) if schedule else moment
    if schedule and slot is not None and ":" not in text:
        days = [iso(each, job.timezone)[:10] if each else "" for each in (moment, slot, schedule.after(slot))]
        if days[0] == days[1] != days[2]:
            return slot
    return moment
