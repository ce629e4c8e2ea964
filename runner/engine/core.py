"""Join the engine's parts, and hand each event to the one that it concerns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from runner.engine.admission import Admission
from runner.engine.gates import Gates
from runner.engine.ledger import Environment, Ledger
from runner.engine.limits import Limits
from runner.engine.listeners import OTHERS
from runner.engine.live import LiveRun, stored_fields
from runner.engine.memory import Memory
from runner.engine.messages import (
    Cancellation,
    Downtime,
    Event,
    ForeignWork,
    Orphan,
    Probed,
    RunRequest,
    Shutdown,
    Step,
    Workflows,
)
from runner.engine.progress import Progress
from runner.engine.roster import Roster
from runner.engine.slots import Slots
from runner.engine.triggers import Triggers
from runner.engine.watches import Questions
from runner.model.attempts import Ended, NeverBegan
from runner.model.history import History


class Engine:
    def __init__(self, owner: str, jobs: int, history: History, environment: Environment) -> None:
        self.ledger = ledger = Ledger(owner, environment)
        self.memory = Memory(ledger, history)
        self.questions = Questions(ledger)
        self.gates = Gates(ledger, self.memory, self.questions)
        self.limits = Limits(ledger, jobs)
        self.progress = Progress(ledger, self.limits, self.gates)
        self.admission = Admission(ledger, self.progress)
        self.roster = Roster(ledger, self.memory)
        self.slots = Slots(ledger, self.roster, self.admission, jobs)
        self.roster.starters = [self.slots, Triggers(ledger, self.memory, self.questions, self.admission)]
        self._handlers: dict[type, Callable[[Any], None]] = {
            Ended: self.progress.attempts.ended,
            NeverBegan: self.progress.attempts.never_began,
            Workflows: self.roster.load,
            Probed: self.questions.answered,
            ForeignWork: self._see_others,
            RunRequest: self._run_by_hand,
            Orphan: self._adopt,
            Cancellation: self._cancel,
            Downtime: self._wake_up,
            Shutdown: self._shut_down,
        }

    def step(self, now: float, events: Iterable[Event] = ()) -> Step:
        ledger = self.ledger
        ledger.now = now
        for event in events:
            self._handlers[type(event)](event)
        ledger.settle()
        while True:
            for task in self.limits.startable():
                self.progress.start(task)
            if not (ledger.second_looks or ledger.agenda):
                break
            ledger.settle()
        return ledger.take_step()

    def next_due(self) -> float:
        """When a step is next needed, even without an event."""
        return self.ledger.timers.next_due()

    def _run_by_hand(self, event: RunRequest) -> None:
        job = event.workflow.job(event.job)._replace(name=event.job)
        run = self.ledger.open_run(event.workflow, job, "hand", only=event.only)
        run.forced = event.forced
        self.admission.arrive(run)

    def _see_others(self, event: ForeignWork) -> None:
        self.memory.see(event)
        self.admission.see(event)
        self.ledger.announce(OTHERS)

    def _adopt(self, event: Orphan) -> None:
        ledger, workflow = self.ledger, event.workflow
        run = LiveRun(
            *stored_fields(replace(event.run, owner=ledger.owner)),
            flow=workflow,
            policy=workflow.job(event.run.job),
            names=frozenset(event.run.task_names(workflow)),
        )
        ledger.runs[run.id] = run
        if run.state == "running" and not run.ending:
            run.reason = "going on after a restart"
        ledger.touch(run)
        self.memory.note(run)
        self.slots.note(run)
        self.progress.restore(run, event.tasks)
        self.admission.resume(run)
        if run.ending or event.cancel:
            self.progress.end_early(run, "cancelled", event.cancel or run.reason)

    def _cancel(self, event: Cancellation) -> None:
        if run := self.ledger.runs.get(event.run):
            self.progress.end_early(run, "cancelled", event.reason)

    def _wake_up(self, _: Downtime) -> None:
        self.slots.awake_since = self.ledger.now

    def _shut_down(self, event: Shutdown) -> None:
        self.ledger.stopping = True
        if event.interrupt:
            for task in self.ledger.attempts.values():
                self.progress.attempts.stop(task, "interrupt")
