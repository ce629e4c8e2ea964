"""The jobs that this engine schedules, each with what is remembered of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

from runner.engine.ledger import Ledger
from runner.engine.listeners import OTHERS, Listener
from runner.engine.memory import Memory
from runner.engine.messages import Workflows
from runner.engine.timers import Timer
from runner.model.cursors import JobState
from runner.model.definitions import Job, Workflow


@dataclass(slots=True, eq=False)
class Entry:
    workflow: Workflow
    job: Job
    state: JobState
    horizon: float = inf  # no later slot fires
    timer: Timer | None = None
    listener: Listener | None = None
    held: bool = False  # it owes slots, but has enough runs waiting

    @property
    def is_on(self) -> bool:
        return self.workflow.enabled


class Starter(Protocol):
    def take_up(self, entry: Entry) -> None: ...


class Roster:
    def __init__(self, ledger: Ledger, memory: Memory) -> None:
        self.ledger, self.memory = ledger, memory
        self.entries: dict[str, Entry] = {}
        self.starters: Sequence[Starter] = ()
        self.boot = ""

    def load(self, event: Workflows) -> None:
        ledger, memory = self.ledger, self.memory
        memory.workflows, self.boot = event.workflows, event.boot
        before, self.entries = self.entries, {}
        for workflow in (event.workflows[name] for name in event.scheduled):
            for job in workflow.jobs:
                if (entry := before.get(job.name)) and entry.workflow is workflow:
                    self.entries[job.name] = before.pop(job.name)
                    if entry.listener:
                        entry.listener.poke()  # The workflows that it names may have other jobs now.
                    continue
                state = memory.job_state(job.name)
                state = state or JobState(job.name, ledger.now, ledger.now, [], first_serial=ledger.serial)
                memory.job_states[job.name] = state
                self.entries[job.name] = entry = Entry(workflow, job, state)
                self.restart(entry)
        for entry in before.values():
            self._put_down(entry)
            if entry.job.name not in self.entries:
                del memory.job_states[entry.job.name]
        ledger.announce(OTHERS)

    def restart(self, entry: Entry) -> None:
        self._put_down(entry)
        if entry.state.see(entry.job.rule, entry.is_on, self.ledger.now):
            self.ledger.changes.jobs[entry.job.name] = entry.state
        for starter in self.starters:
            starter.take_up(entry)

    def _put_down(self, entry: Entry) -> None:
        entry.held = False
        self.ledger.timers.cancel(entry.timer)
        if entry.listener:
            entry.listener.close()
            entry.listener = None
