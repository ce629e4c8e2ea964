"""Run the past slots of a range that have not succeeded, oldest first."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from heapq import merge
from itertools import groupby
from math import inf
from typing import NamedTuple

from runner.engine import RunRequest
from runner.model.definitions import Job, Workflow
from runner.model.errors import Argument, Command, FlowrunError, Text
from runner.model.job_state import MOMENT
from runner.model.records import Order
from runner.model.text import counted
from runner.operations.commands.blocked_runs import tell_of_blocked
from runner.operations.commands.run import live_view
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_end, read_time
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer
from runner.operations.runtime.foreground import foreground
from runner.operations.views import RunView, SlotView
from runner.operations.views.build import run_view
from runner.store import orders
from runner.store.reader import Reader
from runner.store.rename import pending_renames
from runner.store.retention.pruned_slots import PrunedSlots, has_succeeded
from runner.timing import iso

MAX_SLOTS = 1_000_000


class Backfill(NamedTuple):
    workflow: Workflow
    slots: list[tuple[float, Job]]  # to run, oldest first
    skipped: int  # slots that have succeeded, or are being run
    pruned: int  # more that are skipped, since they may have succeeded in runs that were pruned
    rerun: bool
    force: bool  # its runs wait for no `when` and no outside need

    def views(self) -> list[SlotView]:
        return [{"job": job.name, "slot": iso(slot, job.timezone)} for slot, job in self.slots]

    def notices(self) -> list[Notice]:
        if not self.pruned:
            return []
        text = f"{counted(self.pruned, 'slot')} skipped that may have succeeded in pruned runs"
        return [Notice(time.time(), Text(f"{text}; ", Argument("rerun", True), " runs them"), warning=True)]


class BackfillResult(NamedTuple):
    runs: list[RunView]
    interrupted: bool


def plan_backfill(
    workspace: Workspace, target: str, start: str, end: str, *, rerun: bool, force: bool = False
) -> Backfill:
    """A bare date as the end means its whole day. Slots that are not due yet are left to the scheduler."""
    workflow, jobs = workspace.jobs(target)
    scheduled = [job for job in jobs if job.rule]
    if not scheduled:
        raise FlowrunError(
            f"'{target}' has no schedule, and so no slots",
            Text(Command("run", target, [Argument("slot", "TIME")]), " runs it for one time"),
        )
    spans = [(job, read_time(start, job.timezone, "from"), read_end(end, job.timezone, "to")) for job in scheduled]
    if any(last < first for _, first, last in spans):
        raise FlowrunError(Text(Argument("to"), " is before ", Argument("from")))
    spans = [(job, first - MOMENT, min(last, time.time())) for job, first, last in spans]
    if (total := sum(job.schedule.count(after, last) for job, after, last in spans if job.schedule)) > MAX_SLOTS:
        raise FlowrunError(
            f"this range holds {total:,} slots; the limit is {MAX_SLOTS:,}", "split it into smaller ranges"
        )
    slots = merge(*(_slots(*span) for span in spans), key=lambda pair: pair[0])
    with workspace.reading() as store:
        if store is None:
            return Backfill(workflow, list(slots), 0, 0, rerun, force)
        renames, stored = pending_renames(store, [workflow], workspace.catalog), {}
        for job in scheduled:  # each under the name that its runs have
            run = next(renames.look_up(job.name, lambda name: store.run_at(name, inf)), None)
            stored[job.name] = job._replace(name=run.job) if run else job
        undone = [(slot, job) for slot, job in slots if _is_wanted(store, workflow, stored[job.name], slot, rerun)]
        pruned = {job.name: PrunedSlots(store, stored[job.name].name) for job in scheduled}
        wanted = [(slot, job) for slot, job in undone if rerun or not pruned[job.name].may_have_succeeded(slot)]
    return Backfill(workflow, wanted, total - len(undone), len(undone) - len(wanted), rerun, force)


@redacted
def backfill(
    workspace: Workspace,
    plan: Backfill,
    *,
    jobs: int | None,
    observer: Observer,
    with_tasks: bool,
    order: Order | None = None,
) -> BackfillResult:
    views: list[RunView] = []
    observer(plan.notices())
    if not plan.slots:
        return BackfillResult(views, False)
    # Runs are made as they are needed, so that the scheduler's own slots never queue behind many.
    side_by_side = all(job.overlap == "allow" for job in {job.name: job for _, job in plan.slots}.values())
    with foreground(workspace, jobs, observer, plan.workflow) as owner:
        store = owner.loop.store
        ahead = owner.loop.engine.capacity.jobs - 1 if side_by_side else 0
        for _, together in groupby(plan.slots, key=lambda pair: pair[0]):
            if owner.interrupted:
                break
            owner.begin(orders.taking(store.database, order, partial(_requests, store, plan, list(together))))
            order = None
            views += [live_view(store, run, with_tasks=with_tasks) for run in owner.wait(ahead)]
        views += [live_view(store, run, with_tasks=with_tasks) for run in owner.wait()]
        views += map(run_view, owner.unfinished.values())
        good = ((view["job"], view["slot"]) for view in views if view["state"] == "success")
        succeeded = ((job, datetime.fromisoformat(slot).timestamp()) for job, slot in good if slot)
        tell_of_blocked(workspace, store, plan.workflow, succeeded, observer)
    return BackfillResult(sorted(views, key=lambda view: int(view["id"])), owner.interrupted)


def carry_out_backfill(workspace: Workspace, order: Order, observer: Observer) -> None:
    plan = plan_backfill(workspace, **order.arguments)
    backfill(workspace, plan, jobs=None, observer=observer, with_tasks=False, order=order)


def _slots(job: Job, after: float, until: float) -> Iterator[tuple[float, Job]]:
    schedule, slot = job.schedule, None
    while schedule and (slot := schedule.after(after)) is not None and slot <= until:
        yield slot, job
        after = slot


def _is_wanted(store: Reader, workflow: Workflow, job: Job, slot: float, rerun: bool) -> bool:
    runs = store.runs_of_slot(job.name, slot)
    return all(run.ended is not None or run.cause == "backfill" for run in runs) and (
        rerun or not has_succeeded(store, workflow, job, runs)
    )


def _requests(store: Reader, plan: Backfill, slots: Sequence[tuple[float, Job]]) -> list[RunRequest]:
    """Asked again under the lock, since a scheduler or another backfill may have taken a slot meanwhile."""
    return [
        RunRequest(plan.workflow, job, slot=slot, cause="backfill", forced=plan.force)
        for slot, job in slots
        if _is_wanted(store, plan.workflow, job, slot, plan.rerun)
        and (plan.rerun or not PrunedSlots(store, job.name).may_have_succeeded(slot))
        and all(run.ended for run in store.runs_of_slot(job.name, slot))
    ]
