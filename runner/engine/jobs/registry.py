"""The jobs that this engine schedules, each with what is remembered of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Protocol

from runner.engine.state.history import HistoryCache
from runner.engine.state.listeners import OTHERS, Listener
from runner.engine.state.messages import Workflows
from runner.engine.state.state import EngineState
from runner.engine.state.timers import Timer
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState


@dataclass(slots=True, eq=False, repr=False)
class ScheduledJob:
    """A job that is being scheduled."""

    workflow: Workflow
    job: Job
    state: JobState
    horizon: float = inf  # no later slot fires
    timer: Timer | None = None
    listener: Listener | None = None
    held: bool = False  # it owes slots, but has enough runs waiting
    has_fired: bool = False  # its condition has started a run since this engine began

    @property
    def is_on(self) -> bool:
        return self.workflow.enabled and not self.state.paused


class Starter(Protocol):
    def take_up(self, entry: ScheduledJob) -> None: ...


class JobRegistry:
    def __init__(self, ledger: EngineState, memory: HistoryCache) -> None:
        self.ledger, self.memory = ledger, memory
        self.entries: dict[str, ScheduledJob] = {}
        self._paused: frozenset[str] = frozenset()
        self.starters: Sequence[Starter] = ()
        self.boot = ""
        self.horizon = inf  # for a tick: no later slot fires, and no condition starts a second run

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
                state = memory.job_state(job.name) or self._first_state(workflow, job, event.first_seen)
                memory.job_states[job.name] = state
                self.entries[job.name] = entry = ScheduledJob(workflow, job, state)
                self.restart(entry)
        for entry in before.values():
            self._put_down(entry)
            if entry.job.name not in self.entries:
                del memory.job_states[entry.job.name]
        ledger.announce(OTHERS)

    def restart(self, entry: ScheduledJob) -> None:
        self._put_down(entry)
        state, changes = entry.state, self.ledger.changes
        if state.see(entry.job.rule, entry.is_on, self.ledger.now) or state.eras[-1].since > self.ledger.now:
            changes.jobs[state.name] = state
            # If it was resumed while the clock was ahead, this is how the store comes to know of that.
            changes.at = max(changes.at, state.eras[-1].since)
        for starter in self.starters:
            starter.take_up(entry)

    def set_horizon(self, horizon: float) -> None:
        self.horizon = horizon
        self.ledger.pending.extend(partial(self.restart, entry) for entry in self.entries.values())

    def see_pauses(self, paused: Collection[str]) -> None:
        for name in self._paused.symmetric_difference(paused):
            if (entry := self.entries.get(name)) and (state := self.memory.history.job_state(name)):
                entry.state = self.memory.job_states[name] = state
                self.restart(entry)
        self._paused = frozenset(paused)

    def _first_state(self, workflow: Workflow, job: Job, first_seen: float | None) -> JobState:
        since = self.ledger.now if first_seen is None else first_seen
        state = self.ledger.changes.jobs[job.name] = JobState(job.name, since, since, [])
        state.first_serial = self.ledger.serial
        state.see(job.rule, workflow.enabled, since)
        return state

    def _put_down(self, entry: ScheduledJob) -> None:
        entry.held = False
        self.ledger.timers.cancel(entry.timer)
        if entry.listener:
            entry.listener.close()
            entry.listener = None
