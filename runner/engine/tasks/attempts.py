"""One task's attempts: start one, read how it ended, and try again or give up."""

from collections.abc import Callable
from functools import partial

from runner.actions.exit_status import final_failure, may_retry, read_ending
from runner.conditions.facts import Answer
from runner.engine.state.live import LiveTask, Phase, stop_listening
from runner.engine.state.messages import AttemptMoved, Start, Stop
from runner.engine.state.state import EngineState
from runner.engine.state.work_queue import Rank
from runner.engine.tasks.child_runs import ChildRuns
from runner.engine.waiting.concurrency import Limits
from runner.engine.waiting.gates import Gates
from runner.model.definitions import Retry
from runner.model.launch import Ended, NeverBegan
from runner.model.reasons import NOT_BEGUN, Reason
from runner.model.states import TaskState
from runner.timing import format_duration

MAX_DELAY = 365 * 86400.0
_STARTED = Reason("started", "started")


class Attempts:
    def __init__(
        self, state: EngineState, limits: Limits, gates: Gates, finish: Callable[[LiveTask, TaskState, Reason], None]
    ) -> None:
        self.state, self.limits, self.gates, self.finish = state, limits, gates, finish
        self.children = ChildRuns(state, gates, self.conclude)

    def start(self, task: LiveTask) -> None:
        definition = task.definition
        task.enter(Phase.RUNNING)
        task.attempts += 1
        task.started, task.ended, task.exit_code, task.not_before = self.state.now, None, None, None
        reason = _STARTED if task.tries == 1 else Reason(_attempt_in_words(task), "started")
        self.state.set_task(task, "running", reason)
        if task.tries == 1 and not task.group:
            self.gates.history.task_started(task)
        if definition.workflow is not None:
            self.children.start(task)
        else:
            supervisors = self.state.supervisors
            task.supervisor = supervisors.queued if definition.queue else supervisors.local
            task.pool, task.place = definition.pool, None
            self.state.attempts[task.attempt_id] = task
            self.state.instructions.append(Start(task))
        if definition.stop_when:
            self._watch_for_stop(task, definition.stop_when)

    def adopt(self, task: LiveTask) -> None:
        self.limits.take(task)
        if task.definition.workflow is not None:
            self.children.adopt(task)
        else:
            self.state.attempts[task.attempt_id] = task
        if task.definition.stop_when:
            self._watch_for_stop(task, task.definition.stop_when)

    def stop(self, task: LiveTask, why: str) -> None:
        if task.definition.workflow is not None:
            self.children.stop(task, why)
        else:
            self.state.instructions.append(Stop(task.attempt_id, why))

    def queue(self, task: LiveTask) -> None:
        """Have it started once its retry delay is over and there is capacity."""
        if task.not_before is not None and task.not_before > self.state.now:
            task.timer = self.state.timers.set(task.not_before, Rank.RESUME, partial(self.limits.enqueue, task))
        else:
            self.limits.enqueue(task)

    def moved(self, event: AttemptMoved) -> None:
        if task := self.state.attempts.get(event.attempt):
            task.place = event.place
            self.state.set_task(task, "running", Reason(event.reason, "remote"))

    def never_began(self, event: NeverBegan) -> None:
        if task := self.state.attempts.pop(event.attempt, None):
            self._release(task)
            task.attempts -= 1
            task.started = None
            if task.live_run.ending:
                self.finish(task, "cancelled", task.live_run.reason)
            else:
                self.state.set_task(task, "waiting", NOT_BEGUN)
                self._queue_if_active(task)

    def ended(self, event: Ended) -> None:
        if task := self.state.attempts.pop(event.attempt, None):
            self.conclude(task, event)

    def conclude(self, task: LiveTask, event: Ended) -> None:
        self._release(task)
        task.exit_code, task.ended = event.code, max(min(event.at, self.state.now), task.started or 0)
        state, reason, output = read_ending(task.live_run, task, task.definition, event)
        if output is not None:
            self._keep_output(task, output)
        if state != "failed":
            self.finish(task, state, reason)
        elif may_retry(task.live_run, task, task.definition, event):
            self._retry(task, task.ended, reason, event.retry_after)
        else:
            self.finish(task, state, final_failure(task, task.definition, reason))

    def _keep_output(self, task: LiveTask, output: str) -> None:
        if task.definition.output == "secret":
            task.secret = output
            task.live_run.secret_holders.append(task)
        else:
            task.output = output

    def _retry(self, task: LiveTask, ended: float, reason: Reason, least_delay: int) -> None:
        self.state.changes.attempts.append(task.as_earlier_attempt(reason))
        delay = max(_delay(task.definition.retry, task.tries), least_delay)
        task.not_before = ended + delay
        again = f"in {format_duration(delay)}" if delay else "at once"
        if least_delay and delay == least_delay:
            again += ", as the server asked"
        parts = f"{_attempt_in_words(task)} failed: ", reason, f"; trying again {again}"
        self.state.set_task(task, "waiting", Reason.of("retry_delay", *parts, seconds=delay))
        self._queue_if_active(task)

    def _queue_if_active(self, task: LiveTask) -> None:
        task.enter(Phase.CLEARED)
        if task.live_run.active:  # else it is queued when its run continues
            self.queue(task)

    def _release(self, task: LiveTask) -> None:
        if task.listener:
            stop_listening(task)
        self.limits.give_back(task)

    def _watch_for_stop(self, task: LiveTask, condition: str) -> None:
        def answered(answer: Answer) -> None:
            if answer.value:
                stop_listening(task)
                self.stop(task, "satisfied")

        self.gates.watch(task, "stop_when", condition, answered)


def _delay(retry: Retry, failures: int) -> float:
    ceiling = MAX_DELAY if retry.max_delay is None else retry.max_delay
    try:
        return min(retry.delay * float(retry.backoff) ** (failures - 1), ceiling)
    except OverflowError:
        return ceiling if retry.delay else 0.0


def _attempt_in_words(task: LiveTask) -> str:
    return f"attempt {task.attempts} of {task.attempts_before + task.definition.retry.times + 1}"
