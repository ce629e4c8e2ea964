"""Take a run through its graph: let each task go when its needs allow, and end the run when all have ended."""

from collections.abc import Sequence
from functools import partial

from runner.engine.attempts import Attempts
from runner.engine.ledger import Ledger
from runner.engine.limits import Limits
from runner.engine.live import Limit, LiveRun, LiveTask, stored_fields
from runner.engine.timers import Rank
from runner.engine.upon import Outcome, outcome, verdict
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED, RunState, TaskState
from runner.model.words import counted, listed
from runner.timing import format_duration

BEGAN_BECAUSE = {
    "schedule": "its slot was due",
    "catchup": "catching up",
    "immediately": "it was seen for the first time",
    "boot": "the machine has booted",
    "hand": "started by hand",
}
ENDED_SO = {"success": "succeeded", "failed": "failed"}


class Progress:
    def __init__(self, ledger: Ledger, limits: Limits) -> None:
        self.ledger = ledger
        self.attempts = Attempts(ledger, limits, self.finish_task)

    def restore(self, run: LiveRun, records: Sequence[TaskRun]) -> None:
        """Rebuild a stored run's tasks, leaving them at rest until `begin`."""
        definitions = run.flow.tasks
        self._link(run, [LiveTask(*stored_fields(r), parent=run, definition=definitions[r.name]) for r in records])
        for task in run.tasks.values():
            if task.state == "running":
                self.attempts.adopt(task)
            elif result := outcome(task.state, task.definition):
                run.unfinished -= 1
                for follower in task.followers:
                    _count_need(follower, result)

    def begin(self, run: LiveRun) -> None:
        """Let a run's tasks go, for the first time or after `restore`."""
        ledger = self.ledger
        ledger.timers.cancel(run.timer)
        run.active = True
        if not run.tasks:
            self._create_tasks(run)
        if run.started is None:
            run.started = ledger.now
        if run.state == "queued":
            is_late = run.slot is not None and ledger.now - run.slot >= 1 and run.cause != "hand"
            slot = f" ({ledger.time_in_words(run.slot or 0, run)})" if is_late else ""
            ledger.set_run(run, "running", BEGAN_BECAUSE[run.cause] + slot)
        if (timeout := run.flow.timeout) is not None:
            expire = partial(self.end_early, run, "failed", f"the run timed out after {format_duration(timeout)}")
            run.timer = ledger.timers.set(run.started + timeout, Rank.END, expire)
        for task in list(run.tasks.values()):
            if task.state == "waiting":
                self.attempts.queue(task)
            elif task.state == "pending":
                self._consider(task)

    def end_early(self, run: LiveRun, state: RunState, reason: str) -> None:
        """Stop what is running and start no more; the run ends in `state` once its processes have gone."""
        if run.id not in self.ledger.runs:
            return
        if not run.ending:
            run.ending, run.reason = state, reason
            self.ledger.touch(run)
        run.active = False
        if not run.unfinished:
            self._finish_run(run)
        for task in list(run.tasks.values()):
            if task.state == "running":
                self.attempts.stop(task, "cancel")
            elif task.state in TASK_UNFINISHED:
                self.finish_task(task, "cancelled", run.reason)

    def finish_task(self, task: LiveTask, state: TaskState, reason: str) -> None:
        ledger, run = self.ledger, task.parent
        ledger.timers.cancel(task.timer)
        task.ticket = task.not_before = None
        if task.ended is None:
            task.ended = ledger.now
        ledger.set_task(task, state, reason)
        run.unfinished -= 1
        if not run.unfinished:
            self._finish_run(run)
        elif task.followers:
            ledger.agenda.append(partial(self._tell_followers, task))

    def _create_tasks(self, run: LiveRun) -> None:
        definitions = run.flow.tasks
        names = run.policy.tasks if run.only is None else run.only
        tasks = [LiveTask(run.id, name, n, parent=run, definition=definitions[name]) for n, name in enumerate(names)]
        self._link(run, tasks)
        self.ledger.changes.records.update(dict.fromkeys(tasks))

    def _link(self, run: LiveRun, tasks: Sequence[LiveTask]) -> None:
        run.tasks = by_name = {task.name: task for task in tasks}
        run.unfinished = len(tasks)
        size = run.flow.max_parallel
        limits = () if size is None else (Limit(size, "max_parallel"),)
        for task in tasks:
            task.limits = limits
            for name in task.definition.needs:
                if need := by_name.get(name):
                    need.followers.append(task)
                    task.needs += 1

    def _tell_followers(self, task: LiveTask) -> None:
        result = outcome(task.state, task.definition)
        for follower in task.followers:
            _count_need(follower, result)
            if follower.state == "pending" and task.parent.active:
                self._consider(follower)

    def _consider(self, task: LiveTask) -> None:
        found = verdict(task.definition.upon, task.needs, task.needs_succeeded, task.needs_failed, task.needs_skipped)
        if found == "wait":
            return
        if found != "run":
            self.finish_task(task, found, _why_not(task, blocked=found == "blocked"))
        elif task.definition.is_join:
            task.started = self.ledger.now
            self.finish_task(task, "success", "its needs were met")
        else:
            task.state = "waiting"  # the limits start it in this step, or say what it waits for
            self.attempts.queue(task)

    def _finish_run(self, run: LiveRun) -> None:
        if run.ending:
            self.ledger.set_run(run, run.ending, run.reason)
            return
        tasks = run.tasks.values()
        failed = [task for task in tasks if task.state == "failed" and not task.definition.allow_failure]
        if len(failed) == 1:
            self.ledger.set_run(run, "failed", f"'{failed[0].name}' failed: {failed[0].reason}")
        elif failed:
            self.ledger.set_run(run, "failed", f"{listed([task.name for task in failed])} failed")
        else:
            states = [task.state for task in tasks]
            parts = [f"{counted(states.count('success'), 'task')} succeeded"]
            parts += [f"{states.count(state):,} {words}" for state, words in LESSER_ENDS.items() if state in states]
            self.ledger.set_run(run, "success", ", ".join(parts))


LESSER_ENDS: dict[TaskState, str] = {"failed": "failed as allowed", "skipped": "skipped", "blocked": "blocked"}


def _count_need(task: LiveTask, result: Outcome | None) -> None:
    if result == "success":
        task.needs_succeeded += 1
    elif result == "failure":
        task.needs_failed += 1
    else:
        task.needs_skipped += 1


def _why_not(task: LiveTask, *, blocked: bool) -> str:
    upon, siblings = task.definition.upon, task.parent.tasks
    if upon == "any_failure":
        return "none of its needs failed"
    if upon == "any_success":
        return "none of its needs succeeded"
    to_blame = ("failure",) if blocked else ("neither", "success") if upon == "all_failure" else ("neither",)
    needs = (siblings[name] for name in task.definition.needs if name in siblings)
    need = next(need for need in needs if outcome(need.state, need.definition) in to_blame)
    return f"it needs '{need.name}', which {ENDED_SO.get(need.state) or f'was {need.state}'}" + (
        " (upon: all_failure)" if upon == "all_failure" else ""
    )
