"""Run again what did not succeed in a finished run, and then in the runs that it blocked."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple

from runner.actions import action_of
from runner.conditions import as_text
from runner.engine import Event, Reopening
from runner.model.codec import encode
from runner.model.definitions import Workflow
from runner.model.errors import Argument, Command, FlowrunError, NotFoundError, Text
from runner.model.params import resolve_params
from runner.model.records import Order, Run, TaskRun
from runner.model.retry import reset, tasks_to_rerun
from runner.model.text import listed, nearest
from runner.operations.commands.run import live_view
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import find_run_to_retry
from runner.operations.runtime.events import Observer
from runner.operations.runtime.foreground import foreground, warner
from runner.operations.views import RunView
from runner.operations.views.build import task_name
from runner.secrets.redactor import has_placeholder
from runner.store import orders
from runner.store.reader import Reader
from runner.store.retention.files import were_removed
from runner.timing import iso

MAX_STARTS_TRIED = 20


class ScratchRemovedError(FlowrunError):
    pass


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
    _require_scratch(store, event)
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
    # A default that was a secret, and has been changed since, is replaced by today's.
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


def _require_scratch(store: Reader, event: Reopening) -> None:
    """Refuse a retry that would lack files which earlier tasks left in a scratch folder, its own or a child run's."""
    if (loss := next(_losses(store, event), None)) is None:
        return
    run, writers = loss
    whose = f"run {run.id}" + ("" if run is event.run else f", which run {event.run.id} called,")
    when = "when the run succeeded" if run.state == "success" else "to stay within `retention.size`"
    raise ScratchRemovedError(
        f"the scratch folder of {whose} was removed {when}, with any files that {listed(writers)} left in it",
        _scratch_hint(store, event),
    )


def _losses(store: Reader, event: Reopening) -> Iterator[tuple[Run, list[str]]]:
    """Each run whose folder is gone, with the tasks that may have written there and would not run again."""
    run, workflow = event.run, event.workflow
    tasks = _after_reset(event)
    if were_removed(store, run, "scratch") == "all":
        kept = dict.fromkeys(task_name(task) for task in tasks if task.state == "success" and task.attempts)
        if writers := [name for name in kept if action_of(workflow.tasks[name]).may_write_files]:
            yield run, writers
    resumed = {task.child for task in tasks}
    for child in event.children:
        if child.run.id in resumed and child.run.state != "success":
            yield from _losses(store, child)


def _after_reset(event: Reopening) -> list[TaskRun]:
    names = event.run.task_names(event.workflow)
    wanted = set(names)
    tasks = [copy(task) for task in event.tasks if task_name(task) in wanted]
    reset(event.workflow, tasks, tasks_to_rerun(event.workflow, names, tasks, event.start), event.start)
    return tasks


def _scratch_hint(store: Reader, event: Reopening) -> str:
    run = event.run
    for name in run.task_names(event.workflow)[:MAX_STARTS_TRIED][::-1]:  # The latest repeats the least.
        if not any(_losses(store, event._replace(start=name))):
            return Text(f"retry run {run.id} with ", Argument("from_task", name), ", which makes the files again")
    declared = event.workflow.params
    params: dict[str, str | None] = {
        name: as_text(value)
        for name, value in (run.params or {}).items()
        if name in declared and value != declared[name].default
    }
    tasks = list(run.only or ()) if run.is_partial(event.workflow.job(run.job)) else []
    slot = None if run.slot is None else iso(run.slot, run.timezone)
    arguments = Argument("slot", slot), Argument("params", params), Argument("tasks", tasks)
    return Text("start a new run with ", Command("run", run.job, [each for each in arguments if each.value]))
