"""One task's attempts: start one, read how it ended, and try again or give up."""

from collections.abc import Callable
from functools import partial
from signal import Signals

from runner.engine.ledger import Ledger
from runner.engine.limits import Limits
from runner.engine.live import LiveTask, stop_listening
from runner.engine.messages import Start, Stop
from runner.engine.timers import Rank
from runner.model.attempts import Ended, NeverBegan
from runner.model.definitions import Retry
from runner.model.records import EarlierAttempt
from runner.model.states import TaskState
from runner.timing import format_duration

LONGEST_DELAY = 365 * 86400.0
SHELL_CODES = {126: " (not executable)", 127: " (command not found)"}


class Attempts:
    def __init__(self, ledger: Ledger, limits: Limits, finish: Callable[[LiveTask, TaskState, str], None]) -> None:
        self.ledger, self.limits, self.finish = ledger, limits, finish

    def start(self, task: LiveTask) -> None:
        task.attempts += 1
        task.started, task.ended, task.exit_code, task.not_before = self.ledger.now, None, None, None
        self.ledger.attempts[task.attempt_id] = task
        self.ledger.set_task(task, "running", "started" if task.attempts == 1 else _attempt_in_words(task))
        self.ledger.instructions.append(Start(task))

    def adopt(self, task: LiveTask) -> None:
        self.ledger.attempts[task.attempt_id] = task
        self.limits.take(task)

    def stop(self, task: LiveTask, why: str) -> None:
        self.ledger.instructions.append(Stop(task.attempt_id, why))

    def queue(self, task: LiveTask) -> None:
        """Have it started once its retry delay is over and there is room."""
        if task.not_before is not None and task.not_before > self.ledger.now:
            task.timer = self.ledger.timers.set(task.not_before, Rank.RESUME, partial(self.limits.enqueue, task))
        else:
            self.limits.enqueue(task)

    def never_began(self, event: NeverBegan) -> None:
        if task := self._release(event.attempt):
            task.attempts -= 1
            task.started = None
            if task.parent.ending:
                self.finish(task, "cancelled", task.parent.reason)
            else:
                self.ledger.set_task(task, "waiting", "it had not begun when its owner went away")
                self.queue(task)

    def ended(self, event: Ended) -> None:
        task = self._release(event.attempt)
        if task is None:
            return
        task.exit_code, task.ended = event.code, max(event.at, task.started or 0)
        state, reason = _read_ending(task, event)
        if state != "failed":
            self.finish(task, state, reason)
        elif _may_retry(task, event):
            self._retry(task, task.ended, reason)
        else:
            tries = f", after {task.attempts} attempts" if task.attempts > 1 else ""
            self.finish(task, state, reason + tries + ("; failure is allowed" if task.definition.allow_failure else ""))

    def _retry(self, task: LiveTask, ended: float, reason: str) -> None:
        ledger = self.ledger
        ledger.changes.attempts.append(
            EarlierAttempt(task.run, task.name, task.attempts, reason, task.exit_code, task.started, ended)
        )
        delay = _delay(task.definition.retry, task.attempts)
        task.not_before = ended + delay
        again = f"in {format_duration(delay)}" if delay else "at once"
        ledger.set_task(task, "waiting", f"{_attempt_in_words(task)} failed: {reason}; trying again {again}")
        self.queue(task)

    def _release(self, attempt: str) -> LiveTask | None:
        task = self.ledger.attempts.pop(attempt, None)
        if task:
            stop_listening(task)
            self.limits.give_back(task)
        return task


def _read_ending(task: LiveTask, event: Ended) -> tuple[TaskState, str]:
    run = task.parent
    if event.stopped == "timeout":
        return "failed", f"timed out after {format_duration(task.definition.timeout or 0)}"
    if event.stopped == "satisfied":
        return "success", "stopped, since its `stop_when` was true"
    if run.ending and (event.stopped or event.code is None):
        return ("cancelled" if run.ending == "cancelled" else "failed"), run.reason
    if event.stopped:
        return "failed", "interrupted: flowrun was stopped while it ran"
    if event.error or event.code is None:
        return "failed", event.error or "lost"
    if event.code == 0:
        return "success", "exit code 0"
    if event.code < 0:
        name = next((each.name for each in Signals if each == -event.code), f"signal {-event.code}")
        return "failed", f"killed by {name}"
    return "failed", f"exit code {event.code}{SHELL_CODES.get(event.code, '')}"


def _may_retry(task: LiveTask, event: Ended) -> bool:
    retry = task.definition.retry
    if task.parent.ending or task.attempts > retry.times:
        return False
    # `exit_codes` sorts the failures that the task reported itself; a timeout or a crash reported none.
    reported = not event.stopped and event.code is not None and event.code > 0
    return not (retry.exit_codes and reported) or event.code in retry.exit_codes


def _delay(retry: Retry, failures: int) -> float:
    ceiling = LONGEST_DELAY if retry.max_delay is None else retry.max_delay
    try:
        return min(retry.delay * float(retry.backoff) ** (failures - 1), ceiling)
    except OverflowError:
        return ceiling if retry.delay else 0.0


def _attempt_in_words(task: LiveTask) -> str:
    return f"attempt {task.attempts} of {task.definition.retry.times + 1}"
