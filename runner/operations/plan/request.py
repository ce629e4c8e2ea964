"""What is to be planned: which workflows, and over which time."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runner.model.definitions import Workflow
from runner.model.errors import FlowrunError
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import SUFFIXES, Workspace
from runner.timing import iso

DAY = 86400.0
LAST_MOMENT = 253370764800.0


class PlanRequest(NamedTuple):
    """As it was typed, but for the duration."""

    start: str | None = None
    end: str | None = None
    duration: float | None = None
    takes: Sequence[str] = ()  # WORKFLOW/TASK=DURATION
    fail: Sequence[str] = ()  # WORKFLOW/TASK
    assume: Sequence[str] = ()  # CHECK=false


class Span(NamedTuple):
    first: float
    last: float
    zone: str
    looks_ahead: bool  # for the first run of each job that has none in it


def workspace_for(target: str | None, folder: str | None, state: str | None) -> Workspace:
    """Narrowed to a file, a folder or the workflow of that name."""
    if target is None:
        return Workspace(folder, state)
    is_path = os.sep in target.rstrip(os.sep) or target.endswith(SUFFIXES)
    if is_path or (os.path.exists(target) and folder in (None, target)):
        if folder not in (None, target):
            raise FlowrunError("give the project either as an argument or with -d, not both")
        workspace = Workspace(target, state)
        # A folder of scripts often has the name of the workflow that runs them.
        if is_path or workspace.chosen() or workspace.problems() or os.path.samefile(target, Workspace(folder).root):
            return workspace
    project = Workspace(folder, state)
    if not project.is_project():
        raise FlowrunError(f"no file, folder or workflow '{target}'", "give the project with -d")
    workspace = Workspace(project.workflow(target).file, state)
    workspace.root = project.root
    return workspace


def read_span(request: PlanRequest, workflows: Iterable[Workflow], project_zone: str) -> Span:
    jobs = (job for workflow in workflows for job in workflow.jobs)
    zones = {job.timezone for job in jobs if job.rule or job.trigger}
    zone = zones.pop() if len(zones) == 1 else project_zone
    start, end, duration = request.start, request.end, request.duration
    first = time.time() // 1 if start is None else read_time(start, zone, "from")
    last = read_time(end, zone, "to") if end is not None else first + (DAY if duration is None else duration)
    if last > LAST_MOMENT:
        raise FlowrunError("a plan must end before the year 9999")
    if last <= first:
        raise FlowrunError(f"a plan must end after it begins, but this is from {iso(first, zone)} to {iso(last, zone)}")
    return Span(first, last, zone, looks_ahead=end is None and duration is None)


def with_linked(chosen: Iterable[Workflow], project: Mapping[str, Workflow]) -> dict[str, Workflow]:
    """The chosen workflows, those that they name, and so on."""
    names = [workflow.name for workflow in chosen]
    found = set(names)
    for name in names:
        linked = [link for link in project[name].links if link in project and link not in found]
        found.update(linked)
        names += linked
    return {name: workflow for name, workflow in project.items() if name in found}
