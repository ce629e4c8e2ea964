"""`workflow:` tasks, whose attempts are runs of another workflow rather than processes."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from runner.conditions import EvaluationError
from runner.engine.state.live import LiveRun, LiveTask
from runner.engine.state.messages import Cancellation, ChildOpened, Reopening
from runner.engine.state.state import EngineState, new_run
from runner.engine.state.work_queue import Rank
from runner.engine.waiting.gates import Gates
from runner.model.definitions import Workflow
from runner.model.errors import FlowrunError
from runner.model.launch import Ended
from runner.model.outputs import not_kept
from runner.model.params import resolve_params
from runner.model.reasons import Reason, mention
from runner.model.records import MAX_OUTPUT_BYTES, Run, TaskRun
from runner.model.states import RUN_UNFINISHED
from runner.model.templates import render
from runner.model.text import ended_so


class ChildRuns:
    def __init__(self, state: EngineState, gates: Gates, conclude: Callable[[LiveTask, Ended], None]) -> None:
        self.state, self.gates, self._conclude_attempt = state, gates, conclude
        self._parents: dict[int, LiveTask] = {}  # by child run
        self._stopped: dict[int, str] = {}

    def start(self, task: LiveTask) -> None:
        parent, name = task.live_run, task.definition.workflow or ""
        if former := self.state.former_children.pop(task.child or 0, None):
            self._continue_child(task, former)
            return
        workflow = self.gates.history.workflows.get(name)
        try:
            if workflow is None:
                raise FlowrunError(f"the workflow '{name}' is not loaded; its file may have errors")
            params = self._params(task, workflow)
        except (EvaluationError, FlowrunError) as error:
            self.state.pending.append(
                partial(self._conclude_attempt, task, Ended("", self.state.now, error=error.message))
            )
            return
        job, only = workflow.as_one_job(), workflow.beyond_one_job()
        run = new_run(self.state.next_run_id, self.state.now, workflow, job, "child", only=only, params=params)
        self.state.add_run(run)
        run.parent_run, run.detached, run.forced = parent.id, parent.detached, parent.forced
        run.as_of, run.previous_slot, run.timezone = parent.nominal_slot, parent.previous_slot, parent.timezone
        if parent.repeats and (earlier := self.gates.history.task(parent.repeats, task.name)):
            run.repeats = earlier.child if earlier.item == task.item else None
        task.child, task.reason = run.id, _waiting_for(run)
        self.adopt(task)
        self.state.pending.append(partial(self.state.handle, ChildOpened(run)))

    def adopt(self, task: LiveTask) -> None:
        assert task.child is not None and task.started is not None
        self._parents[task.child] = task
        if (timeout := task.definition.timeout) is not None:
            task.timer = self.state.timers.set(task.started + timeout, Rank.END, partial(self.stop, task, "timeout"))

    def stop(self, task: LiveTask, why: str) -> None:
        def end_child() -> None:
            if task.child in self._parents and (run := self.state.runs.get(task.child)):
                self._stopped.setdefault(run.id, why)
                cause = "timed out" if why == "timeout" else "was stopped"
                reason = Reason.of("cancelled", f"'{task.name}' of ", mention(task.run), f" {cause}")
                self.state.handle(Cancellation(run.id, reason))

        self.state.pending.append(end_child)  # by when a child that is adopted along with it is known

    def _continue_child(self, task: LiveTask, former: Reopening) -> None:
        """A retry repeats only what did not succeed, in a child run too."""
        if former.run.state == "success":  # It has been retried by itself.
            self._conclude(task, former.run, former.tasks)
        else:
            task.reason = _waiting_for(former.run)
            self.adopt(task)
            self.state.pending.append(partial(self.state.handle, former))

    def _params(self, task: LiveTask, workflow: Workflow) -> dict[str, Any]:
        try:
            given = render(task.definition.params, self.gates.facts(task))
            self.gates.history.refuse_secrets(given, "a parameter", task.live_run.workflow_def)
            return resolve_params(workflow, given)
        except (EvaluationError, FlowrunError):
            if not self.state.settings.is_simulated:  # which has no outputs or items to make them from
                raise
            return {name: param.default for name, param in workflow.params.items()}

    def run_changed(self, run: LiveRun) -> None:
        if run.state in RUN_UNFINISHED or (task := self._parents.pop(run.id, None)) is None:
            return
        self._conclude(task, run, run.tasks.values())

    def _conclude(self, task: LiveTask, run: Run, its_tasks: Iterable[TaskRun]) -> None:
        self.state.timers.cancel(task.timer)
        ending = Ended("", self.state.now, stopped=self._stopped.pop(run.id, None))
        if run.state not in ("success", "skipped"):
            how = f" of '{run.workflow}' {ended_so(run.state)}: "
            ending = ending._replace(error=Reason.of("child_failed", mention(run.id), how, run.reason))
        else:
            ending = ending._replace(code=0, output=_outputs(run, its_tasks).encode())
        self.state.pending.append(partial(self._conclude_attempt, task, ending))


def _waiting_for(child: Run) -> Reason:
    return Reason.of("child_run", "waiting for ", mention(child.id), f" of '{child.workflow}'")


def _outputs(run: Run, records: Iterable[TaskRun]) -> str:
    """The outputs of a run's tasks, by name. The largest are left out until the rest are within the limit."""
    outputs = {task.name: task.output for task in records if task.output and task.item is None}
    if (excess := sum(map(len, outputs.values())) - MAX_OUTPUT_BYTES) > 0:
        left_out = not_kept(f"together, the outputs of run {run.id} are over the limit of 4 MiB")
        for name in sorted(outputs, key=lambda name: -len(outputs[name])):
            if excess <= 0:
                break
            excess -= len(outputs[name])
            outputs[name] = left_out
    return f"{{{','.join(f'{json.dumps(name)}:{output}' for name, output in outputs.items())}}}"
