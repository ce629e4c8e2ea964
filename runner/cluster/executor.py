"""The executor of a shared state: tasks with a queue go to workers, and the others to the local supervisor."""

import time
from collections import deque
from collections.abc import Sequence
from functools import cached_property

from runner.cluster.log_upload import LogFolder, LogUploader
from runner.cluster.monitor import News, RemoteMonitor
from runner.execution.executor import CLUSTER, RemoteStatus
from runner.execution.local import Event, LocalExecutor
from runner.model.definitions import Task
from runner.model.launch import Ended, Launch, NeverBegan
from runner.model.records import TaskRun
from runner.model.state_paths import Layout
from runner.store.cluster import attempts as remote
from runner.store.cluster.attempts import prepare_queues
from runner.store.reader import Reader


class ClusterExecutor:
    """For one thread, except `wake`. The local executor stays its maker's to close."""

    def __init__(self, local: LocalExecutor, layout: Layout, store: Reader) -> None:
        self._local, self._layout, self._store = local, layout, store
        self.name = local.name
        prepare_queues(store.database)
        self._outbox = LogFolder(layout)
        self._outbox.sweep()
        self._news: deque[Event] = deque()
        self._moves: deque[RemoteStatus] = deque()
        self._remote: set[str] = set()  # attempts that have a row
        self._logged: set[str] = set()  # local attempts that may have a file in the outbox
        self._restarted: list[str] = []
        self._uploader = LogUploader(layout, self._outbox, lambda end: self._take([end]))

    def stage(
        self,
        committed: Sequence[str],
        starts: Sequence[tuple[Task, TaskRun]],
        stops: Sequence[tuple[str, str]],
    ) -> None:
        database = self._store.database
        if settled := self._remote.intersection(committed):
            remote.forget(database, settled)
            self._remote -= settled
            self._monitor.forget(settled)
        if starts:
            assignments = [
                remote.Assignment(record.attempt_id, record.run, record.name, task.queue or "", task.priority)
                for task, record in starts
            ]
            remote.assign(database, assignments)
            ids = {assignment.id for assignment in assignments}
            self._remote |= ids
            # An attempt that never began is started under the same id, and its old row shows until the commit.
            self._restarted += ids & settled
            self._monitor.expect(ids - settled)
        for attempt, why in sorted(stops, key=lambda stop: stop[0]):
            if attempt in self._remote:
                remote.order_stop(database, attempt, why, time.time())

    def whereabouts(self) -> list[RemoteStatus]:
        return [self._moves.popleft() for _ in range(len(self._moves))]

    def start(self, launch: Launch) -> None:
        if launch.log is not None:
            self._outbox.discard(launch.attempt)
            self._follow_log(launch.attempt)
            launch = launch._replace(log=self._outbox.path(launch.attempt))
        self._local.start(launch)

    def stop(self, attempt: str, why: str) -> None:
        self._local.stop(attempt, why)

    def acknowledge(self, attempts: Sequence[str]) -> None:
        self._local.acknowledge(attempts)
        for attempt in self._logged.intersection(attempts):
            self._logged.remove(attempt)
            self._outbox.discard(attempt)
        if self._restarted:
            self._monitor.expect(self._restarted)
            self._restarted = []

    def release(self) -> None:
        self._local.release()

    def adopt(self, supervisor: str, attempts: Sequence[str]) -> None:
        if supervisor != CLUSTER:
            for attempt in attempts:
                self._follow_log(attempt)
            self._local.adopt(supervisor, attempts)
            return
        known = remote.known(self._store.database, attempts)
        self._remote |= known
        self._monitor.expect(known)
        error = "lost: the database has no record of its worker, so its outcome is unknown"
        self._take([Ended(attempt, time.time(), error=error) for attempt in attempts if attempt not in known])

    def poll(self, timeout: float) -> list[Event]:
        events: list[Event] = []
        for event in self._local.poll(0.0 if self._news else timeout):
            if isinstance(event, NeverBegan):
                self._uploader.forget(event.attempt)
            if not (isinstance(event, Ended) and self._uploader.hold_back(event)):
                events.append(event)
        self.name = self._local.name
        return events + [self._news.popleft() for _ in range(len(self._news))]

    def wake(self) -> None:
        self._local.wake()

    def close(self) -> None:
        self._uploader.close()
        if "_monitor" in vars(self):
            self._monitor.close()

    @cached_property
    def _monitor(self) -> RemoteMonitor:
        """It takes a connection, which an owner without remote attempts can do without."""
        return RemoteMonitor(self._layout, self._take, follow=self._local.follows)

    def _take(self, news: Sequence[News]) -> None:
        """Safe from another thread."""
        for item in news:
            if isinstance(item, RemoteStatus):
                self._moves.append(item)
            else:
                self._news.append(item)
        self.wake()

    def _follow_log(self, attempt: str) -> None:
        self._logged.add(attempt)
        self._uploader.follow(attempt)
