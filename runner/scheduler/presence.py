"""Who is at work on a state. Each process holds a lock, which cannot outlive it."""

import json
import os
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from runner.execution.locks import is_locked, try_lock
from runner.model.layout import Layout
from runner.model.records import Run

ABANDONED = "the process that ran it went away"


class Owner:
    """A process that has runs of its own."""

    def __init__(self, layout: Layout) -> None:
        lock = None
        while lock is None:  # `forget_owners` can take a lock between its creation and our hold on it.
            self.name = f"{os.getpid()}-{os.urandom(4).hex()}"
            self._path = f"{layout.owners}/{self.name}"
            lock = try_lock(self._path)
        self._lock = lock

    def close(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        os.close(self._lock)


def owner_alive(layout: Layout, name: str | None) -> bool:
    return name is not None and is_locked(f"{layout.owners}/{name}")


def forget_owner(layout: Layout, name: str | None) -> None:
    if name is not None:
        with suppress(FileNotFoundError):
            os.unlink(f"{layout.owners}/{name}")


def forget_owners(layout: Layout, keep: Collection[str | None]) -> None:
    """Delete the files of the dead owners that are not in `keep`."""
    for name in os.listdir(layout.owners):
        if name not in keep and (lock := try_lock(f"{layout.owners}/{name}")) is not None:
            forget_owner(layout, name)
            os.close(lock)


class SchedulerInfo(NamedTuple):
    command: str
    pid: int
    since: float
    heartbeat: float
    alive: bool


class SchedulerLock:
    """Held by the one process that fires slots. The file says who that is, and its time is the heartbeat."""

    def __init__(self, descriptor: int, command: str) -> None:
        self._descriptor, self._next_beat = descriptor, 0.0
        os.pwrite(descriptor, json.dumps([command, os.getpid(), time.time()]).ljust(80).encode(), 0)

    @classmethod
    def take(cls, layout: Layout, command: str) -> "SchedulerLock | None":
        descriptor = try_lock(layout.scheduler_lock)
        return None if descriptor is None else cls(descriptor, command)

    def beat(self) -> None:
        if (now := time.monotonic()) >= self._next_beat:
            self._next_beat = now + 1.0
            os.utime(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


def last_scheduler(layout: Layout) -> SchedulerInfo | None:
    try:
        with open(layout.scheduler_lock, "rb") as file:
            command, pid, since = json.load(file)
            return SchedulerInfo(command, pid, since, os.fstat(file.fileno()).st_mtime, is_locked(file.name))
    except (FileNotFoundError, ValueError):
        return None


def abandoned(layout: Layout, run: Run) -> bool:
    """Whether this is a foreground run whose process was killed. One that ends in order removes its lock file."""
    if run.ended is not None or run.detached:
        return False
    return not owner_alive(layout, run.owner) and os.path.exists(f"{layout.owners}/{run.owner}")
