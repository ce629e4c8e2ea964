"""Join the engine's parts, and hand each event to the one that it concerns."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple

from runner.engine.jobs.registry import JobRegistry
from runner.engine.jobs.slots import SlotScheduler
from runner.engine.jobs.triggers import Triggers
from runner.engine.runs.advance import RunAdvancer
from runner.engine.runs.notifications import NotificationRules
from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.runs.submit import RunSubmitter
from runner.engine.state import messages
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.handled_files import conclude_files
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, LiveTask, ScheduledJob
from runner.engine.state.state import EngineSettings, EngineState
from runner.engine.state.work_queue import OTHERS
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.external_needs import ExternalNeeds
from runner.engine.waiting.gates import Gates
from runner.engine.waiting.watches import OpenProbes
from runner.model.definitions import Workflow
from runner.model.history import History
from runner.model.launch import Ended, NeverBegan
from runner.model.reasons import Reason


class Capacity(NamedTuple):
    is_full: bool  # as many tasks are running as `jobs` allows
    running_elsewhere: int  # of those, how many earlier ticks have
    budget: float
    jobs: int


class Engine:
    """Only `step` changes it. What its properties return is for reading."""

    def __init__(self, settings: EngineSettings, stored: History, awake_since: float | None = None) -> None:
        self._state = state = EngineState(settings, self._handle, self._run_changed)
        self._history = history = HistoryCache(state, stored)
        self._assumed: dict[str, tuple[float, float]] = {}  # by job; see `SlotsAssumed`
        self._probes, self._limits = OpenProbes(state, history), Limits(state)
        self._gates = Gates(history, self._probes, self._limits, ExternalNeeds(history, self._is_assumed))
        self._notifications = NotificationRules(state, history)
        self._advancer = advancer = RunAdvancer(state, self._limits, self._gates, self._notifications)
        self._overlap = OverlapPolicy(state, advancer)
        self._slots = SlotScheduler(history, self._overlap, awake_since)
        self._triggers = Triggers(history, self._probes, self._overlap)
        self._registry = JobRegistry(history, self._slots, self._triggers)
        submitter = RunSubmitter(state, self._overlap)
        self._handlers: dict[type, Callable[[Any], object]] = {
            Ended: advancer.attempts.ended,
            NeverBegan: advancer.attempts.never_began,
            messages.AttemptMoved: advancer.attempts.moved,
            messages.Workflows: self._registry.load,
            messages.Probed: self._probes.answered,
            messages.ForeignWork: self._see_others,
            messages.RunRequest: submitter.request,
            messages.Reopening: submitter.reopen,
            messages.Orphan: submitter.adopt,
            messages.ChildOpened: lambda event: self._overlap.arrive(event.run),
            messages.Approval: advancer.approve,
            messages.Cancellation: self._cancel,
            messages.Downtime: self._wake_up,
            messages.ClockSetBack: self._follow_clock,
            messages.Shutdown: self._shut_down,
            messages.Committed: history.forget_ended,
            messages.LimitsChanged: self._limits.change,
            messages.Supervisors: partial(setattr, state, "supervisors"),
            messages.TickStarted: lambda event: setattr(state, "tick_started", event.at),
            messages.JobsEnd: lambda event: state.job_ends.update(event.until),
            messages.SlotsAssumed: self._assume_slots,
            messages.OutcomesAssumed: self._assume_outcomes,
        }

    def successor(self) -> "Engine":
        """An empty engine of the same owner, which has not been asleep."""
        settings = self._state.settings._replace(jobs=self._limits.jobs)
        engine = Engine(settings, self._history.stored, self._slots.awake_since)
        engine._limits.budget = self._limits.budget
        return engine

    def step(self, now: float, events: Iterable[messages.Event], counters: messages.EngineCounters) -> messages.Step:
        state = self._state
        state.now, (state.next_run_id, state.serial) = now, counters
        for event in events:
            self._handlers[type(event)](event)
        state.settle()
        while True:
            for task in self._limits.startable():
                self._advancer.start(task)
            if not (state.deferred or state.pending):
                break
            state.settle()
        return state.take_step()

    def next_due(self) -> float:
        """When a step is next needed, even without an event."""
        return self._state.timers.next_due()

    def has_work(self, until: float) -> bool:
        """Whether a process or a probe is running, or an attempt is due or a file settles by then."""
        state = self._state
        if state.attempts or self.is_probing or any(settled <= until for settled in self._probes.settling.values()):
            return True
        tasks = (task for run in state.runs.values() if run.active for task in run.all_tasks())
        return bool(self._limits.budget) and any(state.now < (task.not_before or 0) <= until for task in tasks)

    def facts(self, task: LiveTask) -> ConditionFacts:
        return self._gates.facts(task)

    @property
    def workflows(self) -> Mapping[str, Workflow]:
        return self._history.workflows

    @property
    def jobs(self) -> Mapping[str, ScheduledJob]:
        return MappingProxyType(self._state.jobs)

    @property
    def runs(self) -> Mapping[int, LiveRun]:
        """The unfinished ones."""
        return MappingProxyType(self._state.runs)

    @property
    def recent_runs(self) -> Mapping[int, LiveRun]:
        """The unfinished ones, and those that have ended since the last `Committed`."""
        return MappingProxyType(self._history.recent)

    @property
    def attempts(self) -> Mapping[str, LiveTask]:
        return MappingProxyType(self._state.attempts)

    @property
    def capacity(self) -> Capacity:
        limits = self._limits
        return Capacity(limits.running >= limits.jobs, limits.running_elsewhere, limits.budget, limits.jobs)

    @property
    def is_probing(self) -> bool:
        return bool(self._probes.open)

    @property
    def is_stopping(self) -> bool:
        return self._state.stopping

    def _handle(self, event: messages.Event) -> None:
        self._handlers[type(event)](event)

    def _run_changed(self, run: LiveRun) -> None:
        self._notifications.run_changed(run)  # first, since a recovery shows only against the summary as it was
        self._history.run_changed(run)
        self._overlap.run_changed(run)
        self._advancer.attempts.children.run_changed(run)
        self._slots.run_changed(run)
        conclude_files(self._history, run)

    def _see_others(self, event: messages.ForeignWork) -> None:
        self._history.see(event)
        self._triggers.see(event)
        self._overlap.see(event)
        self._limits.see_pools(event.pools)
        self._limits.see_running(event.scheduled_tasks)
        self._registry.see_pauses(event.paused)
        self._state.announce(OTHERS)

    def _cancel(self, event: messages.Cancellation) -> None:
        if run := self._state.runs.get(event.run):
            self._advancer.end_early(run, "cancelled", Reason.of("cancelled", event.reason))

    def _wake_up(self, _: messages.Downtime) -> None:
        self._slots.awake_since = self._state.now

    def _follow_clock(self, event: messages.ClockSetBack) -> None:
        self._state.move_back(event.seconds)
        self._history.forget_the_future()

    def _shut_down(self, event: messages.Shutdown) -> None:
        self._state.stopping = True
        if event.interrupt:
            for task in self._state.attempts.values():
                self._advancer.attempts.stop(task, "interrupt")

    def _assume_slots(self, event: messages.SlotsAssumed) -> None:
        for job in (job for workflow in self.workflows.values() for job in workflow.jobs):
            if job_state := self._history.job_state(job.name):
                self._history.job_states[job.name] = job_state
                self._assumed[job.name], job_state.cursor = (job_state.cursor, event.until), event.until

    def _assume_outcomes(self, _: messages.OutcomesAssumed) -> None:
        for job_state in self._history.job_states.values():
            job_state.triggered_serial = self._state.serial

    def _is_assumed(self, job: str, slot: float) -> bool:
        after, until = self._assumed.get(job, (inf, inf))
        return after < slot <= until or slot > self._state.job_ends.get(job, inf)
