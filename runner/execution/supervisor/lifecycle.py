"""The life of each task: its start, its output, its time limit, its exit, and the end of what it leaves behind."""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import time

from . import processes
from .journal import BEGAN, SPAWNED, Journal
from .masking import Masker, find_secret
from .protocol import CHUNK, ENDED, MARK, TAIL, Message, OwnerConnection, host_mark, mark, notice
from .python_hosts import Host, Hosts, explain_failed_start
from .spawn import LaunchError, Spawner
from .task import NEVER, Conversation, SupervisedTask

_KILL_AFTER = 5.0
_GIVE_UP_AFTER = 2.0  # on what KILL does not end: another user's process, or one stuck in the kernel
_LINGER = 0.2  # for `tee` to write its last lines, and for `setsid daemon &` to get as far as leaving
_BUSY_LINGER = 3.0  # added for those that are still at work then, as on a loaded machine
_NEW_SESSION_AGE = 1.0  # too short for pids to wrap around
_SWEEP_INTERVAL = 0.02 if processes.HAS_PROC else 0.1
_STARTS_PER_TURN = 4
_MAX_PIPE = 1024 * 1024
_MAX_DESCRIPTORS_PER_CALL = 6  # its own, both ends, and those of a new host


class Tasks:
    def __init__(
        self, name: str, spawner: Spawner, journal: Journal, owner: OwnerConnection, poller: select.poll
    ) -> None:
        self.due = NEVER  # when `handle_timers` next has work, on the monotonic clock
        self.queued: dict[str, Message] = {}  # orders to start, which wait their turn, or for descriptors
        self._name = name
        self._spawner = spawner
        self._journal = journal
        self._owner = owner
        self._poller = poller
        self._hosts = Hosts(host_mark(name), spawner, poller)
        self._new_sessions = processes.NewSessions()
        self._unfinished: dict[str, SupervisedTask] = {}
        self._by_pid: dict[int, SupervisedTask] = {}
        self._by_pipe: dict[int, SupervisedTask] = {}
        self._deadlines: dict[SupervisedTask, float] = {}
        self._closing: set[SupervisedTask] = set()  # stopped or exited, with a session that is not known to be empty

    def __bool__(self) -> bool:
        return bool(self._unfinished or self._closing)

    def start_queued(self) -> bool:
        """Start a few, and say whether more could be. Exits that are reported in between let the owner work ahead."""
        # A short queue is started whole, because each report costs the owner a commit.
        for _ in range(_STARTS_PER_TURN * (1 if len(self.queued) > 2 * _STARTS_PER_TURN else 2)):
            if not (self.queued and self._has_capacity()):
                return False
            self._start(*self.queued.pop(next(iter(self.queued))))
        return bool(self.queued)

    def stop(self, attempt: str, why: str) -> None:
        if self.queued.pop(attempt, None) and attempt not in self._journal.latest:
            self._report_end((ENDED, attempt, time.time(), None, why, None, None, b""))
        task = self._unfinished.get(attempt)
        if task is not None and task.code is None and task.stopped is None and task.error is None:
            task.stopped = why
            if task.pid:
                task.term_at = self.due = 0.0
                self._closing.add(task)
            else:
                self._finish(task)  # A fork that finds its line closed exits, having run nothing.

    def stop_all(self, why: str) -> None:
        for attempt in list(self._unfinished):
            self.stop(attempt, why)

    def kill_all(self, why: str) -> None:
        """Without the grace that `stop` gives, and without starting what is queued."""
        for attempt in [*self.queued, *self._unfinished]:
            self.stop(attempt, why)
        now = time.monotonic()
        for task in self._closing:
            if task.kill_at > now:
                task.term_at, task.kill_at, self.due = NEVER, now, 0.0

    def read(self, descriptor: int) -> None:
        if task := self._by_pipe.get(descriptor):
            self._pump(task, descriptor, CHUNK)
            if descriptor == task.line and isinstance(task.result, Conversation):
                self._exchange(task, descriptor, task.result)
        elif host := self._hosts.by_descriptor.get(descriptor):
            self._read_host(host, descriptor)
            if not host.calls and host.retire_at <= time.monotonic():
                self._hosts.retire()

    def reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            code = os.waitstatus_to_exitcode(status)
            if task := self._by_pid.pop(pid, None):
                self._exited(task, code)
            elif host := self._hosts.by_pid.get(pid):
                self._lose_host(host, code)

    def handle_timers(self) -> None:
        now = time.monotonic()
        for task in [task for task, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[task]
            self.stop(task.attempt, "timeout")
        self.reap()
        if self._closing:
            self._sweep(now)
        self.due = min(min(self._deadlines.values(), default=NEVER), self._hosts.retire())
        if self._closing:
            self.due = min(self.due, time.monotonic() + _SWEEP_INTERVAL)

    def _has_capacity(self) -> bool:
        if self._hosts.by_pid:
            used = len(self._hosts.by_descriptor) + 2 * len(self._by_pipe) + _MAX_DESCRIPTORS_PER_CALL
        else:
            used = len(self._by_pipe)
        return used < self._spawner.max_pipes or not self._by_pipe

    def _start(
        self,
        attempt: str,
        argv: list[str],
        cwd: str,
        env: dict[str, str | None],
        log: str | None,
        timeout: float | None,
        call: Message | None,
        capture: bool,
        masks: tuple[bytes, ...],
        refused: dict[bytes, str],
        secret: bool,
    ) -> None:
        if record := self._journal.latest.get(attempt):
            if record[0] == ENDED:
                self._owner.reports.append(record)
            return
        env[MARK] = mark(self._name, attempt)
        self._journal.add((BEGAN, attempt))
        task = self._unfinished[attempt] = SupervisedTask(attempt, log, masks, refused, secret)
        try:
            if call is None:
                task.start_command(self._spawner, argv, cwd, env, capture)
            else:
                task.start_call(self._spawner, self._hosts, call, cwd, env)
                self.due = min(self.due, self._hosts.first_retirement)
        except (LaunchError, OSError) as error:
            task.error = str(error) if isinstance(error, LaunchError) else f"cannot start it: {error.strerror}"
        for pipe in (task.pipe, task.line):
            if pipe is not None:
                self._by_pipe[pipe] = task
                self._poller.register(pipe, select.POLLIN)
                if masks and not secret:
                    task.maskers[pipe] = Masker(masks)
        if task.error:
            self._finish(task)
            return
        if task.pid:
            self._by_pid[task.pid] = task
            self._journal.add((SPAWNED, attempt, task.pid, processes.moment()))
        if timeout is not None:
            self._deadlines[task] = deadline = time.monotonic() + timeout
            self.due = min(self.due, deadline)

    def _exchange(self, task: SupervisedTask, line: int, conversation: Conversation) -> None:
        if not conversation.pid:
            return
        if not task.pid:
            task.pid = conversation.pid
            self._journal.add((SPAWNED, task.attempt, task.pid, processes.moment()))
        self._poller.modify(line, select.POLLIN | (select.POLLOUT if conversation.send(line) else 0))

    def _read_host(self, host: Host, descriptor: int) -> None:
        for attempt, code, error in host.listen(descriptor):
            if task := self._unfinished.get(attempt):
                if task.pid:
                    self._exited(task, code)
                else:
                    task.code, task.error = code, error or "its process ended before it could make the call"
                    self._finish(task)

    def _lose_host(self, host: Host, code: int) -> None:
        """Nobody can learn how its calls end, so they are killed, as those of a dead supervisor are."""
        self._read_host(host, host.output)
        self._read_host(host, host.link.fileno())
        self._hosts.dismiss(host)
        for task in filter(None, map(self._unfinished.get, host.calls.values())):
            task.error = "lost: its Python host process died, so its outcome is unknown"
            if task.pid:
                task.term_at, task.kill_at, self.due = NEVER, time.monotonic(), 0.0
                self._closing.add(task)
                continue
            if code >= 0:
                task.error = explain_failed_start(host.python, code, host.printed)
                self._record(task, Masker(task.masks).feed(host.printed, last=True))
            self._finish(task)

    def _exited(self, task: SupervisedTask, code: int) -> None:
        task.code, task.at = code, time.time()
        self._deadlines.pop(task, None)
        if task.kill_at != NEVER:
            self.due = 0.0
            return
        task.stopped = None  # It ended by itself, before any signal.
        now = time.monotonic()
        task.term_at = now + _LINGER
        self._closing.add(task)
        self._drain(task)
        if task.pipe is not None or task.line is not None or processes.signal_group(task.pid, 0):
            self.due = min(self.due, now + _SWEEP_INTERVAL)
        elif self._seems_to_have_left_nothing(task, now):
            # The usual case. One later sweep makes sure, for many tasks at once.
            self._finish(task)
            self.due = min(self.due, task.term_at)
        else:
            self.due = 0.0

    def _seems_to_have_left_nothing(self, task: SupervisedTask, now: float) -> bool:
        """Whether other process groups of its session seem empty. After a failure a retry is likely, so sweep."""
        if task.code != 0:
            return False
        if not processes.HAS_PROC:
            return True  # Running `ps` would slow every task.
        return now - task.started < _NEW_SESSION_AGE and self._new_sessions.is_empty(task.pid)

    def _sweep(self, now: float) -> None:
        """Move each closing session on, from TERM to KILL to empty, with one look at the machine's processes.

        A task ends only with the last process of its session, so that no retry or later run starts beside them.
        """
        leaders = {task.pid for task in self._closing}
        try:
            sessions = processes.living(leaders)
            # One listing misses a process whose parent forks and exits during it.
            if doubtful := {pid for pid in leaders - sessions.keys() if processes.signal_group(pid, 0)}:
                sessions |= processes.living(doubtful)
        except OSError:  # The machine is short of something; there will be another sweep.
            return
        for task in list(self._closing):
            exited = task.code is not None
            members = sessions.get(task.pid, [])
            if task.error:
                exited = True  # No exit will be reported, so only an empty session shows its end.
            elif not exited:
                members.append(task.pid)  # The listing can hide a set-user-id program.
            elif task.pid in members:
                members = []  # The pid has been given out again, which happens only once its session is empty.
            if exited and (not members or now >= task.kill_at + _GIVE_UP_AFTER):
                if members:
                    self._note(task, f"could not stop what the task left running: pid {', '.join(map(str, members))}")
                self._closing.remove(task)
                self._finish(task)
            elif now >= task.term_at:
                if task.stopped is None and now < task.term_at + _BUSY_LINGER and any(map(processes.is_busy, members)):
                    continue
                task.term_at, task.kill_at = NEVER, now + _KILL_AFTER
                processes.signal_members(task.pid, members, signal.SIGTERM, signal.SIGCONT)
            elif now >= task.kill_at:
                processes.signal_members(task.pid, members, signal.SIGKILL)

    def _drain(self, task: SupervisedTask) -> None:
        for pipe in (task.pipe, task.line):
            if pipe is not None:
                self._pump(task, pipe, _MAX_PIPE)

    def _pump(self, task: SupervisedTask, pipe: int, most: int) -> None:
        """Pass on the output that is ready. It is bounded, since a writer can be faster than we are."""
        while most > 0:
            try:
                data = os.read(pipe, CHUNK)
            except BlockingIOError:
                return
            except ConnectionError:
                data = b""
            if not data:
                self._close_pipe(task, pipe)
                return
            most -= len(data)
            if pipe == task.line and task.result is not None:
                task.result.add(data)
                if task.secret or isinstance(task.result, Conversation):
                    continue
            self._record(task, task.maskers[pipe].feed(data) if task.maskers else data)

    def _record(self, task: SupervisedTask, data: bytes) -> None:
        if task.held:
            task.held.add(data)
            return
        if task.log is None or task.python:
            task.tail = (task.tail + data)[-TAIL:]
        if task.log is not None and data:
            task.log.write(data)
            task.unseen = self._owner.show(task.attempt, data, task.unseen)

    def _note(self, task: SupervisedTask, text: str) -> None:
        if task.log is not None and self._unfinished.get(task.attempt) is task:
            self._record(task, notice(text))

    def _release_pipes(self, task: SupervisedTask) -> None:
        """A daemon may still hold them, and would die of SIGPIPE at its next write if nothing read them."""
        note = None
        for pipe in (task.pipe, task.line):
            if pipe is None:
                continue
            if task.pid and not (pipe == task.line and isinstance(task.result, Conversation)):
                try:
                    self._spawner.discard(pipe)
                    note = "the task left a daemon running; its further output is discarded unless it is redirected"
                except (LaunchError, OSError) as error:
                    note = f"the task left a daemon running, which may die unless its output is redirected: {error}"
            self._close_pipe(task, pipe)
        if note:
            self._note(task, note)

    def _close_pipe(self, task: SupervisedTask, pipe: int) -> None:
        if task.maskers:
            self._record(task, task.maskers.pop(pipe).feed(b"", last=True))
        del self._by_pipe[pipe]
        self._poller.unregister(pipe)
        os.close(pipe)
        if pipe == task.pipe:
            task.pipe = None
        else:
            task.line = None

    def _finish(self, task: SupervisedTask) -> None:
        if self._unfinished.get(task.attempt) is not task:
            return
        self._deadlines.pop(task, None)
        if task.pid:
            self._drain(task)
        self._release_pipes(task)
        if task.held:
            self._record(task, task.release_held())
        self._spawner.scripts.remove(task.attempt)
        del self._unfinished[task.attempt]
        if task.log is not None:
            task.log.finish()
        if task.unseen:
            self._owner.show_gap(task.attempt, task.unseen)
        code, stopped, error, output, tail, retry_after = task.conclude()
        if output and (task.secret or (task.masks and find_secret(output, task.masks))):
            self._journal.secret.add(task.attempt)
        self._report_end((ENDED, task.attempt, task.at or time.time(), code, stopped, error, output, tail, retry_after))

    def _report_end(self, report: Message) -> None:
        self._journal.add(report)
        self._owner.reports.append(report)
