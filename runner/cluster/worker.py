"""A worker's loop: claim what is offered, run it through a supervisor, upload its log and deliver its outcome.

Every step may fail with the database, and is then retried: what it has yet to do is kept in memory.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from runner.cluster.checkout import Checkout
from runner.cluster.log_upload import MAX_PIECES_PER_TURN, UPLOAD_INTERVAL, LogFolder, LogUpload
from runner.cluster.queue_consumer import MAX_CONNECTIONS, Offer, QueueConsumer
from runner.execution.local import LocalExecutor
from runner.execution.supervisor.protocol import CUT_OFF
from runner.model.definitions import Task
from runner.model.launch import Ended, LaunchRefused, NeverBegan, Printed
from runner.model.records import Run
from runner.model.state_paths import Layout
from runner.model.text import counted, listed
from runner.store.backends.base import StoreError
from runner.store.backends.postgres import PostgresDatabase
from runner.store.cluster import attempts
from runner.store.cluster.attempts import Assignment
from runner.store.cluster.logs import key_of
from runner.store.reader import Reader

TIMEOUT_IN_LEASES = 4
HEARTBEATS_PER_TIMEOUT = 12
KILL_AFTER = 0.8  # of its timeout, so that its tasks are gone before anyone declares them lost
STOP_POLL_INTERVAL = 0.25
RETRY_INTERVAL = 0.25
CLEANUP_INTERVAL = 60.0
STARTING_POLL_INTERVAL = 0.01


class AttemptProgress(NamedTuple):
    job: str
    run: int
    task: str
    attempt: int
    seconds: float | None = None  # this and the next once it has ended
    end: Ended | None = None
    definition: Task | None = None  # None if it could not be launched


class _Held:
    """A claimed attempt, until its outcome is delivered."""

    def __init__(self, offer: Offer, progress: AttemptProgress, upload: LogUpload) -> None:
        self.offer, self.progress, self.upload = offer, progress, upload
        self.began = time.monotonic()
        self.result: Ended | NeverBegan | None = None
        self.is_stopped = self.is_unannounced = False


class Worker:
    def __init__(
        self,
        layout: Layout,
        database: PostgresDatabase,
        executor: LocalExecutor,
        queues: Sequence[str],
        jobs: int,
        report: Callable[[AttemptProgress], None],
        say: Callable[[str, bool], None],
    ) -> None:
        self._database, self._store, self._executor = database, Reader(database), executor
        self._checkout, self._report, self._say = Checkout(layout), report, say
        timeout = layout.lease * TIMEOUT_IN_LEASES
        self.me = attempts.WorkerRow(os.urandom(8).hex(), os.uname().nodename, os.getpid(), queues, jobs, timeout)
        self._log_folder = LogFolder(layout)
        self._offers: deque[Offer] = deque()
        self._held: dict[str, _Held] = {}
        self._consumer: QueueConsumer | None = None
        self._due = dict.fromkeys(("beat", "consumer", "stops", "logs", "tidy"), 0.0)
        self._deadline = 0.0
        self._is_starting = True  # It is not listed until it knows whether it can fetch.
        self._is_cut_off = self._is_behind = self._is_claim_in_doubt = False

    @property
    def running(self) -> int:
        return sum(held.result is None for held in self._held.values())

    @property
    def undelivered(self) -> int:
        return len(self._held) - self.running

    def turn(self) -> None:
        wait = RETRY_INTERVAL if self._is_cut_off or not self._held else 0.0 if self._is_behind else UPLOAD_INTERVAL
        for event in self._executor.poll(STARTING_POLL_INTERVAL if self._is_starting and self._consumer else wait):
            if not isinstance(event, Printed):
                self._conclude(event)
        try:
            self._use_database()
        except StoreError as error:
            if not self._is_cut_off:
                left = f"{self.me.timeout * KILL_AFTER:.0f}s"
                self._say(f"{error.message}; tasks continue, but are killed unless it is back in {left}", True)
            self._is_cut_off, self._due["beat"] = True, 0.0
            self._stop_consumer()
        else:
            if self._is_cut_off:
                self._is_cut_off = False
                self._say("the database is back", False)
        self._executor.release()

    def drain(self) -> None:
        self.me, self._due["beat"] = self.me._replace(draining=True), 0.0
        self._stop_consumer()

    def interrupt(self) -> None:
        for attempt in self._held:
            self._executor.stop(attempt, "interrupt")
        self._executor.release()

    def close(self) -> None:
        consumer = self._consumer
        self._stop_consumer()
        if self._is_cut_off:
            return
        with suppress(StoreError):  # Its row is then removed by another worker.
            attempts.remove_workers(self._database, self.me.name)
            if consumer:
                consumer.thread.join(1.0)

    def _use_database(self) -> None:
        self._check_consumer()
        if not self._is_starting and self._is_due("beat", self.me.timeout / HEARTBEATS_PER_TIMEOUT):
            self._beat(self.me)
        elif self._is_cut_off:
            self._database.now()  # which raises until it is back
        self._replace_consumer_if_ended()
        if self._is_starting:
            return
        self._deliver()
        if self._offers and (self._is_claim_in_doubt or not self.me.draining):
            self._claim()
        if self._held and self._is_due("stops", STOP_POLL_INTERVAL):
            self._apply_stop_orders()
        if self._is_due("tidy", CLEANUP_INTERVAL):
            attempts.remove_workers(self._database)
            attempts.remove_abandoned_jobs(self._database)
            self._checkout.clear_scratch(self._store)
            self._log_folder.sweep()

    def _beat(self, me: attempts.WorkerRow) -> None:
        sent = time.monotonic()
        attempts.beat(self._database, me)
        self.me, self._deadline = me, sent + me.timeout * KILL_AFTER
        self._executor.kill_all_at(self._deadline)
        self._executor.release()

    def _replace_consumer_if_ended(self) -> None:
        is_fetching = self._consumer and self._consumer.thread.is_alive()
        if not (self.me.draining or is_fetching) and self._is_due("consumer", 1):
            self._consumer = QueueConsumer(
                self._database.connect_options, self.me.queues, self.me.jobs, self._take_offer
            )

    def _check_consumer(self) -> None:
        """Record and say it whenever the worker begins or ceases to fetch from its queues."""
        if (consumer := self._consumer) is None:
            return
        error = consumer.error
        if error is None and not consumer.has_fetched:
            return
        if error == self.me.error and not self._is_starting:
            return
        self._beat(self.me._replace(error=error))  # first, since it raises during an outage
        self._is_starting, me = False, self.me
        if error is None:
            noun, at_once = "queue" if len(me.queues) == 1 else "queues", counted(me.jobs, "task")
            served = f"the {noun} {listed(me.queues, 8)}" if me.queues else "every queue"
            self._say(f"worker {me.label} serves {served} of {self._database.name}, {at_once} at a time", False)
        else:
            needs = f"a worker uses up to {MAX_CONNECTIONS + 2} connections"
            self._say(f"worker {me.label} cannot fetch from its queues: {error}; {needs}, and it keeps trying", True)

    def _is_due(self, duty: str, interval: float) -> bool:
        if (now := time.monotonic()) < self._due[duty]:
            return False
        self._due[duty] = now + interval
        return True

    def _take_offer(self, offer: Offer) -> None:
        """On the consumer's thread."""
        self._offers.append(offer)
        self._executor.wake()

    def _stop_consumer(self) -> None:
        if self._consumer:
            self._consumer.stop()
            self._consumer = None

    def _claim(self) -> None:
        """A new consumer knows nothing of the running attempts, so it may offer more than there is capacity for."""
        offers = [self._offers[n] for n in range(min(len(self._offers), self.me.jobs - self.running))]
        if not offers:
            return
        self._is_claim_in_doubt = True
        wanted = {offer.attempt for offer in offers} - self._held.keys()
        claimed = {each.id: each for each in attempts.claim(self._database, self.me.name, wanted)}
        find_run = cache(self._store.run)
        for offer in offers:
            if assignment := claimed.pop(offer.attempt, None):
                self._start(offer, assignment, find_run(assignment.run))
            else:
                offer.release()
            self._offers.popleft()
        self._is_claim_in_doubt = False

    def _start(self, offer: Offer, assignment: Assignment, run: Run | None) -> None:
        attempt, refusal, task = assignment.id, None, None
        try:
            if run is None:
                raise LaunchRefused("its run is gone")
            launch = self._checkout.launch(self._store, run, assignment)
            task = self._store.definition(run.definition).tasks[assignment.task.partition("/")[0]]
        except LaunchRefused as error:
            refusal = str(error)
            self._store.definition.cache_clear()  # Its file, or a secret in that, may be there by the next attempt.
        path = self._log_folder.path(attempt)
        progress = AttemptProgress(
            run.job if run else "", assignment.run, assignment.task, key_of(attempt)[2], definition=task
        )
        self._held[attempt] = _Held(offer, progress, LogUpload(attempt, path))
        # After so long a wait for the database, the supervisor would kill it at once.
        if refusal is not None or time.monotonic() >= self._deadline:
            self._conclude(NeverBegan(attempt) if refusal is None else Ended(attempt, time.time(), error=refusal))
            self._executor.wake()
            return
        self._log_folder.discard(attempt)
        self._executor.start(launch._replace(log=path))
        self._executor.release()
        self._report(progress)

    def _conclude(self, result: Ended | NeverBegan) -> None:
        held = self._held[result.attempt]
        if isinstance(result, Ended):
            if result.stopped == CUT_OFF:
                error = f"lost: its worker ({self.me.label}) could not reach the database for too long, and killed it"
                result = Ended(result.attempt, result.at, error=error)
            self._report(held.progress._replace(seconds=time.monotonic() - held.began, end=result))
        held.result = result
        held.offer.release()

    def _deliver(self) -> None:
        """Upload logs and outcomes. An outcome is stored only once its log is complete."""
        is_time = self._is_due("logs", UPLOAD_INTERVAL) or self._is_behind
        self._is_behind, results = False, []
        for held in self._held.values():
            if not (is_time or held.result):
                continue
            pieces = held.upload.send(self._database)
            held.is_unannounced |= pieces > 0
            if pieces == MAX_PIECES_PER_TURN:
                self._is_behind = True
            elif held.result:
                results.append(held.result)
        printed = [attempt for attempt, held in self._held.items() if held.is_unannounced]
        attempts.deliver(self._database, self.me.name, printed, results)
        for attempt in printed:
            self._held[attempt].is_unannounced = False
        for result in results:
            del self._held[result.attempt]
            self._log_folder.discard(result.attempt)
        self._executor.acknowledge([result.attempt for result in results])

    def _apply_stop_orders(self) -> None:
        running = {attempt: held for attempt, held in self._held.items() if not (held.result or held.is_stopped)}
        orders = attempts.stop_orders(self._database, self.me.name, running) if running else {}
        for attempt, held in running.items():
            if why := orders.get(attempt, "interrupt"):  # One that is missing is no longer ours.
                held.is_stopped = True
                self._executor.stop(attempt, why)
