"""The life of each task: its start, its output, its time limit, its exit, and the end of what it leaves behind."""

import os
import select
import time

from . import processes
from .journal import BEGAN, SPAWNED, Journal
from .logs import Log
from .owner import Owner
from .protocol import CHUNK, ENDED, Message
from .signals import signal
from .spawning import MARK, LaunchError, Spawner, mark

NEVER = float("inf")

_KILL_AFTER = 5.0
_GIVE_UP_AFTER = 2.0  # on what KILL does not end: another user's process, or one stuck in the kernel
_LINGER = 0.2  # for `tee` to write its last lines, and for `setsid daemon &` to get as far as leaving
_SWEEP_EVERY = 0.02 if processes.HAS_PROC else 0.1
_LARGEST_PIPE = 1024 * 1024


class Task:
    __slots__ = ("at", "attempt", "code", "kill_at", "log", "pid", "pipe", "stopped", "term_at", "unseen")

    def __init__(self, attempt: str, pid: int, pipe: int, log: Log) -> None:
        self.attempt = attempt
        self.pid = pid  # of its main process, and so the id of its session
        self.pipe: int | None = pipe
        self.log = log
        self.unseen = 0  # bytes of output that a following owner was too slow for
        self.code: int | None = None
        self.at = 0.0
        self.stopped: str | None = None
        self.term_at = NEVER
        self.kill_at = NEVER


class Tasks:
    def __init__(self, name: str, spawner: Spawner, journal: Journal, owner: Owner, poller: select.poll) -> None:
        self.due = NEVER  # when `keep_time` next has work, on the monotonic clock
        self.queued: dict[str, Message] = {}  # orders to start, which wait only if descriptors are short
        self._name = name
        self._spawner = spawner
        self._journal = journal
        self._owner = owner
        self._poller = poller
        self._unfinished: dict[str, Task] = {}
        self._by_pid: dict[int, Task] = {}
        self._by_pipe: dict[int, Task] = {}
        self._deadlines: dict[Task, float] = {}
        self._closing: set[Task] = set()  # stopped or exited, with a session that is not known to be empty

    def __bool__(self) -> bool:
        return bool(self._unfinished or self._closing)

    def start_queued(self) -> None:
        while self.queued and len(self._by_pipe) < self._spawner.most_pipes:
            self._start(*self.queued.pop(next(iter(self.queued))))

    def stop(self, attempt: str, why: str) -> None:
        if self.queued.pop(attempt, None) and attempt not in self._journal.latest:
            self._report_end(attempt, time.time(), None, why, None)
        task = self._unfinished.get(attempt)
        if task is not None and task.code is None and task.stopped is None:
            task.stopped = why
            task.term_at = self.due = 0.0
            self._closing.add(task)

    def stop_all(self, why: str) -> None:
        for attempt in self._unfinished:
            self.stop(attempt, why)

    def read(self, pipe: int) -> None:
        task = self._by_pipe.get(pipe)
        if task is not None:
            self._pump(task, CHUNK)

    def reap(self) -> None:
        while self._by_pid:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            task = self._by_pid.pop(pid)
            task.code, task.at = os.waitstatus_to_exitcode(status), time.time()
            self._deadlines.pop(task, None)
            if task.kill_at != NEVER:
                self.due = 0.0
                continue
            task.stopped = None  # It ended by itself, before any signal.
            now = time.monotonic()
            task.term_at = now + _LINGER
            self._closing.add(task)
            self._pump(task, _LARGEST_PIPE)
            if task.pipe is None and not processes.signal_group(pid, 0):
                # The usual case. Anything left has its own group and output, and one sweep will serve many tasks.
                self._finish(task)
                self.due = min(self.due, task.term_at)
            else:
                self.due = min(self.due, now + _SWEEP_EVERY)

    def keep_time(self) -> None:
        now = time.monotonic()
        for task in [task for task, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[task]
            self.stop(task.attempt, "timeout")
        self.reap()
        if self._closing:
            self._sweep(now)
        self.due = min(self._deadlines.values(), default=NEVER)
        if self._closing:
            self.due = min(self.due, time.monotonic() + _SWEEP_EVERY)

    def _start(
        self, attempt: str, argv: list[str], cwd: str, env: dict[str, str | None], log: str, timeout: float | None
    ) -> None:
        if record := self._journal.latest.get(attempt):
            if record[0] == ENDED:
                self._owner.reports.append(record)
            return
        env[MARK] = mark(self._name, attempt)
        self._journal.add((BEGAN, attempt))
        try:
            pid, pipe = self._spawner.spawn(argv, cwd, env)
        except LaunchError as error:
            self._report_end(attempt, time.time(), None, None, str(error))
            return
        self._journal.add((SPAWNED, attempt, pid, processes.moment()))
        task = self._unfinished[attempt] = self._by_pid[pid] = self._by_pipe[pipe] = Task(attempt, pid, pipe, Log(log))
        self._poller.register(pipe, select.POLLIN)
        if timeout is not None:
            self._deadlines[task] = deadline = time.monotonic() + timeout
            self.due = min(self.due, deadline)

    def _sweep(self, now: float) -> None:
        """Move each closing session on, from TERM to KILL to empty, with one look at the machine's processes."""
        try:
            sessions = processes.living({task.pid for task in self._closing})
        except OSError:  # The machine is short of something; there will be another sweep.
            return
        for task in list(self._closing):
            exited = task.code is not None
            members = sessions.get(task.pid, [])
            if not exited:
                members.append(task.pid)  # The listing can hide a set-user-id program.
            elif task.pid in members:
                members = []  # The pid has been given out again, which happens only once its session is empty.
            if exited and (not members or now >= task.kill_at + _GIVE_UP_AFTER):
                self._closing.remove(task)
                self._finish(task)
            elif now >= task.term_at:
                task.term_at, task.kill_at = NEVER, now + _KILL_AFTER
                processes.signal_groups(members, signal.SIGTERM, signal.SIGCONT)
                # A stopped task ends only with the last of its processes, so that a retry never runs beside them.
                if task.stopped is None:
                    self._finish(task)
            elif now >= task.kill_at:
                processes.signal_groups(members, signal.SIGKILL)

    def _pump(self, task: Task, most: int) -> None:
        """Pass on the output that is ready. It is bounded, since a writer can be faster than we are."""
        while task.pipe is not None and most > 0:
            try:
                data = os.read(task.pipe, CHUNK)
            except BlockingIOError:
                return
            if data:
                most -= len(data)
                task.log.write(data)
                task.unseen = self._owner.show(task.attempt, data, task.unseen)
            else:
                self._close_pipe(task)

    def _close_pipe(self, task: Task) -> None:
        if task.pipe is not None:
            del self._by_pipe[task.pipe]
            self._poller.unregister(task.pipe)
            os.close(task.pipe)
            task.pipe = None

    def _finish(self, task: Task) -> None:
        if self._unfinished.get(task.attempt) is not task:
            return
        del self._unfinished[task.attempt]
        if task.pipe is not None:
            self._pump(task, _LARGEST_PIPE)
            self._close_pipe(task)
        task.log.finish()
        if task.unseen:
            self._owner.show_gap(task.attempt, task.unseen)
        self._report_end(task.attempt, task.at, task.code, task.stopped, None)

    def _report_end(self, attempt: str, at: float, code: int | None, stopped: str | None, error: str | None) -> None:
        report = (ENDED, attempt, at, code, stopped, error)
        self._journal.add(report)
        self._owner.reports.append(report)
