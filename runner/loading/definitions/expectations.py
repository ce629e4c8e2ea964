"""The folders and programs that a workflow's tasks need, which are looked for at every load."""

import os
from collections.abc import Iterator

from runner.actions import JOIN, action_of
from runner.loading.definitions.result import Expectation
from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Task, Workflow
from runner.model.text import quote


def expectations(workflow: Workflow, document: Document) -> Iterator[Expectation]:
    """Each at its first use."""
    home = os.path.dirname(workflow.file)
    seen: set[tuple[str, str | None]] = set()
    for task in workflow.tasks.values():
        action = action_of(task)
        program, finding = (action.program and action.program(task)) or (None, None)
        if action is JOIN or "${{" in task.cwd or (task.cwd, program) in seen:
            continue
        folder = os.path.join(home, os.path.expanduser(task.cwd))
        if task.cwd and (task.cwd, None) not in seen:
            hint = "a relative 'cwd' starts at the workflow file's folder; create it, unless an earlier task does"
            warning = document.problem("warning", _cwd_path(task, document), f"no folder {quote(task.cwd)}", hint)
            yield Expectation("folder", folder, warning)
        if program:
            hint = f"the task runs in {os.path.normpath(folder)}; correct the path, or set 'cwd'"
            finding = finding or (f"no program {quote(program)}", hint)
            warning = document.problem("warning", ("tasks", task.name, action.keys[0]), *finding)
            yield Expectation("program", os.path.join(folder, program), warning)
        seen.update([(task.cwd, None), (task.cwd, program)])


def _cwd_path(task: Task, document: Document) -> Path:
    for level in (("tasks", task.name), ("defaults",), ()):
        keys = document.node(level).value
        if isinstance(keys, dict) and "cwd" in keys:
            return (*level, "cwd")
    return ("tasks", task.name)
