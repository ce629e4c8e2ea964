"""Take a run through its graph: let each task go when its needs allow, and end the run when all have ended."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from runner.engine.attempts import Attempts
from runner.engine.gates import Gates
from runner.engine.ledger import Ledger
from runner.engine.limits import Limits
from runner.engine.live import Limit, LiveRun, LiveTask, stop_listening, stored_fields
from runner.engine.outside import Standing
from runner.engine.timers import Rank
from runner.engine.upon import outcome, verdict
from runner.model.records import TaskRun
from runner.model.states import TASK_UNFINISHED, Outcome, RunState, TaskState
from runner.model.words import counted, ended_so, listed
from runner.statements import Answer
from runner.timing import format_duration

BEGAN_BECAUSE = {
    "schedule": "its slot was due",
    "catchup": "catching up",
    "immediately": "it was seen for the first time",
    "boot": "the machine has booted",
    "statement": "its `when` was true",
    "needs": "its needs had new outcomes",
    "hand": "started by hand",
}
LESSER_ENDS: dict[TaskState, str] = {"failed": "failed as allowed", "skipped": "skipped", "blocked": "blocked"}
UNSEEN = Standing(None, "which has not ended")


class Progress:
    def __init__(self, ledger: Ledger, limits: Limits, gates: Gates) -> None:
        self.ledger, self.gates, self.memory = ledger, gates, gates.memory
        self.attempts = Attempts(ledger, limits, self.finish_task)

    def restore(self, run: LiveRun, records: Sequence[TaskRun]) -> None:
        """Rebuild a stored run's tasks, leaving them at rest until `begin`."""
        definitions = run.flow.tasks
        self._link(run, [LiveTask(*stored_fields(r), parent=run, definition=definitions[r.name]) for r in records])
        for task in run.tasks.values():
            task.deciding = task.state in ("pending", "waiting") and not task.attempts
            if task.state == "running":
                self.attempts.adopt(task)
                self._watch_for_stop(task)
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
            self.memory.run_started(run)
        if run.state == "queued":
            is_late = run.slot is not None and ledger.now - run.slot >= 1 and run.cause in ("schedule", "catchup")
            slot = f" ({ledger.time_in_words(run.slot or 0, run)})" if is_late else ""
            ledger.set_run(run, "running", BEGAN_BECAUSE[run.cause] + slot)
        if (timeout := run.flow.timeout) is not None:
            expire = partial(self.end_early, run, "failed", f"the run timed out after {format_duration(timeout)}")
            run.timer = ledger.timers.set(run.started + timeout, Rank.END, expire)
        for task in list(run.tasks.values()):
            if task.deciding and task.outside:
                self.gates.follow_outside_needs(task, self._outside_needs_ended)
            elif task.deciding:
                self._consider(task)
            elif task.state == "waiting":
                self.attempts.queue(task)

    def start(self, task: LiveTask) -> None:
        self.attempts.start(task)
        if task.attempts == 1:
            self.memory.task_started(task)
        self._watch_for_stop(task)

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
        ledger.timers.cancel(task.expiry)
        stop_listening(task)
        task.ticket = task.not_before = None
        task.deciding = False
        if task.ended is None:
            task.ended = ledger.now
        ledger.set_task(task, state, reason)
        self.memory.task_ended(task)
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
                elif _waits_outside(run, task, name):
                    task.outside[name] = UNSEEN
                    task.needs += 1

    def _tell_followers(self, task: LiveTask) -> None:
        result = outcome(task.state, task.definition)
        for follower in task.followers:
            _count_need(follower, result)
            if follower.deciding and task.parent.active:
                self._consider(follower)

    def _outside_needs_ended(self, task: LiveTask, ended: list[Standing]) -> None:
        task.outside_ended += tuple(ended)
        for standing in ended:
            _count_need(task, standing.outcome)
        self._consider(task)

    def _consider(self, task: LiveTask) -> None:
        definition, counts = task.definition, (task.needs_succeeded, task.needs_failed, task.needs_skipped)
        found = verdict(definition.upon, task.needs, *counts)
        if found == "wait":
            if task.outside and task.needs - sum(counts) == len(task.outside):
                name, standing = next(iter(task.outside.items()))
                self.gates.hold(task, f"waiting for '{name}', {standing.words}", partial(self.finish_task, task))
            return
        task.deciding = False
        if found != "run":
            task.fails_run = found == "blocked" and any(each.outcome == "failure" for each in task.outside_ended)
            self.finish_task(task, found, _why_not(task, blocked=found == "blocked"))
        elif task.listener or definition.when or definition.if_ or definition.needs_previous:
            self.gates.open_task(task, partial(self._let_go, task), partial(self.finish_task, task))
        else:
            self._let_go(task)

    def _let_go(self, task: LiveTask) -> None:
        if task.definition.is_join:
            task.started = self.ledger.now
            self.memory.task_started(task)
            self.finish_task(task, "success", "its needs were met")
        else:
            task.state = "waiting"  # the limits start it in this step, or say what it waits for
            self.attempts.queue(task)

    def _watch_for_stop(self, task: LiveTask) -> None:
        def answered(answer: Answer) -> None:
            if answer.value:
                stop_listening(task)
                self.attempts.stop(task, "satisfied")

        if task.definition.stop_when:
            self.gates.watch(task, task.definition.stop_when, answered)

    def _finish_run(self, run: LiveRun) -> None:
        if run.ending:
            self.ledger.set_run(run, run.ending, run.reason)
            return
        tasks = run.tasks.values()
        failed = [
            task for task in tasks if (task.state == "failed" or task.fails_run) and not task.definition.allow_failure
        ]
        if len(failed) == 1:
            self.ledger.set_run(run, "failed", f"'{failed[0].name}' {ended_so(failed[0].state)}: {failed[0].reason}")
        elif failed:
            self.ledger.set_run(run, "failed", f"{listed([task.name for task in failed])} failed")
        else:
            states = [task.state for task in tasks]
            parts = [f"{counted(states.count('success'), 'task')} succeeded"]
            parts += [f"{states.count(state):,} {words}" for state, words in LESSER_ENDS.items() if state in states]
            self.ledger.set_run(run, "success", ", ".join(parts))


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
    inside = (Standing(outcome(n.state, n.definition), f"'{n.name}', which {ended_so(n.state)}") for n in needs)
    words = next(need.words for need in chain(task.outside_ended, inside) if need.outcome in to_blame)
    return f"it needs {words}" + (" (upon: all_failure)" if upon == "all_failure" else "")


def _waits_outside(run: LiveRun, task: LiveTask, need: str) -> bool:
    """For a need that is not in the run."""
    if run.forced or (run.cause == "needs" and task.name == run.policy.head):
        return False
    if "/" in need:
        return True
    # Whoever picks tasks by hand has chosen to leave the file's others out.
    return run.slot is not None and (run.only is None or run.flow.job_of(need) is not run.flow.job_of(task.name))
