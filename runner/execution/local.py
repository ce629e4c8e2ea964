"""Run attempts on this machine: the owner's side of its supervisor, and of those whose tasks it adopts."""

import os
import select
import time
from collections.abc import Sequence
from contextlib import suppress

from runner.execution.supervisor import protocol
from runner.execution.supervisor.journal import erase_outputs
from runner.execution.supervisor.protocol import Channel, Message
from runner.execution.supervisor_client import (
    SupervisorFiles,
    reap_supervisor,
    recover_results,
    start_supervisor,
    supervisor_alive,
)
from runner.model.launch import Ended, Launch, NeverBegan, Printed

Event = Ended | NeverBegan | Printed

_RECONNECT_INTERVAL = 0.05
_MAX_WAIT = 3600.0
_MAX_FAILED_STARTS = 3
_CLOSE_TIMEOUT = 2.0


class _Link:
    """Our connection to one supervisor, and the attempts that it runs for us."""

    def __init__(self, files: SupervisorFiles, lock: int | None = None, pid: int | None = None) -> None:
        self.files = files
        self.lock = lock  # held only for a supervisor that we started
        self.pid = pid  # known only for such a one
        self.channel: Channel | None = None
        self.orders: list[Message] = []  # not released yet
        self.running: dict[str, str | None] = {}  # attempts whose result we await, each with any reason to stop it
        self.uncommitted: set[str] = set()  # attempts whose result we have reported
        self.ready = False

    @property
    def needed(self) -> bool:
        return bool(self.running or self.uncommitted)


class LocalExecutor:
    """For one thread, except `wake`. Orders are buffered until `release`.

    `name` is the supervisor that new attempts go to. It changes only in `poll`, when a dead one is replaced.
    """

    def __init__(self, folder: str, *, outlive_owner: bool, follow: bool) -> None:
        self._folder = os.path.abspath(folder)
        self._outlive_owner = outlive_owner
        self.follows = follow
        self._greeting: list[Message] = [(protocol.FOLLOW,)] if follow else []
        self._poller = select.poll()
        self._links: dict[str, _Link] = {}
        self._failed_starts = 0
        self._deadline: list[Message] = []
        self._closed = False
        self._start_supervisor()
        self._woken, self._waker = protocol.wake_pipe(self._poller)

    def start(self, launch: Launch) -> None:
        attempt, argv, cwd, env, log, timeout, call, capture, masks, refused, secret = launch
        link = self._own
        if attempt not in link.running:
            link.running[attempt] = None
            context = _absolute(cwd), dict(env), log and _absolute(log)
            result = capture, tuple(masks), dict(refused), secret
            link.orders.append((protocol.START, attempt, list(argv), *context, timeout, call and tuple(call), *result))

    def stop(self, attempt: str, why: str) -> None:
        for link in self._links.values():
            if attempt in link.running:
                link.running[attempt] = link.running[attempt] or why
                link.orders.append((protocol.STOP, attempt, why))

    def kill_all_at(self, moment: float) -> None:
        """Unless this is called again by then, on the monotonic clock. It holds even if this process freezes."""
        self._deadline = [(protocol.DEADLINE, moment)]
        for link in self._links.values():  # Adopted tasks would be declared lost with our own.
            link.orders += self._deadline

    def acknowledge(self, attempts: Sequence[str]) -> None:
        """These results are committed, and may be forgotten."""
        for link in self._links.values():
            committed = link.uncommitted.intersection(attempts)
            link.uncommitted -= committed
            link.orders += [(protocol.FORGET, attempt) for attempt in committed]
            if committed and link.channel is None:  # Its supervisor has gone, and only it knew which are secret.
                erase_outputs(link.files.journal, committed)

    def adopt(self, supervisor: str, attempts: Sequence[str]) -> None:
        """Take over attempts from a supervisor that has no owner. `poll` will give exactly one result for each."""
        if supervisor not in self._links:
            self._links[supervisor] = _Link(SupervisorFiles(self._folder, supervisor))
        link = self._links[supervisor]
        for attempt in attempts:
            link.running.setdefault(attempt)
        if link.channel is not None:
            link.channel.send([(protocol.ADOPT, attempt) for attempt in attempts])

    def release(self) -> None:
        """Send the buffered orders. What does not fit in the socket follows during `poll`."""
        for link in list(self._links.values()):
            if link.orders and link.channel is not None:
                link.channel.send(link.orders)
            link.orders.clear()
            if link is not self._own and not link.needed:
                self._drop(link)

    def poll(self, timeout: float) -> list[Event]:
        """Wait for events, until there are some, the time is up, or `wake` is called."""
        deadline = time.monotonic() + timeout
        events: list[Event] = []
        while True:
            max_wait = _MAX_WAIT
            for link in list(self._links.values()):
                if link.channel is None and (link.running or (link is self._own and link.ready)):
                    self._recover(link, events)
                    max_wait = _RECONNECT_INTERVAL
            wait = 0.0 if events else max(0.0, min(deadline - time.monotonic(), max_wait))
            woken = False
            for descriptor, _ in self._poller.poll(wait * 1000):
                if descriptor == self._woken:
                    woken = bool(os.read(descriptor, 4096))
                else:
                    self._exchange(descriptor, events)
            if events or woken or time.monotonic() >= deadline:
                return events

    def wake(self) -> None:
        """End the present or the next wait in `poll`. Safe from signal handlers and other threads."""
        if not self._closed:
            with suppress(OSError):
                os.write(self._waker, b"!")

    def close(self) -> None:
        """Detach, dropping unreleased orders. A supervisor exits when it has neither tasks nor owner."""
        if self._closed:
            return
        self._closed = True
        deadline = time.monotonic() + _CLOSE_TIMEOUT
        for link in list(self._links.values()):
            while link.channel is not None and link.channel.unsent and time.monotonic() < deadline:
                time.sleep(0.001)
                link.channel.flush()
            self._drop(link)
        os.close(self._waker)
        os.close(self._woken)

    def _start_supervisor(self) -> None:
        files, lock, connection, pid = start_supervisor(self._folder, self._outlive_owner)
        self.name = files.name
        self._own = self._links[files.name] = _Link(files, lock, pid)
        self._own.channel = Channel(connection, self._poller)
        self._own.channel.send(self._greeting + self._deadline)

    def _exchange(self, descriptor: int, events: list[Event]) -> None:
        for link in self._links.values():
            channel = link.channel
            if channel is None or channel.descriptor != descriptor:
                continue
            if channel.unsent:
                channel.flush()
            for report in channel.receive():
                kind = report[0]
                if kind == protocol.READY:
                    link.ready, self._failed_starts = True, 0
                elif report[1] not in link.running:
                    continue
                elif kind == protocol.PRINTED:
                    events.append(Printed(*report[1:]))
                else:
                    _report_result(
                        link, Ended(*report[1:]) if kind == protocol.ENDED else NeverBegan(report[1]), events
                    )
            if channel.broken:
                channel.close()
                link.channel = None

    def _recover(self, link: _Link, events: list[Event]) -> None:
        """Deal with a supervisor that we have no connection to: connect, or recover the results of a dead one."""
        if link.lock is None and supervisor_alive(self._folder, link.files.name):
            self._connect(link)
            return
        failure = self._replace_supervisor() if link is self._own else None
        for result in recover_results(link.files, link.running):
            if failure and isinstance(result, NeverBegan):
                result = Ended(result.attempt, time.time(), error=f"cannot start the supervisor process: {failure}")
            _report_result(link, result, events)

    def _connect(self, link: _Link) -> None:
        try:
            link.channel = Channel(link.files.connect(), self._poller)
        except OSError:
            return  # It is exiting, or speaks another version. Its journal will tell, once it has gone.
        adoptions = [(protocol.ADOPT, attempt) for attempt in link.running]
        stops = [(protocol.STOP, attempt, why) for attempt, why in link.running.items() if why]
        link.channel.send([*self._greeting, *self._deadline, *adoptions, *stops])

    def _replace_supervisor(self) -> str | None:
        """Returns what is wrong if supervisors cannot be started, so that attempts fail rather than restart forever."""
        self._failed_starts += not self._own.ready
        self._own.ready = False  # From here on, only new work is a reason to try again.
        try:
            self._start_supervisor()
        except OSError as error:
            return str(error)
        return "it exits at once; check flowrun's installation" if self._failed_starts >= _MAX_FAILED_STARTS else None

    def _drop(self, link: _Link) -> None:
        del self._links[link.files.name]
        if link.channel is not None:
            link.channel.close()
        if link.lock is not None:
            # Of an adopted supervisor we may know only some attempts, so its files wait for `forget_supervisors`.
            if not link.needed:
                link.files.remove()
            os.close(link.lock)
        if link.pid is not None:
            reap_supervisor(link.pid)


def _report_result(link: _Link, result: Ended | NeverBegan, events: list[Event]) -> None:
    del link.running[result.attempt]
    link.uncommitted.add(result.attempt)
    events.append(result)


def _absolute(path: str) -> str:
    return path if path.startswith("/") else os.path.abspath(path)
