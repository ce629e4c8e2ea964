"""Join the engine's parts, and hand each event to the one that it concerns."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from runner.engine.jobs.registry import JobRegistry
from runner.engine.jobs.slots import SlotScheduler
from runner.engine.jobs.triggers import Triggers
from runner.engine.runs.advance import RunAdvancer
from runner.engine.runs.child_runs import Children
from runner.engine.runs.notifications import NotificationRules
from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.runs.submit import RunSubmitter
from runner.engine.state.handled_files import conclude_files
from runner.engine.state.history import HistoryCache
from runner.engine.state.listeners import OTHERS
from runner.engine.state.messages import (
    Approval,
    Cancellation,
    ClockSetBack,
    Downtime,
    Event,
    ForeignWork,
    Orphan,
    Probed,
    Reopening,
    RunRequest,
    Shutdown,
    Step,
    Workflows,
)
from runner.engine.state.state import EngineState, Environment
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.gates import Gates
from runner.engine.waiting.watches import OpenProbes
from runner.model.history import History
from runner.model.launch import Ended, NeverBegan


class Engine:
    def __init__(self, owner: str, jobs: int, history: History, environment: Environment) -> None:
        self.ledger = ledger = EngineState(owner, environment)
        self.memory = HistoryCache(ledger, history)
        self.questions = OpenProbes(ledger)
        self.limits = Limits(ledger, jobs)
        self.gates = Gates(ledger, self.memory, self.questions, self.limits)
        self.progress = RunAdvancer(ledger, self.limits, self.gates, NotificationRules(ledger, self.memory))
        self.admission = OverlapPolicy(ledger, self.progress)
        self.ownership = RunSubmitter(ledger, self.admission)
        self.progress.attempts.children = Children(ledger, self.gates, self.progress.attempts, self.ownership)
        self.roster = JobRegistry(ledger, self.memory)
        self.slots = SlotScheduler(ledger, self.roster, self.admission, jobs)
        self.triggers = Triggers(ledger, self.memory, self.questions, self.admission, self.roster)
        self.roster.starters = [self.slots, self.triggers]
        ledger.run_watchers.append(partial(conclude_files, self.memory))
        self._handlers: dict[type, Callable[[Any], object]] = {
            Ended: self.progress.attempts.ended,
            NeverBegan: self.progress.attempts.never_began,
            Workflows: self.roster.load,
            Probed: self.questions.answered,
            ForeignWork: self._see_others,
            RunRequest: self.ownership.request,
            Reopening: self.ownership.reopen,
            Approval: self.progress.approve,
            Orphan: self.ownership.adopt,
            Cancellation: self._cancel,
            Downtime: self._wake_up,
            ClockSetBack: self._follow_clock,
            Shutdown: self._shut_down,
        }

    def successor(self) -> "Engine":
        """An empty engine of the same owner, which has not been asleep."""
        engine = Engine(self.ledger.owner, self.limits.jobs, self.memory.history, self.ledger.environment)
        engine.ledger.leading, engine.slots.awake_since = self.ledger.leading, self.slots.awake_since
        engine.slots.next_claim = self.slots.next_claim
        engine.limits.has_workers, engine.limits.budget = self.limits.has_workers, self.limits.budget
        return engine

    def step(self, now: float, events: Iterable[Event] = ()) -> Step:
        ledger = self.ledger
        ledger.now = now
        for event in events:
            self._handlers[type(event)](event)
        ledger.settle()
        while True:
            for task in self.limits.startable():
                self.progress.start(task)
            if not (ledger.deferred or ledger.pending):
                break
            ledger.settle()
        return ledger.take_step()

    def next_due(self) -> float:
        """When a step is next needed, even without an event."""
        return self.ledger.timers.next_due()

    def has_work(self, until: float) -> bool:
        """Whether a process or a probe is out, or an attempt is due or a file settles by then."""
        if self.ledger.attempts or self.questions.open or self.ledger.pending:
            return True
        if any(settled <= until for settled in self.questions.settling.values()):
            return True
        tasks = (task for run in self.ledger.runs.values() if run.active for task in run.all_tasks())
        return bool(self.limits.budget) and any(self.ledger.now < (task.not_before or 0) <= until for task in tasks)

    def _see_others(self, event: ForeignWork) -> None:
        self.memory.see(event)
        self.triggers.see(event)
        self.admission.see(event)
        self.limits.see_pools(event.pools)
        self.limits.see_running(event.scheduled_tasks)
        self.roster.see_pauses(event.paused)
        self.ledger.announce(OTHERS)

    def _cancel(self, event: Cancellation) -> None:
        if run := self.ledger.runs.get(event.run):
            self.progress.end_early(run, "cancelled", event.reason)

    def _wake_up(self, _: Downtime) -> None:
        self.slots.awake_since = self.ledger.now

    def _follow_clock(self, event: ClockSetBack) -> None:
        self.ledger.move_back(event.seconds)
        self.memory.forget_the_future()

    def _shut_down(self, event: Shutdown) -> None:
        self.ledger.stopping = True
        if event.interrupt:
            for task in self.ledger.attempts.values():
                self.progress.attempts.stop(task, "interrupt")
