"""One pass: gather events, step the engine, commit, dispatch."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from runner.engine.core import Engine
from runner.engine.messages import Ask, Downtime, Event, Probed, Start, Step, Stop
from runner.execution.base import Executor
from runner.execution.launch import describe_launch, surroundings
from runner.model.attempts import Printed
from runner.model.layout import Layout
from runner.model.records import Changes, Run, TaskRun
from runner.scheduler.peers import Peers
from runner.scheduler.probing import Prober
from runner.scheduler.scratch import Scratch
from runner.store.writer import Store

# A sleep leaves out a suspend, and other owners speak only through the store, so neither is trusted for long.
LONGEST_SLEEP = 0.25
SLEEP_BESIDE_PEERS = 0.02
CLOCK_JUMP = 30.0

Report = Callable[[float, Sequence[tuple[TaskRun, bytes]], Changes], None]


class Loop:
    def __init__(
        self, engine: Engine, store: Store, executor: Executor, peers: Peers, layout: Layout, report: Report
    ) -> None:
        self.engine, self.store, self.executor, self.peers = engine, store, executor, peers
        self._layout, self._report = layout, report
        self._scratch = Scratch(layout)
        self._inbox: deque[Event] = deque()
        self._prober = Prober(executor, lambda question, finding: self.post(Probed(question, finding)))
        self._revision = -1
        engine.ledger.serial = store.counters().serial
        self._clock_gap = time.time() - time.monotonic()

    def post(self, event: Event) -> None:
        """Safe from a signal handler or another thread."""
        self._inbox.append(event)
        self.executor.wake()

    def turn(self, at_most: float = LONGEST_SLEEP) -> None:
        sleep = SLEEP_BESIDE_PEERS if self.peers.busy and self.engine.ledger.runs else LONGEST_SLEEP
        news = self.executor.poll(max(0.0, min(at_most, sleep, self.engine.next_due() - time.time())))
        now = time.time()
        events: list[Event] = []
        printed: list[tuple[TaskRun, bytes]] = []
        ended: list[str] = []
        for item in news:
            if self._prober.absorb(item):
                continue
            if not isinstance(item, Printed):
                events.append(item)
                ended.append(item.attempt)
            elif task := self.engine.ledger.attempts.get(item.attempt):
                printed.append((task, item.data))
        while self._inbox:
            events.append(self._inbox.popleft())
        if self._jumped_forward(now):
            events.append(Downtime())
        if self.peers.busy and not news and self.peers.someone_left():
            self._revision = -1
        changes = Changes()
        if events or self.engine.next_due() <= now or self.store.counters().revision != self._revision:
            changes = self._pass(events, ended)
        if printed or changes:
            self._report(now, printed, changes)

    def _pass(self, events: list[Event], ended: Sequence[str]) -> Changes:
        ledger = self.engine.ledger
        with self.store.database.writing():
            revision, ledger.next_run_id, serial = self.store.counters()
            if revision != self._revision:
                events = [*self.peers.read(ledger.serial), *events]
            ledger.serial = serial
            step = self.engine.step(time.time(), events)
            self._stage(step)
            if step.changes:
                self.store.save(step.changes, ledger.next_run_id, ledger.serial)
                revision += 1
        self._revision = revision
        self.engine.memory.forget_ended()
        for order in step.instructions:
            if isinstance(order, Ask):
                self._prober.start(order.question, order.probe, surroundings(order.workflow, order.task))
        if ended:
            self.executor.acknowledge(ended)
        self.executor.release()
        for record in step.changes.records:
            if isinstance(record, Run) and record.ended is not None and record.started is not None:
                self._scratch.clear(record)
        return step.changes

    def _stage(self, step: Step) -> None:
        for order in step.instructions:
            if isinstance(order, Start):
                task, run = order.task, order.task.parent
                task.supervisor = self.executor.name
                self._scratch.provide(run)
                self.executor.start(describe_launch(self._layout, run.flow, run, task.definition, task))
            elif isinstance(order, Stop):
                self.executor.stop(order.attempt, order.why)

    def _jumped_forward(self, now: float) -> bool:
        before, self._clock_gap = self._clock_gap, now - time.monotonic()
        return self._clock_gap - before > CLOCK_JUMP
