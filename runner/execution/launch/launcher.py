"""Turn a task into a process: its command or call, its folder, its environment, and what to mask in its output."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from runner.actions import action_of
from runner.conditions import Facts, as_text
from runner.conditions.facts import Probe
from runner.execution.launch.environment import Scope, beside, given_variables, task_variables, withheld
from runner.execution.launch.locations import location_of
from runner.execution.supervisor.masking import fields_of, forms_of, hide
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call, Launch, LaunchRefused, ProcessContext
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.secrets.names import is_distinctive, is_secret_name, only_describes
from runner.secrets.patterns import find_secrets
from runner.secrets.redactor import Redactor, has_placeholder

_PUBLIC_FIELDS = ("type", "scope", "status")  # as in an OAuth reply
_forms_of = lru_cache(maxsize=1024)(forms_of)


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
        masks = _masks_for(redactor, workflow, task, scope, inputs, secret_outputs, credentials)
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
        masks = _masks_for(self._layout.secrets.redactor(), workflow, task, scope, inputs, outputs)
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


class Masks(NamedTuple):
    """Each secret that an attempt may come upon, in each form that a program prints."""

    hidden: tuple[bytes, ...] = ()
    refused: Mapping[bytes, str] = {}  # those that an output must not hold, each with what it is


def _masks_for(
    redactor: Redactor,
    workflow: Workflow,
    task: Task | None,
    scope: Scope,
    given: Iterable[tuple[str, str]],
    secret_outputs: Iterable[Any],
    credentials: Iterable[tuple[str, Iterable[str]]] = (),
) -> Masks:
    """Any task can read what another workflow declares. Of other secrets, it has those in `scope` and in `given`.

    `given` are its other texts, each with the name that it stands under, if any.
    """
    # A run keeps its definition, which may declare what today's no longer does.
    names = (*redactor.names, *workflow.secrets, *(task.secrets if task else ()))
    own = {value: f"the secret {name}" for name in names if (value := scope.get(name))}
    own |= {value: what for what, values in credentials for value in values if value}
    named = [(name, value) for name, value in scope.changes.items() if value and not name.startswith("FLOWRUN_")]
    named += [*given, ("", scope.changes.get("FLOWRUN_ITEM") or "")]
    found = {value for name, text in named for value in _found(redactor, text, name)}
    for output in secret_outputs:
        for key, text in [("", as_text(output)), *fields_of(output)]:
            if (
                not key
                or is_secret_name(key)
                or find_secrets(text)
                or (is_distinctive(text) and not only_describes(key))
            ):
                own[text] = f"the field {key!r} of a secret output of its run" if key else "a secret output of its run"
            elif not key.lower().endswith(_PUBLIC_FIELDS):  # such as a user's name, which an output may well hold
                found.add(text)
    if not (own or found or redactor.declared):
        return Masks()
    return _masks(redactor, tuple(own.items()), frozenset(found))


@lru_cache(maxsize=256)
def _found(redactor: Redactor, text: str, name: str) -> list[str]:
    found = []
    for start, end in redactor.find(text, name):
        value, around = text[start:end], text[start - 1 : end + 1]
        if is_distinctive(value):
            found.append(value)
        elif around == f":{value}@":  # A password such as `postgres` is masked only in a URL.
            found.append(around)
    return found


@lru_cache(maxsize=16)
def _masks(redactor: Redactor, own: tuple[tuple[str, str], ...], found: frozenset[str]) -> Masks:
    labels = dict(own) | dict(redactor.declared)
    refused = {form: label for value, label in labels.items() for form in _forms_of(value)}
    return Masks(tuple(sorted({*refused, *(form for value in found for form in _forms_of(value))})), refused)
