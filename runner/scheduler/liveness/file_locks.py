"""Which processes are alive on a SQLite state. Each process holds a lock, which cannot outlive it."""

import fcntl
import json
import os
import time
from collections.abc import Collection
from contextlib import suppress

from runner.execution.locks import is_locked, try_lock
from runner.model.state_paths import Layout
from runner.scheduler.liveness.base import SchedulerInfo, StandbyInfo, this_host
from runner.store.reader import Reader

_WANTED = ".wanted"  # the suffix of the lock that those who wait for the lead share


class Owner:
    """A process that has runs of its own."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.name, self._path, lock = name, f"{layout.owners}/{name}", None
        while lock is None:  # `forget_departed` can take a lock between its creation and our hold on it.
            lock = try_lock(self._path)
        self._lock = lock

    def close(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        os.close(self._lock)


class SchedulerLock:
    """The file says who holds it, and its time is the heartbeat."""

    def __init__(self, layout: Layout, command: str) -> None:
        self._layout, self._command = layout, command
        self._descriptor: int | None = None
        self._next_beat = 0.0

    def take(self) -> bool:
        self._descriptor = try_lock(self._layout.scheduler_lock)
        if self._descriptor is not None:
            os.pwrite(self._descriptor, json.dumps([self._command, os.getpid(), time.time()]).ljust(80).encode(), 0)
        return self._descriptor is not None

    def beat(self) -> None:
        if self._descriptor is not None and (now := time.monotonic()) >= self._next_beat:
            self._next_beat = now + 1.0
            os.utime(self._descriptor)

    def is_wanted(self, store: Reader) -> bool:
        try:
            with open(self._layout.scheduler_lock + _WANTED, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if another thread has forked meanwhile.
        except (FileNotFoundError, BlockingIOError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def give_up(self, store: Reader) -> None:
        self.close()

    def take_again(self, store: Reader) -> bool:
        return self.take()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class LocalCandidate:
    """A process that wants the lead. It asks by sharing a second lock, which the leader checks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._request: int | None = None

    def take(self, command: str) -> SchedulerLock | None:
        lock = SchedulerLock(self._layout, command)
        return lock if lock.take() else None

    def holder(self) -> str | None:
        last = FileLockLiveness(self._layout, None).last_scheduler()
        return last.command if last else None

    def ask(self) -> None:
        if self._request is None:
            self._request = os.open(self._layout.scheduler_lock + _WANTED, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(BlockingIOError):  # The leader is checking it just now, and will be asked again.
            fcntl.flock(self._request, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def close(self) -> None:
        if self._request is not None:
            os.close(self._request)


class FileLockLiveness:
    def __init__(self, layout: Layout, store: Reader | None) -> None:
        self._layout, self._store = layout, store

    def living(self, owners: Collection[str | None]) -> set[str]:
        return {name for name in owners if name is not None and is_locked(self._file(name))}

    def settle(self, owners: Collection[str | None]) -> set[str]:
        return self.living(owners)

    def was_killed(self, owner: str | None) -> bool:
        return owner is not None and not self.living([owner]) and os.path.exists(self._file(owner))

    def lingers(self, owner: str | None) -> bool:
        return False

    def forget(self, owner: str | None) -> None:
        if owner is not None:
            with suppress(FileNotFoundError):
                os.unlink(self._file(owner))

    def forget_departed(self, older_than: float) -> None:
        with suppress(FileNotFoundError):
            names = set(os.listdir(self._layout.owners))
            dead = names - self.living(names)
            # The file of a run's dead owner is what shows that the run was abandoned.
            for name in dead.difference(run.owner for run in (self._store.unfinished() if self._store else ())):
                with suppress(FileNotFoundError):
                    is_old = not older_than or os.lstat(self._file(name)).st_mtime < time.time() - older_than
                    if is_old and (lock := try_lock(self._file(name))) is not None:
                        self.forget(name)
                        os.close(lock)

    def last_scheduler(self) -> SchedulerInfo | None:
        try:
            with open(self._layout.scheduler_lock, "rb") as file:
                command, pid, since = json.load(file)
                heartbeat = os.fstat(file.fileno()).st_mtime
                return SchedulerInfo(command, this_host(), pid, since, heartbeat, is_locked(file.name))
        except (FileNotFoundError, ValueError):
            return None

    def standbys(self) -> list[StandbyInfo]:
        return []

    def _file(self, owner: str) -> str:
        return f"{self._layout.owners}/{owner}"
