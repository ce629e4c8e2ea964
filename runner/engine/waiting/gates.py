"""What can hold back a run or task whose turn has come: outside needs, `needs_previous`, `when`, `if` and `wait`."""

from collections.abc import Callable
from functools import partial

from runner.conditions.facts import Answer, Clause
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.history import HistoryCache
from runner.engine.state.live import LiveRun, LiveTask, NeedStatus, stop_listening
from runner.engine.state.work_queue import OTHERS, Listener, Rank
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.external_needs import ExternalNeeds
from runner.engine.waiting.trigger_state import use_up
from runner.engine.waiting.watches import OpenProbes, Watch
from runner.model.reasons import Reason
from runner.model.records import task_key
from runner.model.states import TaskState
from runner.timing import format_duration

DEFAULT_WAIT = 86400.0

Refusal = Callable[[TaskState, Reason], None]


class Gates:
    def __init__(self, history: HistoryCache, probes: OpenProbes, limits: Limits, needs: ExternalNeeds) -> None:
        self.state, self.history, self.probes, self.limits, self.needs = history.state, history, probes, limits, needs

    def facts(self, held: LiveRun | LiveTask, clause: Clause = "when") -> ConditionFacts:
        if isinstance(held, LiveRun):
            return ConditionFacts(self.history, self.state.now, held.workflow_def, held.job_def, held, clause=clause)
        run = held.live_run
        return ConditionFacts(
            self.history, self.state.now, run.workflow_def, run.job_of(held.definition.name), run, held, clause
        )

    def follow_outside_needs(self, task: LiveTask, settled: Callable[[LiveTask, list[NeedStatus]], None]) -> None:
        """Report the task's outside needs as they end; `task.outside` keeps those that have not."""
        run = task.live_run

        def check() -> None:
            ended = []
            for name in list(task.outside):
                task.outside[name] = status = self.needs.need(run, name, self.state.now)
                if status.outcome:
                    ended.append(task.outside.pop(name)._replace(words=Reason.of(None, f"'{name}', ", status.words)))
                    self._remember_source(run, name, status)
            listener.listen([OTHERS, *(key for status in task.outside.values() for key in status.keys)])
            settled(task, ended)

        task.listener = listener = Listener(self.state, check)
        listener.notify()

    def open_task(self, task: LiveTask, go: Callable[[], None], refuse: Refusal) -> None:
        run, definition = task.live_run, task.definition
        started_it = run.cause == "statement" and run.job_def.head == task.name
        when = None if run.forced or started_it else definition.when
        rest = partial(self._conditions, task, when, definition.if_, go, refuse)
        if not definition.needs_previous or run.forced:
            rest()
            return

        def check() -> None:
            status = self.needs.previous(run, run.workflow_def, task.name)
            listener.listen([OTHERS, *status.keys])
            if status.outcome is None:
                self.hold(task, Reason.of("previous_slot", "waiting for its previous slot, ", status.words), refuse)
            elif status.outcome == "success":
                rest()
            else:
                task.blocked_by = status.run or 0
                refuse("blocked", Reason.of("previous_slot", "it needs its previous slot, ", status.words))

        stop_listening(task)
        task.listener = listener = Listener(self.state, check)
        listener.notify()

    def open_run(self, run: LiveRun, go: Callable[[], None], refuse: Refusal) -> None:
        job = run.job_def
        self._conditions(run, None if run.forced or run.cause == "statement" else job.when, job.if_, go, refuse)

    def hold(self, held: LiveRun | LiveTask, reason: Reason, refuse: Refusal) -> None:
        """Say what it waits for, and limit the wait."""
        if held.expiry is None:
            if held.deadline is None:
                held.deadline = self._deadline(held)
                self.state.touch(held)
            held.expiry = self.state.timers.set(held.deadline, Rank.END, partial(self._expire, held, refuse))
        if (held.reason, held.reason.code) == (reason, reason.code):  # nothing new to store
            return
        if isinstance(held, LiveRun):
            self.state.set_run(held, "queued", reason)
        else:
            self.state.set_task(held, "waiting", reason)

    def watch(self, held: LiveRun | LiveTask, clause: Clause, text: str, on_answer: Callable[[Answer], None]) -> None:
        stop_listening(held)
        held.listener = Watch(self.probes, text, self.facts(held, clause), on_answer)

    def _conditions(
        self, held: LiveRun | LiveTask, when: str | None, if_: str | None, go: Callable[[], None], refuse: Refusal
    ) -> None:
        def wait_for(answer: Answer, clause: Clause) -> None:
            if isinstance(held, LiveTask) and not answer.pending:
                self.limits.release_reserved(held)
            note = "a file is still being written" if answer.is_settling else answer.error
            verb = "checking" if answer.pending and not note else "waiting for"
            text = f"{verb} {answer.holdup}" + (f" ({note})" if note else "")
            self.hold(held, Reason.of("condition", text, clause=clause), refuse)

        def when_answered(answer: Answer) -> None:
            if answer.value:
                if self._use_up(held):
                    self._conditions(held, None, if_, go, refuse)
            else:
                wait_for(answer, "when")

        def if_answered(answer: Answer) -> None:
            if answer.value:
                if self._use_up(held):
                    self._conditions(held, None, None, go, refuse)
            elif answer.value is False:
                refuse("skipped", Reason(f"its `if` was false: {answer.holdup}", "if_false"))
            elif answer.error and not answer.pending:
                refuse("failed", Reason(f"its `if` could not be evaluated: {answer.error}", "if_error"))
            elif answer.is_settling:
                wait_for(answer, "if")

        if when:
            self.watch(held, "when", when, when_answered)
            return
        self.state.timers.cancel(held.expiry)
        held.expiry = None
        if if_:
            self.watch(held, "if", if_, if_answered)
        else:
            stop_listening(held)
            go()

    def _use_up(self, held: LiveRun | LiveTask) -> bool:
        """For a condition that is true; False if it is to be asked again.

        A partial run, or one for a chosen slot, leaves it as it was for the job's own next run.
        """
        watch, run = held.listener, held if isinstance(held, LiveRun) else held.live_run
        assert isinstance(watch, Watch)
        if not watch.are_files_current():
            return False
        if (watch.facts.findings or watch.facts.is_trigger) and not (
            run.is_for_chosen_slot or run.is_partial(watch.facts.job)
        ):
            use_up(self.history, watch.condition, watch.facts, run)
        return True

    def _deadline(self, held: LiveRun | LiveTask) -> float:
        now = self.state.now
        run, wait = (held, held.job_def.wait) if isinstance(held, LiveRun) else (held.live_run, held.definition.wait)
        if wait is not None:
            return now + wait
        schedule = run.job_def.schedule
        following = schedule.after(run.slot) if schedule and run.slot is not None else None
        if following is None or run.slot is None:
            return now + DEFAULT_WAIT
        return (
            following
            if run.cause == "schedule" and following > now and not run.reopened
            else now + (following - run.slot)
        )

    def _expire(self, held: LiveRun | LiveTask, refuse: Refusal) -> None:
        wait = held.job_def.wait if isinstance(held, LiveRun) else held.definition.wait
        after = "" if wait is None else f" after {format_duration(wait)}"
        refuse("failed", Reason.of("expired", f"expired{after} while ", held.reason, expired=True))

    def _remember_source(self, run: LiveRun, name: str, status: NeedStatus) -> None:
        if status.run and not name.endswith("/"):
            run.sources = {**(run.sources or {}), name if "/" in name else task_key(run.workflow, name): status.run}
            self.state.touch(run)
