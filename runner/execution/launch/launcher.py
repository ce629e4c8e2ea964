"""Turn a task into a process: its command or call, its folder, its environment, and what to mask in its output."""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

from runner.conditions import Facts, Probe
from runner.execution.launch.environment import Scope, beside, environment, given_variables, task_variables, withheld
from runner.execution.launch.errors import LaunchRefused
from runner.execution.launch.masks import masks_for
from runner.execution.supervisor import scripts
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call, Launch, ProcessContext
from runner.model.records import Run, TaskRun
from runner.model.shells import SCRIPT_PATH, interpreter
from runner.model.state_paths import Layout
from runner.secrets.data import option_names, texts_in
from runner.secrets.placeholders import has_placeholder

__all__ = ["LaunchRefused", "Launcher", "command", "environment", "surroundings"]

SYSTEM_SHELLS = ("sh", "bash", "dash")  # These do not move, so they are looked for once.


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
        cwd = beside(workflow, scope.text(task.cwd, "cwd"))
        argv: list[str] = []
        call, redactor = None, self._layout.secrets.redactor()
        if task.http:
            from runner.execution.launch.http import as_call, fill_requests

            requests = fill_requests(task, scope)
            credentials = [text for request in requests for text in request.credentials()]
            texts = [("", text) for request in requests for text in (request.url, request.body or "")]
            masks = masks_for(redactor, workflow, task, scope, texts, secret_outputs, credentials)
            call = as_call(task, requests, masks.hidden, redactor)
            # What a workflow sets for its own Python code is not meant for ours.
            env = {name: value for name, value in env.items() if not name.startswith("PYTHON")}
        else:
            if task.call:
                args = scope.fill(task.args, "args")
                call = Call(task.call, _arguments(args), task.python)
                texts = [(name, text) for text, name, _ in texts_in({"args": args})]
            elif isinstance(task.run, str):
                texts = [("", task.run)]
                argv, env = command(task.shell, task.run, env)
                if argv[0] in SYSTEM_SHELLS and "PATH" not in env:
                    argv[0] = _on_own_path(argv[0]) or argv[0]
            else:
                argv = [scope.text(word, "run") for word in task.run or ()]
                texts = list(zip(option_names(argv), argv, strict=True))
            masks = masks_for(redactor, workflow, task, scope, texts, secret_outputs)
        _require_secrets(workflow, run, [cwd, *argv, *env.values(), call and call.arguments])
        log = self._layout.log(run.id, record.number, record.attempts)
        capture = call is None and task.output is not None
        return Launch(
            record.attempt_id, argv, cwd, env, log, task.timeout, call, capture, *masks, task.output == "secret"
        )

    def surroundings(self, workflow: Workflow, task: Task | None, facts: Facts, probe: Probe) -> ProcessContext:
        """For a probe, which may come before its run, its task's item or the outputs that `env` reads."""
        run: Run | None = getattr(facts, "run", None)
        scope = Scope(self._withheld.copy(), facts)
        given = given_variables(workflow, task, facts, self._layout)
        scope.add_levels(workflow, task, given, need_files=True, need_values=False)
        cwd = scope.text((task or workflow).cwd, "cwd")
        texts = [probe.target, probe.arguments]
        has_process = probe.uses_process
        _require_secrets(workflow, run, [*texts, *(scope.changes.values() if has_process else ())])
        masks = masks_for(
            self._layout.secrets.redactor(), workflow, task, scope, [("", text) for text in texts], _secret_outputs(run)
        )
        return _surroundings(workflow, task, cwd, scope)._replace(masks=masks.hidden)


def _require_secrets(workflow: Workflow, run: Run | None, texts: Sequence[str | None]) -> None:
    if has_placeholder(" ".join(filter(None, texts))):
        retry = f"`flowrun retry {run.id} --latest` uses today's file" if run else "fix the file"
        raise LaunchRefused(
            f"it needs a secret that was written in {os.path.basename(workflow.file)} and is no longer there; "
            f"the state keeps no secrets, but {retry}"
        )


def surroundings(workflow: Workflow, task: Task | None) -> ProcessContext:
    """Of a task, or of a condition on the workflow itself, as far as can be told without a run. Never raises."""
    scope = Scope(withheld(), None)
    scope.add_levels(workflow, task, given_variables(workflow, task, None, None), need_files=False, need_values=False)
    try:
        cwd = scope.text((task or workflow).cwd, "cwd")
    except LaunchRefused:
        cwd = ""
    return _surroundings(workflow, task, cwd, scope)


def _surroundings(workflow: Workflow, task: Task | None, cwd: str, scope: Scope) -> ProcessContext:
    return ProcessContext(
        beside(workflow, cwd), scope.changes, task.shell if task else (), task.python if task else None
    )


def command(shell: Sequence[str], text: str, env: dict[str, str | None]) -> tuple[list[str], dict[str, str | None]]:
    """The arguments and the environment with which the supervisor runs a text. `shell` may be empty."""
    if not (words := interpreter(shell, text)):
        return [*default_shell(), text], env
    if any(SCRIPT_PATH in word for word in words):
        return [word.replace(SCRIPT_PATH, scripts.SCRIPT_PATH) for word in words], {**env, scripts.SCRIPT_TEXT: text}
    return [*words, text], env


@cache
def default_shell() -> list[str]:
    # Found on our own PATH, so that a task which sets another still has its shell.
    bash = _on_own_path("bash")
    return [bash, "-eo", "pipefail", "-c"] if bash else ["/bin/sh", "-ec"]


@cache
def _on_own_path(shell: str) -> str | None:
    paths = (os.path.join(folder, shell) for folder in [*os.get_exec_path(), "/bin"] if os.path.isabs(folder))
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def _arguments(args: Any) -> str:
    """A lone value stands for a list of one."""
    if isinstance(args, dict):
        return json.dumps([[], args])
    return "[[],{}]" if args is None else json.dumps([args if isinstance(args, list) else [args], {}])


def _secret_outputs(run: Run | None) -> list[Any]:
    """Only a run that is under way in this process has any."""
    return [json.loads(holder.secret) for holder in getattr(run, "secret_holders", ()) if holder.secret]
