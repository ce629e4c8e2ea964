"""One pass: gather events, step the engine, commit, dispatch."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from runner.engine import (
    ClockSetBack,
    Committed,
    Downtime,
    Engine,
    EngineCounters,
    EngineSettings,
    Event,
    Shutdown,
    Supervisors,
    Workflows,
)
from runner.execution.executor import CLUSTER, Executor
from runner.model.launch import Ended, NeverBegan, Printed
from runner.model.records import Changes, TaskRun
from runner.model.state_paths import Layout
from runner.scheduler.clock import Clock
from runner.scheduler.dispatch import Dispatcher
from runner.scheduler.notifications.notifier import Notifier
from runner.scheduler.peers import Peers
from runner.store.clock_skew import next_claim
from runner.store.rename import former_names
from runner.store.writer import Store

if TYPE_CHECKING:
    pass

# Sleeps are short, since they do not count a suspend and other owners' commits do not end them.
MAX_SLEEP = 0.25
SLEEP_BESIDE_PEERS = 0.02

Report = Callable[[float, Sequence[tuple[TaskRun, bytes]], Changes], None]
Decision = Callable[[], Sequence[Event]]  # made under the write lock, so that what it reads still holds


class Loop:
    def __init__(
        self,
        settings: EngineSettings,
        store: Store,
        executor: Executor,
        peers: Peers,
        notifier: Notifier,
        layout: Layout,
        clock: Clock,
        report: Report,
    ) -> None:
        settings = settings._replace(has_workers=store.database.is_postgres, next_claim=partial(next_claim, store))
        self.engine = Engine(settings._replace(digest=store.digest), store)
        self.store, self.executor, self.peers = store, executor, peers
        self.notifier, self.clock, self._report = notifier, clock, report
        self._dispatcher = Dispatcher(executor, layout, clock, self.post)
        self._inbox: deque[Event] = deque()
        self._revision = -1
        self._former_names: dict[str, str] | None = None
        self._serial = store.counters().serial  # of the latest summary that the engine knows

    def post(self, event: Event) -> None:
        """Safe from a signal handler or another thread."""
        self._inbox.append(event)
        self.executor.wake()

    def start_afresh(self) -> None:
        """Replace the engine with one that adopts our own runs from the store, as the next scheduler would."""
        self.idle(0.0)
        self.engine = self.engine.successor()
        self._serial = self.store.counters().serial
        self.peers.disown()
        self._inbox.clear()
        self._revision = -1

    def set_leading(self, leading: bool) -> None:
        """Only a leading loop adopts the scheduled runs that have no owner."""
        self.peers.leading, self._revision = leading, -1

    def idle(self, seconds: float) -> None:
        """Wait without the engine. Exits stay with their supervisors, who report them again on adoption."""
        for item in self.executor.poll(seconds):
            self._dispatcher.offer_to_prober(item)

    def turn(self, at_most: float = MAX_SLEEP, decide: Decision | None = None) -> Changes:
        engine, clock = self.engine, self.clock
        sleep = SLEEP_BESIDE_PEERS if self.peers.busy and engine.runs else MAX_SLEEP
        news = self.executor.poll(0.0 if decide else max(0.0, min(at_most, sleep, engine.next_due() - clock.now())))
        now = clock.now()
        events: list[Event] = []
        printed: list[tuple[TaskRun, bytes]] = []
        exits: list[str] = []
        for item in news:
            if self._dispatcher.offer_to_prober(item):
                continue
            if not isinstance(item, Printed):
                if clock.offset and isinstance(item, Ended):
                    item = item._replace(at=item.at + clock.offset)
                events.append(item)
                exits.append(item.attempt)
            elif task := engine.attempts.get(item.attempt):
                printed.append((task, item.data))
        while self._inbox:
            events.append(self._inbox.popleft())
        if (jump := clock.jump()) > 0:
            events.append(Downtime())
        elif jump and not self.peers.leading:  # The scheduler fixes the store, and starts afresh from that.
            events.insert(0, ClockSetBack(-jump))
        if self.peers.busy and not news and self.peers.someone_left():
            self._revision = -1
        changes: Changes | None = Changes()
        moves = cluster.take_moves() if (cluster := self._dispatcher.cluster) else []
        if events or moves or decide or engine.next_due() <= now or self.store.counters().revision != self._revision:
            changes = self._pass(events, exits, moves, decide)
        if changes is None:
            self._report(now, printed, Changes())
            return self._follow_renames(events, decide)
        if printed or changes:
            self._report(now, printed, changes)
        return changes

    def _were_names_changed(self) -> bool:
        """A scheduler renames by itself, and then starts afresh."""
        before, self._former_names = self._former_names, former_names(self.store)
        return before not in (None, self._former_names) and not self.peers.leading

    def _follow_renames(self, events: Sequence[Event], decide: Decision | None) -> Changes:
        old, waiting = self.engine, [*events, *self._inbox]
        self.start_afresh()
        # Exits are reported again on adoption.
        self._inbox += [
            *([Shutdown()] if old.is_stopping else []),
            Workflows(old.workflows),
            *(each for each in waiting if not isinstance(each, Ended | NeverBegan)),
        ]
        return self.turn(0, decide)

    def _pass(
        self, events: list[Event], exits: Sequence[str], moves: Sequence[Event], decide: Decision | None
    ) -> Changes | None:
        """None, with nothing done, if the engine has its runs under names that another process has changed."""
        with self.store.database.writing():
            revision, next_run, serial = self.store.counters()
            if revision != self._revision and self._were_names_changed():
                return None
            decided = decide() if decide else ()
            others = self.peers.read(self._serial) if revision != self._revision else ()
            name = self.executor.name
            supervisors = Supervisors(name, CLUSTER if self._dispatcher.cluster else name)
            news = [Committed(), supervisors, *moves, *others, *events, *decided]
            step = self.engine.step(self.clock.now(), news, EngineCounters(next_run, serial))
            self._dispatcher.stage(step, exits)
            if step.changes:
                self.store.save(step.changes, *step.counters)
                revision += 1
        self._revision, self._serial = revision, step.counters.serial
        if exits:
            self.executor.acknowledge(exits)
        self._dispatcher.release(step, self.engine)
        if step.changes.notifications:
            self.notifier.wake()
        elif others:
            self.notifier.poll()
        if step.changes.erased_secrets:
            self.store.database.scrub()
        return step.changes
