"""Run again what did not succeed in a finished run, and then in the runs that it blocked."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from runner.engine import Event, Reopening
from runner.model.codec import encode
from runner.model.definitions import Workflow
from runner.model.errors import Argument, Command, FlowrunError, NotFoundError, Text
from runner.model.params import resolve_params
from runner.model.records import Order, Run, TaskRun
from runner.model.text import nearest
from runner.operations.commands.retry_scratch import ScratchRemovedError, require_scratch
from runner.operations.commands.run import live_view
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import find_run_to_retry
from runner.operations.runtime.events import Observer
from runner.operations.runtime.foreground import foreground, warner
from runner.operations.views import RunView
from runner.secrets.redactor import has_placeholder
from runner.store import orders
from runner.store.reader import Reader


class RetryResult(NamedTuple):
    run: RunView
    reopened: list[RunView]  # the runs that it had blocked
    interrupted: bool


@redacted
def retry(
    workspace: Workspace,
    target: str,
    *,
    start: str | None,
    latest: bool,
    jobs: int | None,
    observer: Observer,
    with_tasks: bool,
    order: Order | None = None,
) -> RetryResult:
    with workspace.reading() as reader:
        found = find_run_to_retry(workspace, reader, target)
        if reader and not latest and has_placeholder(encode(reader.definition(found.definition))):
            text = f"a secret that run {found.id} began with is no longer in its file, so tasks that need it will fail"
            remedy = Command("retry", found.id, [Argument("latest", True)])
            warner(observer)(Text(f"{text}; ", remedy, " uses today's file"))
    today = workspace.workflow(found.workflow) if latest else None
    with foreground(workspace, jobs, observer) as owner:
        store = owner.loop.store
        owner.loop.turn(0)
        while found.id in owner.loop.engine.runs:  # It was abandoned, and is ended first.
            owner.loop.turn()
        done = owner.begin(orders.taking(store.database, order, partial(reopening, store, found.id, start, today)))
        owner.wait()
        unblocked = deque(done)
        while unblocked and not owner.interrupted:
            runs = owner.begin(partial(_blocked_by, store, owner.latest(unblocked.popleft()), warner(observer)))
            owner.wait()
            done += runs
            unblocked += runs
        own, *others = [live_view(store, owner.latest(run), with_tasks=with_tasks) for run in done]
    return RetryResult(own, others, owner.interrupted)


def carry_out_retry(workspace: Workspace, order: Order, observer: Observer) -> None:
    retry(workspace, str(order.run), **order.arguments, jobs=None, observer=observer, with_tasks=False, order=order)


def reopening(store: Reader, run_id: int, start: str | None, today: Workflow | None) -> Sequence[Reopening]:
    run = store.run(run_id)
    if run is None or run.ended is None:
        raise FlowrunError(
            f"run {run_id} has not ended", Text("wait for it, or end it with ", Command("cancel", run_id))
        )
    if run.slots > 1:
        raise FlowrunError(
            f"run {run.id} stands for {run.slots:,} {run.state} slots", Text(Command("backfill"), " runs them")
        )
    tasks, workflow = store.tasks(run.id), store.definition(run.definition)
    if run.state == "success" and start is None and all(task.state in ("success", "skipped") for task in tasks):
        raise FlowrunError(
            f"run {run.id} succeeded, so there is nothing to retry",
            Text(Argument("from_task", "TASK"), " runs a part again"),
        )
    if tasks and all(job.name != run.job for job in workflow.jobs):  # It has been renamed.
        run.only = [task.name for task in tasks if task.item is None]
    if today:
        _move_to(run, workflow, today)
    names = run.task_names(today or workflow)
    if start is not None and start not in names:
        raise NotFoundError(f"run {run.id} has no task '{start}'", nearest(start, names, "task"))
    event = Reopening(run, today or workflow, tasks, start, () if today else _children(store, tasks))
    require_scratch(store, event)
    return [event]


def _children(store: Reader, tasks: Sequence[TaskRun]) -> list[Reopening]:
    found = []
    for task in tasks:
        if task.child and task.state != "success" and (child := store.run(task.child)) and child.ended is not None:
            own = store.tasks(child.id)
            found.append(Reopening(child, store.definition(child.definition), own, None, _children(store, own)))
    return found


def _move_to(run: Run, old: Workflow, new: Workflow) -> None:
    names = set(run.task_names(old))
    if run.only is not None or all(job.name != run.job for job in new.jobs):
        was_whole = len(names) == len(old.tasks)
        run.only = [name for name in new.tasks if was_whole or name in names]
    if run.only == []:
        raise FlowrunError(f"none of the tasks of run {run.id} is in today's file")
    # A default that was a secret, and has been changed since, gives way to today's.
    kept = {name: value for name, value in (run.params or {}).items() if not has_placeholder(json.dumps(value))}
    run.params = resolve_params(new, {name: value for name, value in kept.items() if name in new.params})


def _blocked_by(store: Reader, blocker: Run, warn: Callable[[str], None]) -> Sequence[Event]:
    if blocker.state == "cancelled":
        return []
    latest = {(run.job, run.slot): run for run in store.blocked_by(blocker.id)}
    events: list[Event] = []
    for run in latest.values():
        if not store.succeeded_after(run.job, run.nominal_slot) and _is_unblocked(store, run, blocker):
            try:
                events += reopening(store, run.id, None, None)
            except ScratchRemovedError as error:
                warn(Text(f"run {run.id} of '{run.job}' stays blocked: {error.message}; ", error.hint))
    return events


def _is_unblocked(store: Reader, run: Run, blocker: Run) -> bool:
    """Whether something that it was waiting for in the other run has succeeded now."""
    needed = [key.partition("/")[2] for key, source in (run.sources or {}).items() if source == blocker.id]
    tasks = (store.task(blocker.id, name) for name in needed)
    return blocker.state == "success" or any(task and task.state == "success" for task in tasks)
