"""The jobs that this engine schedules, each with what is remembered of it."""

from collections.abc import Collection

from runner.engine.jobs.slots import SlotScheduler
from runner.engine.jobs.triggers import Triggers
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import ScheduledJob
from runner.engine.state.messages import Workflows
from runner.engine.state.work_queue import OTHERS
from runner.model.definitions import Job, Workflow
from runner.model.job_state import JobState


class JobRegistry:
    def __init__(self, history: HistoryCache, slots: SlotScheduler, triggers: Triggers) -> None:
        self.state, self.history, self.slots, self.triggers = history.state, history, slots, triggers
        self._paused: frozenset[str] = frozenset()

    def load(self, event: Workflows) -> None:
        history = self.history
        history.workflows, self.state.boot = event.workflows, event.boot
        before, self.state.jobs = self.state.jobs, {}
        for workflow in (event.workflows[name] for name in event.scheduled):
            for job in workflow.jobs:
                if (entry := before.get(job.name)) and entry.workflow is workflow:
                    self.state.jobs[job.name] = before.pop(job.name)
                    if entry.listener:
                        entry.listener.notify()  # The workflows that it names may have other jobs now.
                    continue
                job_state = history.job_state(job.name) or self._first_state(workflow, job, event.first_seen)
                history.job_states[job.name] = job_state
                self.state.jobs[job.name] = entry = ScheduledJob(workflow, job, job_state)
                self.restart(entry)
        for entry in before.values():
            self._stop_watching(entry)
            if entry.job.name not in self.state.jobs:
                del history.job_states[entry.job.name]
        self.state.announce(OTHERS)

    def restart(self, entry: ScheduledJob) -> None:
        self._stop_watching(entry)
        job_state, changes = entry.state, self.state.changes
        if job_state.see(entry.job.rule, entry.is_on, self.state.now) or job_state.eras[-1].since > self.state.now:
            changes.jobs[job_state.name] = job_state
            # If it was resumed while the clock was ahead, this is how the store learns of it.
            changes.at = max(changes.at, job_state.eras[-1].since)
        self.slots.schedule(entry)
        self.triggers.schedule(entry)

    def see_pauses(self, paused: Collection[str]) -> None:
        for name in self._paused.symmetric_difference(paused):
            if (entry := self.state.jobs.get(name)) and (job_state := self.history.stored.job_state(name)):
                entry.state = self.history.job_states[name] = job_state
                self.restart(entry)
        self._paused = frozenset(paused)

    def _first_state(self, workflow: Workflow, job: Job, first_seen: float | None) -> JobState:
        since = self.state.now if first_seen is None else first_seen
        job_state = self.state.changes.jobs[job.name] = JobState(job.name, since, since, [])
        job_state.first_serial = self.state.serial
        job_state.see(job.rule, workflow.enabled, since)
        return job_state

    def _stop_watching(self, entry: ScheduledJob) -> None:
        entry.held = False
        self.state.timers.cancel(entry.timer)
        if entry.listener:
            entry.listener.close()
            entry.listener = None
