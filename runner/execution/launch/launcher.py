"""Turn a task into a process: its command or call, its folder, its environment, and what to mask in its output."""

import json
import os
from collections.abc import Sequence
from typing import Any

from runner.actions import action_of
from runner.conditions import Facts
from runner.conditions.facts import Probe
from runner.execution.launch.environment import Scope, beside, given_variables, task_variables, withheld
from runner.execution.launch.locations import location_of
from runner.execution.launch.masks import masks_for
from runner.execution.supervisor.masking import hide
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call, Launch, LaunchRefused, ProcessContext
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.secrets.redactor import has_placeholder


class Launcher:
    """Its methods raise LaunchRefused."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._withheld = withheld()

    def launch(
        self, workflow: Workflow, run: Run, task: Task, record: TaskRun, facts: Facts, secret_outputs: list[Any]
    ) -> Launch:
        scope = Scope(self._withheld.copy(), facts)
        given = task_variables(self._layout, run, task, record, facts)
        scope.add_levels(workflow, task, given, need_files=True, need_values=True)
        env = scope.changes
        for name in (*workflow.secrets, *task.secrets):
            if not scope.get(name):
                fault = "is empty" if name in scope else "is not set"
                raise LaunchRefused(f"the secret {name} {fault}; set it in flowrun's environment or in an env_file")
        cwd = scope.text(task.cwd, "cwd")
        action, redactor = action_of(task), self._layout.secrets.redactor()
        work, inputs = action.launch(task, scope)
        credentials = action.credentials(task, scope) if action.credentials else ()
        masks = masks_for(redactor, workflow, task, scope, inputs, secret_outputs, credentials)
        if callable(work):
            work = work(masks.hidden, lambda text: hide(redactor.hide(text), masks.hidden))
        call = work if isinstance(work, Call) else None
        script = work if isinstance(work, str) else None
        argv = work if isinstance(work, list) else []
        if not (call if action.output == "returned" else argv or script is not None):
            raise LaunchRefused(f"the action {action.keys[0]!r} gave nothing to run whose output is {action.output}")
        if call and call.own:  # What a workflow sets for its own Python code is not meant for ours.
            env = {name: value for name, value in env.items() if not name.startswith("PYTHON")}
        shell = () if script is None else task.shell
        _require_secrets(workflow, run, [cwd, script, *argv, *shell, *env.values(), call and call.arguments])
        log = self._layout.log(run.id, record.number, record.attempts)
        capture = call is None and task.output is not None
        launch = Launch(
            record.attempt_id, argv, cwd, env, log, task.timeout, call, capture, *masks, task.output == "secret"
        )
        return location_of(task).wrap(launch, script, workflow, task)

    def process_context(self, workflow: Workflow, task: Task | None, facts: Facts, probe: Probe) -> ProcessContext:
        """For a probe, which may come before its run, its task's item or the outputs that `env` reads."""
        run: Run | None = getattr(facts, "run", None)
        scope = Scope(self._withheld.copy(), facts)
        given = given_variables(workflow, task, facts, self._layout)
        scope.add_levels(workflow, task, given, need_files=True, need_values=False)
        cwd = scope.text((task or workflow).cwd, "cwd")
        texts = [probe.target, probe.arguments]
        _require_secrets(workflow, run, [*texts, *(scope.changes.values() if probe.uses_process else ())])
        holders = getattr(run, "secret_holders", ())  # Only a run that is under way in this process has any.
        outputs = [json.loads(holder.secret) for holder in holders if holder.secret]
        inputs = [("", text) for text in texts]
        masks = masks_for(self._layout.secrets.redactor(), workflow, task, scope, inputs, outputs)
        return _process_context(workflow, task, cwd, scope)._replace(masks=masks.hidden)


def _require_secrets(workflow: Workflow, run: Run | None, texts: Sequence[str | None]) -> None:
    if has_placeholder(" ".join(filter(None, texts))):
        retry = f"`flowrun retry {run.id} --latest` uses today's file" if run else "fix the file"
        raise LaunchRefused(
            f"it needs a secret that was written in {os.path.basename(workflow.file)} and is no longer there; "
            f"the state keeps no secrets, but {retry}"
        )


def process_context(workflow: Workflow, task: Task | None) -> ProcessContext:
    """Of a task, or of a condition on the workflow itself, as far as can be told without a run. Never raises."""
    scope = Scope(withheld(), None)
    scope.add_levels(workflow, task, given_variables(workflow, task, None, None), need_files=False, need_values=False)
    try:
        cwd = scope.text((task or workflow).cwd, "cwd")
    except LaunchRefused:
        cwd = ""
    return _process_context(workflow, task, cwd, scope)


def _process_context(workflow: Workflow, task: Task | None, cwd: str, scope: Scope) -> ProcessContext:
    return ProcessContext(
        beside(workflow, cwd), scope.changes, task.shell if task else (), task.python if task else None
    )
