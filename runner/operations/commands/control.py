"""Cancel, approve, pause and resume, with or without a running scheduler."""

import getpass
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from runner.engine import Shutdown
from runner.model.errors import FlowrunError, NotFoundError
from runner.model.job_state import JobState
from runner.model.records import Changes, Order, Run
from runner.model.states import TASK_UNFINISHED
from runner.model.text import ended_so, listed
from runner.operations.project.claim import refuse_if_migrated, refuse_if_not_ours
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.queries.runs import find_run, show, tasks_of
from runner.operations.runtime.events import Observer
from runner.operations.runtime.foreground import foreground, prepare_state
from runner.operations.views import RunView
from runner.scheduler.liveness.lookup import owner_alive, scheduler_alive
from runner.store.connect import open_database
from runner.store.rename import carry_over_renames, pending_renames
from runner.store.writer import Store

CANCEL_TIMEOUT = 15.0
POLL_INTERVAL = 0.05


@contextmanager
def writing(workspace: Workspace) -> Iterator[Store]:
    with closing(Store(open_database(workspace.layout))) as store, store.database.writing():
        refuse_if_migrated(workspace.layout)
        yield store


@redacted
def cancel(workspace: Workspace, target: str, *, observer: Observer, wait: bool = True, author: str = "") -> RunView:
    """Returns when the run has ended, or else after a while. With no owner to tell, this process ends it."""
    run = _unfinished_run(workspace, target, "cancelled")
    give_order(workspace, Order("cancel", run.id, author=author or _user_name(), reason="cancelled manually"))
    deadline = time.monotonic() + CANCEL_TIMEOUT
    with workspace.reading() as store:
        has_owner = owner_alive(workspace.layout, store, run.owner)
    if not has_owner:
        with foreground(workspace, 1, observer) as owner:
            owner.loop.post(Shutdown())  # It may have to adopt the run's parents too, and starts nothing for them.
            owner.loop.turn()
            while run.id in owner.loop.engine.runs and not owner.interrupted and time.monotonic() < deadline:
                owner.loop.turn()
    while wait and time.monotonic() < deadline and not _has_ended(workspace, run):
        time.sleep(POLL_INTERVAL)
    return show(workspace, str(run.id))


@redacted
def approve(workspace: Workspace, target: str, task: str, *, author: str = "") -> RunView:
    """It may be given in advance: the task then does not wait for it."""
    run = _unfinished_run(workspace, target, "approved")
    with workspace.reading() as store:
        assert store
        definitions = store.definition(run.definition).tasks
        records = {each.name: each for each in tasks_of(store, run) if each.item is None}
    held = [name for name in records if definitions[name].approval is not None]
    if task not in held:
        hint = f"those that do: {listed(held)}" if held else ""
        raise NotFoundError(f"run {run.id} has no task '{task}' that needs approval", hint)
    if records[task].state not in TASK_UNFINISHED or run.state == "queued":
        state = "has not begun" if run.state == "queued" else ended_so(records[task].state)
        raise FlowrunError(f"'{task}' {state} in run {run.id}, so there is nothing to approve")
    give_order(workspace, Order("approve", run.id, task, author=author or _user_name()))
    return show(workspace, str(run.id))


@redacted
def set_paused(workspace: Workspace, target: str, paused: bool, *, observer: Observer) -> list[str]:
    """The jobs whose state this changed. Unfinished runs continue, and no slot falls due during a pause."""
    scheduled = with_last_good(workspace)
    workflow, jobs = scheduled.jobs(target)
    prepare_state(workspace, observer)
    with closing(Store(open_database(workspace.layout))) as store:
        if not scheduler_alive(workspace.layout, store):
            carry_over_renames(store, [workflow], scheduled.catalog)
        with store.database.writing():
            now = max(time.time(), store.latest_time())  # so that a pause never starts before a stored time
            changes, (_, next_run, serial) = Changes(at=now), store.counters()
            renames = pending_renames(store, [workflow], scheduled.catalog)
            for job in jobs:
                stored = list(renames.look_up(job.name, store.job_state))
                for state in stored or [JobState(job.name, now, now, [], first_serial=serial)]:
                    if state.paused != paused:
                        state.paused, state.triggered_serial = paused, serial
                        state.see(job.rule, workflow.enabled and not paused, now)
                        changes.jobs[state.name] = state
            store.save(changes, next_run, serial)
    return list(dict.fromkeys(map(renames.present_name, changes.jobs)))


def _unfinished_run(workspace: Workspace, target: str, verb: str) -> Run:
    refuse_if_not_ours(workspace)
    with workspace.reading() as store:
        name = target.removesuffix("/")
        named = [run for run in (store.unfinished() if store else []) if name in (run.workflow, run.job)]
        if len(named) > 1 and not name.isdigit():
            ids = listed([str(run.id) for run in named], 8)
            raise FlowrunError(f"'{target}' has {len(named):,} unfinished runs", f"name one of them: {ids}")
        run = named[0] if named and not name.isdigit() else find_run(workspace, store, target)
    if run.ended is not None:
        raise FlowrunError(f"run {run.id} has ended already ({run.state}), so it cannot be {verb}")
    return run


def give_order(workspace: Workspace, order: Order) -> None:
    """Store an order for the owner of a run, unless the run has ended."""
    with writing(workspace) as store:
        if (run := store.run(order.run)) and run.ended is None:
            _, next_run, serial = store.counters()
            store.save(Changes(orders=[order]), next_run, serial)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # In a container the user may have no name.
        return str(os.getuid())


def _has_ended(workspace: Workspace, run: Run) -> bool:
    with workspace.reading() as store:
        now = store.run(run.id) if store else None
    return now is None or now.ended is not None
