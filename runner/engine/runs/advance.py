"""Take a run through its graph: let each task go when its needs allow, and end the run when all have ended."""

from collections.abc import Sequence
from functools import partial

from runner.actions import is_join
from runner.engine.runs.notifications import NotificationRules
from runner.engine.runs.reasons import how_ended, why_begun, why_not
from runner.engine.runs.task_graph import UNSEEN, count_need, create_tasks, restore_tasks
from runner.engine.state.live import LiveRun, LiveTask, stop_listening
from runner.engine.state.messages import Approval
from runner.engine.state.state import EngineState
from runner.engine.state.timers import Rank
from runner.engine.tasks.attempts import Attempts
from runner.engine.tasks.foreach import ForeachTasks
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.external_needs import NeedStatus
from runner.engine.waiting.gates import Gates
from runner.model.outcomes import outcome, verdict
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED, RunState, TaskState
from runner.timing import format_duration


class RunAdvancer:
    def __init__(self, ledger: EngineState, limits: Limits, gates: Gates, notices: NotificationRules) -> None:
        self.ledger, self.limits, self.gates, self.notices = ledger, limits, gates, notices
        self.memory = gates.memory
        self.attempts = Attempts(ledger, limits, gates, self.finish_task)
        self.fanout = ForeachTasks(ledger, gates, self.attempts, self.finish_task)

    def restore(self, run: LiveRun, records: Sequence[TaskRun]) -> None:
        """Rebuild a stored run's tasks, leaving them at rest until `begin`."""
        restore_tasks(run, records, self.limits)
        for task in run.tasks.values():
            task.deciding = task.state in TASK_UNFINISHED and not task.cleared
            if task.is_group:
                self.fanout.link(task)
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
        ledger = self.ledger
        ledger.timers.cancel(run.timer)
        run.active = True
        if not run.tasks:
            create_tasks(run, self.limits)
            ledger.changes.records.update(dict.fromkeys(run.tasks.values()))
        if run.state == "queued":
            run.started = ledger.now if run.started is None else run.started
            run.reopened = run.reopened and ledger.now
            self.memory.run_started(run)
            ledger.set_run(run, "running", why_begun(run, ledger.now))
        if (timeout := run.workflow_def.timeout) is not None:
            expire = partial(self.end_early, run, "failed", f"the run timed out after {format_duration(timeout)}")
            run.timer = ledger.timers.set((run.reopened or run.started or 0) + timeout, Rank.END, expire)
        for task in list(run.all_tasks()):
            if task.deciding and task.outside:
                self.gates.follow_outside_needs(task, self._outside_needs_ended)
            elif task.deciding and task.item is None:
                self._consider(task)
            elif task.state == "waiting":
                (self._let_go if task.item is None else self.attempts.queue)(task)

    def start(self, task: LiveTask) -> None:
        """Start a task that has been given room. If it had to wait for that, its conditions may no longer hold."""
        definition = task.definition
        if task.was_delayed and (definition.when or definition.if_) and not (task.tries or task.group or task.approved):
            task.was_delayed, task.has_place = False, True
            self.gates.open_task(task, partial(self._confirmed, task), partial(self.finish_task, task))
        else:
            self.attempts.start(task)

    def approve(self, event: Approval) -> None:
        run = self.ledger.runs.get(event.run)
        if run and (task := run.tasks.get(event.task)) and not task.approved:
            task.approved = True
            self.ledger.touch(task)
            if task.cleared and task.state == "waiting" and run.active:
                self._let_go(task)

    def end_early(self, run: LiveRun, state: RunState, reason: str) -> None:
        """Stop what is running and start no more; the run ends in `state` once its processes have gone."""
        if run.ended is not None:
            return
        if not run.ending:
            run.ending, run.reason = state, reason
            self.ledger.touch(run)
        run.active = False
        if not run.unfinished:
            self.ledger.set_run(run, *how_ended(run))
        for task in list(run.all_tasks()):
            if task.state == "running":
                if not task.is_group:  # which ends with its instances
                    self.attempts.stop(task, "cancel")
            elif task.state in TASK_UNFINISHED:
                self.finish_task(task, "cancelled", run.reason)

    def finish_task(self, task: LiveTask, state: TaskState, reason: str) -> None:
        ledger, run = self.ledger, task.live_run
        if task.timer or task.expiry or task.listener:
            ledger.timers.cancel(task.timer)
            ledger.timers.cancel(task.expiry)
            stop_listening(task)
            self.limits.give_up_place(task)
        task.ticket = task.not_before = None
        task.deciding = False
        if task.ended is None:
            task.ended = ledger.now
        ledger.set_task(task, state, reason)
        if group := task.group:
            group.unfinished -= 1
            self.fanout.gather(group)
            return
        if state != "success" or task.definition.notify:
            self.notices.task_ending(task)
        self.memory.task_ended(task)
        run.unfinished -= 1
        if not run.unfinished:
            ledger.set_run(run, *how_ended(run))
        elif task.followers:
            ledger.pending.append(partial(self._tell_followers, task))

    def _tell_followers(self, task: LiveTask) -> None:
        result = outcome(task.state, task.definition)
        for follower in task.followers:
            count_need(follower, result)
            if follower.deciding and task.live_run.active:
                self._consider(follower)

    def _outside_needs_ended(self, task: LiveTask, ended: list[NeedStatus]) -> None:
        task.outside_ended += tuple(ended)
        for standing in ended:
            count_need(task, standing.outcome)
        self._consider(task)

    def _consider(self, task: LiveTask) -> None:
        definition, counts = task.definition, (task.needs_succeeded, task.needs_failed, task.needs_skipped)
        found = verdict(definition.upon, task.needs, *counts)
        if found == "wait":
            if task.outside and task.needs - sum(counts) == len(task.outside):
                name, standing = next(iter(task.outside.items()))
                if standing is not UNSEEN:
                    self.gates.hold(task, f"waiting for '{name}', {standing.words}", partial(self.finish_task, task))
            return
        task.deciding = False
        if found != "run":
            if found == "blocked" and (
                failure := next((n for n in task.outside_ended if n.outcome == "failure"), None)
            ):
                task.blocked_by = failure.run or 0
            self.finish_task(task, found, why_not(task, blocked=found == "blocked"))
        elif task.listener or definition.when or definition.if_ or definition.needs_previous:
            self.gates.open_task(task, partial(self._let_go, task), partial(self.finish_task, task))
        else:
            self._let_go(task)

    def _confirmed(self, task: LiveTask) -> None:
        if task.has_place and not self.ledger.stopping:
            task.has_place = False
            self.attempts.start(task)
        else:
            self.limits.give_up_place(task)
            self._let_go(task)

    def _let_go(self, task: LiveTask) -> None:
        definition, task.cleared = task.definition, True
        if definition.approval is not None and not task.approved and not self.ledger.rehearsal:
            self.ledger.set_task(task, "waiting", f"waiting for approval: {definition.approval}")
        elif definition.foreach is not None:
            self.fanout.open(task)
        elif is_join(definition):
            task.started = self.ledger.now
            self.memory.task_started(task)
            self.finish_task(task, "success", "approved" if task.approved else "its needs were met")
        else:
            task.state = "waiting"  # the limits start it in this step, or say what it waits for
            self.attempts.queue(task)
