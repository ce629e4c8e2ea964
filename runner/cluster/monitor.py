"""Follow an owner's remote attempts, off its loop: their output, their outcomes, their jobs and their workers."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from functools import partial

import psycopg

from runner.engine import AttemptMoved
from runner.execution.executor import UNSERVED
from runner.execution.log_tail import LogFollower
from runner.model.errors import FlowrunError
from runner.model.launch import Ended, NeverBegan, Printed
from runner.model.state_paths import Layout
from runner.store.backends.postgres import PostgresDatabase
from runner.store.cluster import attempts as remote
from runner.store.cluster import logs
from runner.store.cluster.attempts import RemoteAttempt, WorkerRow
from runner.store.connect import connect_postgres

POLL_INTERVAL = 0.25  # in case a notification is lost, as all are behind a pooler
CHECK_INTERVAL = 1.0
OFFER_AGAIN_AFTER = 2  # checks in a row at which an unclaimed attempt had no job waiting

News = Ended | NeverBegan | Printed | AttemptMoved


def locate(attempt: RemoteAttempt, workers: Mapping[str, WorkerRow], now: float) -> AttemptMoved:
    """Where an attempt is, by its row and the workers' rows."""
    if attempt.worker is None:
        if any(worker.serves(attempt.queue, now) for worker in workers.values()):
            return AttemptMoved(attempt.id, "queued", f"waiting for a free worker of the queue '{attempt.queue}'")
        return AttemptMoved(attempt.id, "unserved", f"{UNSERVED}'{attempt.queue}'")
    worker = workers.get(attempt.worker)
    if worker and worker.is_heard(now):
        return AttemptMoved(attempt.id, "claimed", f"on the worker {worker.label}")
    label = worker.label if worker else attempt.worker
    return AttemptMoved(attempt.id, "silent", f"nothing is heard from its worker {label}")


class _Followed:
    def __init__(self) -> None:
        self.log, self.printed = LogFollower(), 0
        self.checks = self.unoffered = 0
        self.reported: AttemptMoved | None = None


class RemoteMonitor:
    def __init__(self, layout: Layout, deliver: Callable[[Sequence[News]], None], *, follow: bool) -> None:
        self._layout, self._deliver, self._follow = layout, deliver, follow
        self._awaited: dict[str, _Followed] = {}
        self._silences: dict[str, tuple[float, float]] = {}  # by worker: its last heartbeat, and how long ago
        self._checked = 0.0
        self._closed = threading.Event()
        threading.Thread(target=self._work, name="cluster monitor", daemon=True).start()

    def expect(self, attempts: Collection[str]) -> None:
        """One result will be delivered for each."""
        for attempt in attempts:
            self._awaited.setdefault(attempt, _Followed())

    def forget(self, attempts: Collection[str]) -> None:
        for attempt in attempts:
            self._awaited.pop(attempt, None)

    def close(self) -> None:
        self._closed.set()

    def _work(self) -> None:
        while not self._closed.is_set():
            try:
                with closing(connect_postgres(self._layout)) as database:
                    self._listen(database)
            except (FlowrunError, psycopg.Error):  # The loop reports outages, so only retry here.
                self._closed.wait(POLL_INTERVAL)

    def _listen(self, database: PostgresDatabase) -> None:
        """Until the connection is lost. No heartbeat could arrive during an outage, so their timeouts start again."""
        connection = database.connection
        connection.execute(f"LISTEN {remote.CHANNEL}")
        self._silences, self._checked = {}, time.monotonic()
        while not (self._closed.is_set() or connection.broken):
            if awaited := self._awaited.copy():
                self._collect(database, awaited)
            if (passed := time.monotonic() - self._checked) >= CHECK_INTERVAL:
                self._checked += passed
                # A long gap means that the database or this process was stalled.
                self._check(database, self._awaited.copy(), min(passed, 2 * CHECK_INTERVAL))
            list(connection.notifies(timeout=POLL_INTERVAL, stop_after=1))

    def _collect(self, database: PostgresDatabase, awaited: Mapping[str, _Followed]) -> None:
        results: list[News] = []
        try:
            for attempt, printed, result in remote.news(database, awaited):
                followed = awaited[attempt]
                if self._follow and printed != followed.printed:
                    with logs.open_uploaded(database, logs.key_of(attempt)) as file:
                        for data in followed.log.read(partial(logs.read_now, file)):
                            self._deliver([Printed(attempt, data)])
                    followed.printed = printed
                if result and self._awaited.get(attempt) is followed:
                    self.forget([attempt])
                    results.append(result)
        finally:
            if results:
                self._deliver(results)

    def _check(self, database: PostgresDatabase, awaited: Mapping[str, _Followed], passed: float) -> None:
        if not awaited:
            return
        with database.reading():
            rows, now = remote.unfinished(database, awaited), database.now()
            workers = {worker.name: worker for worker in remote.workers(database)}
        # A worker that was suspended until its row was removed may have claimed an attempt as it resumed.
        busy = [
            workers.setdefault(name, WorkerRow(name, "unknown", 0, (), 0, self._layout.lease))
            for name in {row.worker for row in rows if row.worker}
        ]
        self._time_silences(database, busy, passed)
        moved: list[News] = []
        for row in rows:
            followed = awaited[row.id]
            followed.checks += 1
            followed.unoffered = 0 if row.worker or row.is_offered else followed.unoffered + 1
            if followed.unoffered >= OFFER_AGAIN_AFTER:
                remote.offer_again(database, [row.id])
                followed.unoffered = 0
            where = locate(row, workers, now)
            # Saying where a short task is would only cost a write.
            if where != followed.reported and (followed.checks > 1 or where.place == "unserved"):
                followed.reported = where
                moved.append(where)
        if moved:
            self._deliver(moved)

    def _time_silences(self, database: PostgresDatabase, busy: Sequence[WorkerRow], passed: float) -> None:
        """Time on our own clock and only while connected, so that no clock change or outage shortens a timeout."""
        before, self._silences = self._silences, {}
        for worker in busy:
            heartbeat, silence = before.get(worker.name, (None, 0.0))
            silence = silence + passed if heartbeat == worker.heartbeat else 0.0
            self._silences[worker.name] = worker.heartbeat, silence
            if silence >= worker.timeout:
                remote.declare_lost(database, worker, time.time())
