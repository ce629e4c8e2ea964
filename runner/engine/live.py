"""Unfinished runs and their tasks: the stored records, plus what the engine can work out again from them."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from runner.engine.timers import Timer
from runner.model.definitions import Job, Task, Workflow
from runner.model.records import Run, TaskRun


@dataclass(slots=True, eq=False)
class Limit:
    """A cap on running tasks, with those that wait for room under it."""

    size: int
    label: str
    used: int = 0
    waiting: list[Ticket] = field(default_factory=list)


@dataclass(slots=True, eq=False, kw_only=True)
class LiveRun(Run):
    flow: Workflow
    policy: Job
    names: frozenset[str]
    tasks: dict[str, LiveTask] = field(default_factory=dict)
    unfinished: int = 0
    active: bool = False  # past overlap, so its tasks may start
    timer: Timer | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class LiveTask(TaskRun):
    parent: LiveRun
    definition: Task
    followers: list[LiveTask] = field(default_factory=list)
    needs: int = 0
    needs_succeeded: int = 0
    needs_failed: int = 0
    needs_skipped: int = 0
    limits: tuple[Limit, ...] = ()
    ticket: Ticket | None = None  # its place in a queue; any other ticket of this task is stale
    timer: Timer | None = None


Ticket = tuple[int, int, int, LiveTask]  # run, task number and a serial, in the order of service


def stored_fields(record: Run | TaskRun) -> list[Any]:
    return [getattr(record, each.name) for each in fields(record)]
