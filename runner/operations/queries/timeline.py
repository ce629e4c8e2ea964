"""Past runs and the simulated future of a page of jobs, on one axis."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from math import ceil

from runner.conditions import parse_condition
from runner.model.definitions import Job, Workflow
from runner.model.errors import FlowrunError
from runner.model.job_state import MOMENT
from runner.model.records import Run
from runner.model.text import listed
from runner.operations.plan.plan import plan
from runner.operations.plan.request import DAY, LAST_MOMENT, PlanRequest, with_linked
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_time
from runner.operations.queries.jobs import JobFilter, select
from runner.operations.queries.live_project import NamedWorkspace
from runner.operations.queries.remote_tasks import with_places
from runner.operations.queries.runs import as_it_stands
from runner.operations.views.build import rule_in_words, schedule_of
from runner.operations.views.web_types import LaneView, MarkState, MarkView, TimelineView
from runner.store import reports
from runner.store.reader import Reader
from runner.timing import Schedule, iso

BUCKETS = 120
MAX_SPAN = 3660 * DAY
MAX_SIMULATED = 1000  # task runs; the busiest jobs beyond that show their rule's slots instead


@redacted
def timeline(workspace: NamedWorkspace, first: str | None, last: str | None, selection: JobFilter) -> TimelineView:
    now, zone = time.time(), workspace.catalog.settings.timezone
    start = _moment(first, zone, "from") if first else (_moment(last, zone, "to") - DAY if last else now - DAY / 2)
    end = _moment(last, zone, "to") if last else start + DAY
    if not (0 <= start < end < LAST_MOMENT and 1 <= end - start <= MAX_SPAN):
        raise FlowrunError("`to` must be after `from`, by a second at least and ten years at most")
    page, bucket = select(workspace, selection), (end - start) / BUCKETS
    shown = {job.name for _, job in page.jobs}
    lanes: dict[str, LaneView] = {}
    schedules: dict[str, Schedule] = {}
    with workspace.reading() as store:
        live: defaultdict[str, list[MarkView]] = defaultdict(list)
        for run in store.unfinished() if store else ():
            began = run.reopened or run.started or run.created
            if store and run.job in shown and began <= end and now >= start:
                state, reason = _standing(store, as_it_stands(workspace, run, store))
                live[run.job].append(_mark(began, now, state, 1, run.id, reason))
        for workflow, job in page.jobs:
            known = store.job_state(job.name) if store else None
            schedule, paused = schedule_of(job, known, now), bool(known and known.paused)
            if schedule and workflow.enabled and not paused:
                schedules[job.name] = schedule
            ended = reports.ended_stretches(store, job.name, start, end, bucket) if store else []
            past = [_mark(*stretch) for stretch in ended] + _folded(live[job.name], bucket)
            lanes[job.name] = {
                "job": job.name,
                "workflow": workflow.name,
                "rule": rule_in_words(workflow, job, schedule),
                "timezone": job.timezone,
                "paused": paused,
                "enabled": workflow.enabled,
                "past": sorted(past, key=lambda mark: mark["start"]),
                "future": [],
            }
    notes = _foresee(workspace, lanes, schedules, start, end, bucket) if end > now + 1 else []
    return {
        "start": start,
        "end": end,
        "now": now,
        "bucket": bucket,
        "lanes": list(lanes.values()),
        "total": page.total,
        "tags": page.tags,
        "notes": notes,
    }


def _standing(store: Reader, run: Run) -> tuple[MarkState, str]:
    tasks = with_places(store, store.tasks(run.id)) if run.state == "running" else []
    waiting = next((task for task in tasks if task.state == "waiting"), None)
    if waiting and all(task.state != "running" for task in tasks):
        return "waiting", f"'{waiting.name}': {waiting.reason}"
    return run.state, run.reason


def _moment(text: str, zone: str, name: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else read_time(text, zone, name)


def _mark(start: float, end: float, state: MarkState, count: int, run: int | None, reason: str) -> MarkView:
    return {
        "start": round(start, 3),
        "end": round(max(start, end), 3),
        "state": state,
        "count": count,
        "run": None if run is None else str(run),
        "reason": reason if state != "success" and (count == 1 or state in ("skipped", "missed")) else "",
    }


def _folded(marks: Iterable[MarkView], bucket: float) -> list[MarkView]:
    folded: dict[tuple[float, str], MarkView] = {}
    for mark in marks:
        if (same := folded.setdefault((mark["start"] // bucket, mark["state"]), mark)) is not mark:
            same["end"], same["run"] = max(same["end"], mark["end"]), mark["run"]
            same["count"] += mark["count"]
    return sorted(folded.values(), key=lambda mark: mark["start"])


def _foresee(
    workspace: NamedWorkspace,
    lanes: Mapping[str, LaneView],
    schedules: Mapping[str, Schedule],
    start: float,
    end: float,
    bucket: float,
) -> list[str]:
    """Fill in each lane's future. Returns what there is to say about it."""
    now, project = time.time(), workspace.catalog.workflows
    after = max(start, now)
    shown = [project[name] for name in dict.fromkeys(lane["workflow"] for lane in lanes.values())]
    idle, simulated = _affordable(shown, project, after, end)
    notes = []
    try:
        marks = _simulate(workspace.narrowed(simulated), start if start > now else None, end) if simulated else {}
    except FlowrunError as error:
        marks, simulated = {}, []
        notes.append(f"the future cannot be simulated: {error.message}")
    covered = {workflow.name for workflow in (*idle, *simulated)}
    slots = cache(lambda schedule: list(_slots(schedule, after, end, bucket)))
    for name, lane in lanes.items():
        if lane["workflow"] in covered:
            lane["future"] = _folded(marks.get(name, ()), bucket)
        elif name in schedules:
            lane["future"] = slots(schedules[name])
    if rest := [workflow.name for workflow in shown if workflow.name not in covered]:
        notes.append(f"too many runs to simulate, so only the slots of their rules are shown: {listed(rest)}")
    return notes[:1]


def _affordable(
    shown: Sequence[Workflow], project: Mapping[str, Workflow], after: float, end: float
) -> tuple[list[Workflow], list[Workflow]]:
    """Those in which nothing can start, and the cheapest of the others, as many as the budget allows."""
    count = cache(lambda schedule: schedule.anchored(after).count(after, end))

    def starts(job: Job) -> int:
        if schedule := job.schedule:
            return int(count(schedule)) + any(member.immediately for member in schedule.members)
        return ceil((end - after) / _pace(job.trigger)) if job.trigger else int(job.follows_needs)

    def cost(workflow: Workflow) -> int:
        linked = with_linked([workflow], project).values() if workflow.links else [workflow]
        sizes = [(starts(job), len(job.tasks)) for each in linked for job in each.jobs]
        if workflow.links or any(job.follows_needs for job in workflow.jobs):  # It may keep pace with any of them.
            return max(runs for runs, _ in sizes) * sum(tasks for _, tasks in sizes)
        return sum(runs * tasks for runs, tasks in sizes)

    idle, simulated, left = [], [], MAX_SIMULATED
    for price, workflow in sorted(((cost(each), each) for each in shown), key=lambda pair: pair[0]):
        if not price:
            idle.append(workflow)
        elif (left := left - price) >= 0:
            simulated.append(workflow)
    return idle, simulated


def _pace(condition: str) -> float:
    """An estimate of the shortest time between the runs that a condition starts."""
    return max(min([DAY, *(check.period for check in parse_condition(condition).checks)]), MOMENT)


def _simulate(workspace: NamedWorkspace, start: float | None, end: float) -> dict[str, list[MarkView]]:
    request = PlanRequest(None if start is None else iso(start // 1, "UTC"), iso(end // 1, "UTC"))
    marks = defaultdict(list)
    for run in plan(workspace, request, with_tasks=False)["runs"]:
        began = datetime.fromisoformat(run["started"] or run["slot"] or run["created"]).timestamp()
        mark = _mark(began, began + (run["seconds"] or 0), run["state"], run["slots"], None, run["reason"])
        marks[run["job"]].append(mark)
    return marks


def _slots(schedule: Schedule, after: float, end: float, bucket: float) -> Iterator[MarkView]:
    while (slot := schedule.after(after)) is not None and slot <= end:
        after = max(min((slot // bucket + 1) * bucket, end), slot)
        more = schedule.count(slot, after)
        last = schedule.before(after + MOMENT) if more else slot
        yield _mark(slot, last or slot, "success", 1 + more, None, "")
