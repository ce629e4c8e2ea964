"""The executor on PostgreSQL: tasks with a queue go to workers, and the others to the local supervisor."""

import time
from collections import deque
from collections.abc import Sequence
from functools import cached_property

from runner.cluster.log_upload import LogFolder, LogUploader
from runner.cluster.monitor import News, RemoteMonitor
from runner.engine import AttemptMoved, Start, Step, Stop
from runner.execution.executor import CLUSTER
from runner.execution.local import Event, LocalExecutor
from runner.model.launch import Ended, Launch, NeverBegan
from runner.model.state_paths import Layout
from runner.store.cluster import attempts as remote
from runner.store.cluster.attempts import Assignment, prepare_queues
from runner.store.reader import Reader


class ClusterExecutor:
    """For one thread, except `wake`. The caller closes the local executor."""

    def __init__(self, local: LocalExecutor, layout: Layout, store: Reader) -> None:
        self._local, self._layout, self._store = local, layout, store
        self.name, self.stop, self.release, self.wake = local.name, local.stop, local.release, local.wake
        prepare_queues(store.database)
        self._log_folder = LogFolder(layout)
        self._log_folder.sweep()
        self._news: deque[Event] = deque()
        self._moves: deque[AttemptMoved] = deque()
        self._remote: set[str] = set()  # attempts that have a row
        self._logged: set[str] = set()  # local attempts that may have a file in the log folder
        self._restarted: list[str] = []
        self._uploader = LogUploader(layout, self._log_folder, lambda end: self._take([end]))

    def stage(self, step: Step, committed: Sequence[str]) -> None:
        """Store the orders for workers in the step's transaction, which records the results of `committed`."""
        database = self._store.database
        if recorded := self._remote.intersection(committed):
            remote.forget(database, recorded)
            self._remote -= recorded
            self._monitor.forget(recorded)
        if assignments := [
            Assignment(task.attempt_id, task.run, task.name, task.definition.queue or "", task.definition.priority)
            for task in (order.task for order in step.instructions if isinstance(order, Start))
            if task.supervisor == CLUSTER
        ]:
            remote.assign(database, assignments)
            ids = {assignment.id for assignment in assignments}
            self._remote |= ids
            # An attempt that never began is started under the same id, and its old row shows until the commit.
            self._restarted += ids & recorded
            self._monitor.expect(ids - recorded)
        stops = (order for order in step.instructions if isinstance(order, Stop) and order.attempt in self._remote)
        for stop in sorted(stops, key=lambda stop: stop.attempt):
            remote.order_stop(database, stop.attempt, stop.why, time.time())

    def take_moves(self) -> list[AttemptMoved]:
        """Those since the last call."""
        return [self._moves.popleft() for _ in range(len(self._moves))]

    def start(self, launch: Launch) -> None:
        if launch.log is not None:
            self._log_folder.discard(launch.attempt)
            self._follow_log(launch.attempt)
            launch = launch._replace(log=self._log_folder.path(launch.attempt))
        self._local.start(launch)

    def acknowledge(self, attempts: Sequence[str]) -> None:
        self._local.acknowledge(attempts)
        for attempt in self._logged.intersection(attempts):
            self._logged.remove(attempt)
            self._log_folder.discard(attempt)
        if self._restarted:
            self._monitor.expect(self._restarted)
            self._restarted = []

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

    def close(self) -> None:
        self._uploader.close()
        if "_monitor" in vars(self):
            self._monitor.close()

    @cached_property
    def _monitor(self) -> RemoteMonitor:
        """Made on first use, since it takes a connection."""
        return RemoteMonitor(self._layout, self._take, follow=self._local.follows)

    def _take(self, news: Sequence[News]) -> None:
        """Safe from another thread."""
        for item in news:
            if isinstance(item, AttemptMoved):
                self._moves.append(item)
            else:
                self._news.append(item)
        self.wake()

    def _follow_log(self, attempt: str) -> None:
        self._logged.add(attempt)
        self._uploader.follow(attempt)
