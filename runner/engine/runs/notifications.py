"""Decide who is told what: `failure`, `recovery`, `success`, `missed` and `late`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from runner.conditions import parse_template
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, LiveTask
from runner.engine.state.state import EngineState
from runner.engine.state.work_queue import Rank, Timer
from runner.model.definitions import Notify, Workflow
from runner.model.job_state import MOMENT
from runner.model.records import Notification, TaskRun, job_key
from runner.model.states import RUN_UNFINISHED, TASK_UNFINISHED, NotificationEvent
from runner.timing import format_duration

# Failures that come close together share a notification, but a long run does not sit on its first.
FAILURE_BATCH_INTERVAL = 60.0
MAX_RUNS_LOOKED_BACK = 100


class NotificationRules:
    def __init__(self, state: EngineState, history: HistoryCache) -> None:
        self.state, self.history = state, history
        self._timers: dict[int, dict[str, Timer]] = {}  # by run and event
        self._late_by_workflow: dict[str, tuple[Workflow, dict[str, Notify]]] = {}

    def task_ending(self, task: LiveTask) -> None:
        """Call before its summary is changed."""
        run, own = task.live_run, task.definition.notify
        if own and task.name != run.job_def.head:
            if _has_failed(task):
                if not self._fails_again(task):
                    self._notify(run, own, "failure", f"'{task.name}' failed: {task.reason}", [task])
            elif task.state == "success":
                self._succeeded(run, own, f"'{task.name}' succeeded", recovered=self._task_recovers(task))
        elif task.fails_its_run and self._of_run(run):
            self._later(run, "failure", self.state.now + FAILURE_BATCH_INTERVAL, partial(self._failed, run))

    def run_changed(self, run: LiveRun) -> None:
        if run.state in RUN_UNFINISHED:
            self._watch_for_lateness(run)
            return
        timers = self._timers.pop(run.id, {})
        for timer in timers.values():
            self.state.timers.cancel(timer)
        if not (notify := self._of_run(run)):
            self._notify_for_tasks(run)
            return
        if run.state == "failed" or "failure" in timers:  # A cancel does not hide an earlier failure.
            self._failed(run)
        elif run.state == "missed":
            self._notify(run, notify, "missed", run.reason)
        elif run.state == "success":
            recovered = any(self._job_recovers(job, run) for job in run.jobs)
            self._succeeded(run, notify, run.reason, recovered=recovered)
        elif run.state == "skipped" and run.stand_in and self._is_second_skip(run):
            self._notify(run, notify, "late", f"run {run.stand_in} is unfinished, so two runs in a row were skipped")

    def _notify_for_tasks(self, run: LiveRun) -> None:
        """Where only tasks have a `notify`, nobody else would hear that they were missed or that their run failed."""
        if run.state not in ("missed", "failed") or run.workflow_def.notify_of(run.job):
            return
        if run.state == "failed" and (
            self._repeats_failure(run) or any(task.fails_its_run for task in run.tasks.values())
        ):
            return
        event: NotificationEvent = "missed" if run.state == "missed" else "failure"
        done = {name for name, task in run.tasks.items() if task.state == "success"}
        own = (task.notify for name, task in run.workflow_def.tasks.items() if name in run.names and name not in done)
        to = [url for notify in own if notify and event in notify.events for url in notify.to]
        self._notify(run, Notify(list(dict.fromkeys(to))), event, run.reason)

    def _failed(self, run: LiveRun) -> None:
        failed = [task for task in run.tasks.values() if task.fails_its_run]
        unreported = [task for task in failed if not task.definition.notify or task.name == run.job_def.head]
        unreported = [task for task in unreported if not self._fails_again(task)]
        mark = f"failure of {len(unreported)}"
        if (
            (unreported or not (failed or self._repeats_failure(run)))
            and mark not in (run.notified or ())
            and (notify := self._of_run(run))
        ):
            self._mark(run, mark)
            still = f"'{unreported[0].name}' failed: {unreported[0].reason}" if unreported else ""
            still += "; the run continues" if run.ended is None else f"; the run was then {run.state}"
            self._notify(run, notify, "failure", run.reason if run.state == "failed" else still, unreported)

    def _repeats_failure(self, run: LiveRun) -> bool:
        """A streak of failures over the same work is reported once."""
        earlier = self.history.run(run.repeats) if run.repeats else None
        return earlier is not None and earlier.state == "failed"

    def _fails_again(self, task: LiveTask) -> bool:
        run = task.live_run
        return self._repeats_failure(run) and _has_failed(self.history.task(run.repeats or 0, task.name))

    def _succeeded(self, run: LiveRun, notify: Notify, reason: str, *, recovered: bool) -> None:
        self._notify(run, notify, "recovery" if recovered and "recovery" in notify.events else "success", reason)

    def _job_recovers(self, job: str, run: LiveRun) -> bool:
        """Skipped and cancelled runs in between neither make a failure nor end one."""
        last = self.history.summary(job_key(job))
        if last.failed_serial <= last.succeeded_serial or last.ended_run is None:
            return False
        if last.ended_run == run.id:  # It has been retried.
            return True
        before = self.history.run(last.ended_run)
        for _ in range(MAX_RUNS_LOOKED_BACK):
            if before and before.state in ("failed", "success"):
                return before.state == "failed"
            if before is None or before.slot is None:
                break
            before = self.history.run_at(job, before.slot - MOMENT)
        return last.outcome == "neither"

    def _task_recovers(self, task: LiveTask) -> bool:
        last = self.history.summary(task.key)
        if last.ended_run == task.run:  # Its run has been retried.
            return task.attempts_before > 0
        before = self.history.task(last.ended_run, task.name) if last.ended_run else None
        if before and before.state == "skipped":
            return last.failed_serial > last.succeeded_serial
        return _has_failed(before)

    def _watch_for_lateness(self, run: LiveRun) -> None:
        if run.is_rerun:
            return
        own = self._tasks_with_late(run.workflow_def).items()
        tasks = [(name, notify) for name, notify in own if name in run.names and name != run.job_def.head]
        for name, notify in [("", self._of_run(run)), *tasks]:
            if notify and notify.late is not None and (mark := f"late/{name}") not in (run.notified or ()):
                self._later(run, mark, run.due + notify.late, partial(self._late, run, name, notify, mark))

    def _late(self, run: LiveRun, name: str, notify: Notify, mark: str) -> None:
        """Of that task or, with no name, of the run."""
        if name not in run.tasks or run.tasks[name].state in TASK_UNFINISHED:
            self._mark(run, mark)
            subject, delay = f"'{name}'" if name else "the run", format_duration(notify.late or 0)
            self._notify(run, notify, "late", f"{subject} is unfinished {delay} after it was due")

    def _tasks_with_late(self, workflow: Workflow) -> dict[str, Notify]:
        known = self._late_by_workflow.get(workflow.name)
        if known is None or known[0] is not workflow:
            own = ((name, task.notify) for name, task in workflow.tasks.items())
            found = {name: notify for name, notify in own if notify and notify.late is not None}
            known = self._late_by_workflow[workflow.name] = workflow, found
        return known[1]

    def _is_second_skip(self, run: LiveRun) -> bool:
        def skipped_before(later: float | None) -> float | None:
            earlier = self.history.run_at(run.job, later - MOMENT) if later is not None else None
            return earlier.slot if earlier and earlier.state == "skipped" and earlier.stand_in == run.stand_in else None

        first = skipped_before(run.slot)
        return first is not None and skipped_before(first) is None

    def _of_run(self, run: LiveRun) -> Notify | None:
        notify = run.workflow_def.notify_of(run.job)
        if notify and run.parent_run and (parent := self.state.runs.get(run.parent_run)):
            is_same = notify == parent.workflow_def.notify and self._values(notify, run) == self._values(notify, parent)
            return None if is_same else notify  # The parent will notify the same people.
        return notify

    def _values(self, notify: Notify, run: LiveRun) -> list[Any]:
        """Those that its addresses are filled in with."""
        environment = self.state.settings.environment
        return [
            (environment(run.workflow_def, None, None) if kind == "env" else run.params or {}).get(name)
            for url in notify.to
            for kind, name in parse_template(url).references
        ]

    def _later(self, run: LiveRun, event: str, due: float, action: Callable[[], None]) -> None:
        timers = self._timers.setdefault(run.id, {})
        if event not in timers:
            timers[event] = self.state.timers.set(due, Rank.LOOK, action)

    def _mark(self, run: LiveRun, mark: str) -> None:
        run.notified = [*(run.notified or ()), mark]
        self.state.touch(run)

    def _notify(
        self, run: LiveRun, notify: Notify, event: NotificationEvent, reason: str, tasks: Sequence[LiveTask] = ()
    ) -> None:
        if event in notify.events and notify.to:
            names = [task.name for task in tasks]
            notification = Notification(run.id, event, self.state.now, notify.to, str(reason), names)
            self.state.changes.notifications.append(notification)


def _has_failed(task: TaskRun | None) -> bool:
    return task is not None and (task.state == "failed" or task.blocked_by is not None)
