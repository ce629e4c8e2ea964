"""Join the engine's parts, and hand each event to the one that it concerns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from runner.engine.admission import Admission
from runner.engine.ledger import Ledger
from runner.engine.limits import Limits
from runner.engine.live import LiveRun, stored_fields
from runner.engine.messages import (
    Cancellation,
    Downtime,
    Event,
    ForeignWork,
    Orphan,
    RunRequest,
    Shutdown,
    Step,
    Workflows,
)
from runner.engine.progress import Progress
from runner.engine.slots import Slots
from runner.model.attempts import Ended, NeverBegan


class Engine:
    def __init__(self, owner: str, jobs: int) -> None:
        self.ledger = Ledger(owner)
        self.limits = Limits(self.ledger, jobs)
        self.progress = Progress(self.ledger, self.limits)
        self.admission = Admission(self.ledger, self.progress)
        self.slots = Slots(self.ledger, self.admission, jobs)
        self._handlers: dict[type, Callable[[Any], None]] = {
            Ended: self.progress.attempts.ended,
            NeverBegan: self.progress.attempts.never_began,
            Workflows: self.slots.load,
            ForeignWork: self.admission.see,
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
        while action := ledger.timers.take_due(now):
            action()
            ledger.settle()
        for task in self.limits.startable():
            self.progress.attempts.start(task)
        return ledger.take_step()

    def next_due(self) -> float:
        """When a step is next needed, even without an event."""
        return self.ledger.timers.next_due()

    def _run_by_hand(self, event: RunRequest) -> None:
        job = event.workflow.job(event.job)._replace(name=event.job)
        self.admission.arrive(self.ledger.open_run(event.workflow, job, "hand", only=event.only))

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
