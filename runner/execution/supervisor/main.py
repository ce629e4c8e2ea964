"""The supervisor's loop: it follows its owner's orders and watches its tasks, until it has neither."""

import _signal as signal  # type: ignore[import-not-found]
import os
import select
import sys
import time

from . import protocol
from .journal import Journal
from .lifecycle import Tasks
from .protocol import Channel, Message, OwnerConnection
from .spawn import Spawner
from .task import NEVER

_MAX_WAIT = 3600.0
_REPAIR_INTERVAL = 1.0
_REQUESTS_TO_END = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Supervisor:
    def __init__(self, name: str, journal_path: str, outlive_owner: bool) -> None:
        self._outlive_owner = outlive_owner
        self._poller = select.poll()
        self._signals, writer = protocol.wake_pipe(self._poller)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        # Tasks would inherit an ignored signal, but not a handler that does nothing.
        ignored = [number for number in signal.valid_signals() if signal.getsignal(number) == signal.SIG_IGN]
        for number in (signal.SIGCHLD, *_REQUESTS_TO_END, *ignored):
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._journal = Journal(journal_path, protocol.JOURNAL_FD)
        self._repair_at = 0.0
        self._deadline = NEVER
        self._owner = OwnerConnection(self._poller)
        self._tasks = Tasks(name, Spawner(), self._journal, self._owner, self._poller)

    def run(self) -> None:
        owner, tasks = self._owner, self._tasks
        owner.send_reports()
        now, has_more = 0.0, False
        while owner.channel is not None or tasks:
            max_wait = _MAX_WAIT if self._journal.complete else _REPAIR_INTERVAL
            due = min(tasks.due, self._deadline) if self._deadline > now else tasks.due
            wait = 0.0 if has_more else max(0.0, min(due - time.monotonic(), max_wait))
            for descriptor, _ in self._poller.poll(wait * 1000):
                if descriptor == self._signals:
                    self._take_signals()
                elif owner.channel is not None and descriptor == owner.channel.descriptor:
                    self._exchange(owner.channel)
                elif descriptor == protocol.LISTENER_FD:
                    owner.accept()
                else:
                    tasks.read(descriptor)
            now = time.monotonic()
            if now >= self._deadline:
                tasks.kill_all(protocol.CUT_OFF)
            if now >= tasks.due:
                tasks.handle_timers()
            has_more = tasks.start_queued()
            if owner.reports:
                owner.send_reports()
            if not self._journal.complete and now >= self._repair_at:
                self._repair_at = now + _REPAIR_INTERVAL
                self._journal.rewrite()

    def _take_signals(self) -> None:
        numbers = os.read(self._signals, 256)
        self._tasks.reap()
        # While there is an owner, it decides: a signal meant for all of flowrun must not cut its wait for tasks short.
        if self._owner.channel is None and any(number in numbers for number in _REQUESTS_TO_END):
            self._tasks.stop_all(protocol.ORPHANED)

    def _exchange(self, channel: Channel) -> None:
        if channel.unsent:
            channel.flush()
        for order in channel.receive():
            self._handle(order)
        if channel.broken:
            self._owner.detach()
            self._tasks.queued.clear()  # They never began, as the next owner will be told.
            self._tasks.due = 0.0  # Sweep now, to exit promptly.
            if not self._outlive_owner:
                self._tasks.stop_all(protocol.ORPHANED)

    def _handle(self, order: Message) -> None:
        kind = order[0]
        if kind == protocol.START:
            self._tasks.queued[order[1]] = order[1:]
        elif kind == protocol.FORGET:
            self._journal.forget(order[1])
        elif kind == protocol.STOP:
            self._tasks.stop(*order[1:])
        elif kind == protocol.ADOPT:
            self._tasks.queued.pop(order[1], None)
            record = self._journal.latest.get(order[1], (protocol.NEVER_BEGAN, order[1]))
            if record[0] in (protocol.ENDED, protocol.NEVER_BEGAN):
                self._owner.reports.append(record)
        elif kind == protocol.DEADLINE:
            if time.monotonic() >= self._deadline:  # Too late for these, which may have been declared lost.
                self._tasks.kill_all(protocol.CUT_OFF)
            self._deadline = order[1]
        elif kind == protocol.FOLLOW:
            self._owner.follows = True


def main() -> None:
    name, journal_path, lifetime = sys.argv[2:]
    os.chdir("/")
    for descriptor in protocol.HANDED_DOWN:
        os.set_inheritable(descriptor, False)
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > max(protocol.HANDED_DOWN):
            os.closerange(descriptor, descriptor + 1)  # Unlike `close`, it ignores the listing's own descriptor.
    Supervisor(name, journal_path, outlive_owner=lifetime == "outlive-owner").run()
    os._exit(0)
