"""Take a run through its graph: let each task go when its needs allow, and end the run when all have ended."""

from collections.abc import Sequence
from functools import partial

from runner.actions import is_join
from runner.engine.runs.notifications import NotificationRules
from runner.engine.runs.reasons import how_ended, why_begun, why_not
from runner.engine.runs.task_graph import UNSEEN, count_need, create_tasks, restore_tasks
from runner.engine.state.live import LiveRun, LiveTask, NeedStatus, Phase, stop_listening
from runner.engine.state.messages import Approval
from runner.engine.state.state import EngineState
from runner.engine.state.work_queue import Rank
from runner.engine.tasks.attempts import Attempts
from runner.engine.tasks.foreach import ForeachTasks
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.gates import Gates
from runner.model.outcomes import outcome, verdict
from runner.model.reasons import Reason
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED, RunState, TaskState
from runner.timing import format_duration


class RunAdvancer:
    def __init__(self, state: EngineState, limits: Limits, gates: Gates, notifications: NotificationRules) -> None:
        self.state, self.limits, self.gates, self.notifications = state, limits, gates, notifications
        self.history = gates.history
        self.attempts = Attempts(state, limits, gates, self.finish_task)
        self.foreach = ForeachTasks(state, gates, self.attempts, self.finish_task)

    def restore(self, run: LiveRun, records: Sequence[TaskRun]) -> None:
        """Rebuild a stored run's tasks, leaving them at rest until `begin`."""
        restore_tasks(run, records, self.limits)
        for task in run.tasks.values():
            if task.is_group:
                self.foreach.link(task)
            elif result := outcome(task.state, task.definition):
                run.unfinished -= 1
                for follower in task.followers:
                    count_need(follower, result)
        for task in run.all_tasks():
            if task.secret is not None:
                run.secret_holders.append(task)
            if task.state == "running" and not task.is_group:
                self.attempts.adopt(task)

    def begin(self, run: LiveRun) -> None:
        """Let a run's tasks go, for the first time or after `restore`."""
        self.state.timers.cancel(run.timer)
        run.active = True
        if not run.tasks:
            create_tasks(run, self.limits)
            self.state.changes.records.update(dict.fromkeys(run.tasks.values()))
        if run.state == "queued":
            run.started = self.state.now if run.started is None else run.started
            run.reopened = run.reopened and self.state.now
            self.history.run_started(run)
            self.state.set_run(run, "running", why_begun(run, self.state.now))
        if (timeout := run.workflow_def.timeout) is not None:
            reason = Reason(f"the run timed out after {format_duration(timeout)}", "timeout")
            expire = partial(self.end_early, run, "failed", reason)
            run.timer = self.state.timers.set((run.reopened or run.started or 0) + timeout, Rank.END, expire)
        for task in list(run.all_tasks()):
            if task.phase is Phase.CLEARED:
                (self._clear if task.item is None else self.attempts.queue)(task)
            elif task.phase is Phase.NEEDS and task.outside:
                self.gates.follow_outside_needs(task, self._outside_needs_ended)
            elif task.phase is Phase.NEEDS:
                self._consider(task)

    def start(self, task: LiveTask) -> None:
        """Start a task that has been given capacity. If it had to wait for that, its conditions may no longer hold."""
        definition = task.definition
        has_conditions = (definition.when or definition.if_) and not (task.tries or task.group or task.approved)
        if has_conditions and task.phase is Phase.DELAYED:
            task.enter(Phase.RECHECKING)
            self.gates.open_task(task, partial(self._confirmed, task), partial(self.finish_task, task))
        else:
            self.attempts.start(task)

    def approve(self, event: Approval) -> None:
        run = self.state.runs.get(event.run)
        if run and (task := run.tasks.get(event.task)) and not task.approved:
            task.approved = True
            self.state.touch(task)
            if task.phase is Phase.APPROVAL and run.active:
                self._clear(task)

    def end_early(self, run: LiveRun, state: RunState, reason: Reason) -> None:
        """Stop what is running and start no more; the run ends in `state` once its processes have gone."""
        if run.ended is not None:
            return
        if not run.ending:
            run.ending, run.reason = state, reason
            self.state.touch(run)
        run.active = False
        if not run.unfinished:
            self.state.set_run(run, *how_ended(run))
        for task in list(run.all_tasks()):
            if task.state == "running":
                if not task.is_group:  # which ends with its instances
                    self.attempts.stop(task, "cancel")
            elif task.state in TASK_UNFINISHED:
                self.finish_task(task, "cancelled", run.reason)

    def finish_task(self, task: LiveTask, state: TaskState, reason: Reason) -> None:
        run = task.live_run
        if task.timer or task.expiry or task.listener:
            self.state.timers.cancel(task.timer)
            self.state.timers.cancel(task.expiry)
            stop_listening(task)
            self.limits.release_reserved(task)
        task.enter(Phase.ENDED)
        task.not_before = None
        if task.ended is None:
            task.ended = self.state.now
        self.state.set_task(task, state, reason)
        if group := task.group:
            group.unfinished -= 1
            self.foreach.gather(group)
            return
        if state != "success" or task.definition.notify:
            self.notifications.task_ending(task)
        self.history.task_ended(task)
        run.unfinished -= 1
        if not run.unfinished:
            self.state.set_run(run, *how_ended(run))
        elif task.followers:
            self.state.pending.append(partial(self._tell_followers, task))

    def _tell_followers(self, task: LiveTask) -> None:
        result = outcome(task.state, task.definition)
        for follower in task.followers:
            count_need(follower, result)
            if follower.phase is Phase.NEEDS and task.live_run.active:
                self._consider(follower)

    def _outside_needs_ended(self, task: LiveTask, ended: list[NeedStatus]) -> None:
        task.outside_ended += tuple(ended)
        for status in ended:
            count_need(task, status.outcome)
        self._consider(task)

    def _consider(self, task: LiveTask) -> None:
        definition, counts = task.definition, (task.needs_succeeded, task.needs_failed, task.needs_skipped)
        found = verdict(definition.upon, task.needs, *counts)
        if found == "wait":
            if task.outside and task.needs - sum(counts) == len(task.outside):
                name, status = next(iter(task.outside.items()))
                if status is not UNSEEN:
                    reason = Reason.of("need", f"waiting for '{name}', ", status.words, needs=name)
                    self.gates.hold(task, reason, partial(self.finish_task, task))
            return
        if found != "run":
            if found == "blocked" and (
                failure := next((n for n in task.outside_ended if n.outcome == "failure"), None)
            ):
                task.blocked_by = failure.run or 0
            self.finish_task(task, found, why_not(task, blocked=found == "blocked"))
        elif task.listener or definition.when or definition.if_ or definition.needs_previous:
            task.enter(Phase.CONDITIONS)
            self.gates.open_task(task, partial(self._clear, task), partial(self.finish_task, task))
        else:
            self._clear(task)

    def _confirmed(self, task: LiveTask) -> None:
        if task.phase is Phase.RECHECKING and not self.state.stopping:
            self.attempts.start(task)
        else:
            self.limits.release_reserved(task)
            self._clear(task)

    def _clear(self, task: LiveTask) -> None:
        definition, task.cleared = task.definition, True
        if definition.approval is not None and not task.approved and not self.state.settings.is_simulated:
            task.enter(Phase.APPROVAL)
            self.state.set_task(task, "waiting", Reason(f"waiting for approval: {definition.approval}", "approval"))
        elif definition.foreach is not None:
            self.foreach.open(task)
        elif is_join(definition):
            task.started = self.state.now
            self.history.task_started(task)
            reason = Reason("approved" if task.approved else "its needs were met", "succeeded")
            self.finish_task(task, "success", reason)
        else:
            task.state = "waiting"  # the limits start it in this step, or say what it waits for
            self.attempts.queue(task)
