"""Turn a task into a process's command, folder and environment."""

import os
from collections.abc import Mapping
from functools import cache, lru_cache

from runner.model.attempts import Launch, Surroundings
from runner.model.definitions import Task, Workflow
from runner.model.layout import Layout
from runner.model.records import Run, TaskRun
from runner.timing import iso

OWN_CREDENTIALS = ("FLOWRUN_TOKEN", "FLOWRUN_DATABASE")


def describe_launch(layout: Layout, workflow: Workflow, run: Run, task: Task, record: TaskRun) -> Launch:
    assert task.run is not None
    around = surroundings(workflow, task)
    argv = [*around.shell, task.run] if isinstance(task.run, str) else list(task.run)
    env = {
        **around.env,
        **_run_variables(layout, run),
        "FLOWRUN_TASK": task.name,
        "FLOWRUN_ATTEMPT": str(record.attempts),
    }
    log = layout.log(run.id, record.number, record.attempts)
    return Launch(record.attempt_id, argv, around.cwd, env, log, task.timeout)


def surroundings(workflow: Workflow, task: Task | None) -> Surroundings:
    """Of a task, or of a statement on the workflow itself."""
    task = task or Task("", cwd=workflow.cwd)
    folder = os.path.dirname(workflow.file)
    env = {**_withheld(), **workflow.env, **task.env}
    return Surroundings(
        os.path.join(folder, task.cwd) if task.cwd else folder, env, task.shell or default_shell(), task.python
    )


def environment(workflow: Workflow, task: Task | None) -> Mapping[str, str]:
    """What `env.NAME` reads."""
    return {
        name: value for name, value in {**os.environ, **surroundings(workflow, task).env}.items() if value is not None
    }


@cache
def _withheld() -> dict[str, None]:
    return {name: None for name in OWN_CREDENTIALS if name in os.environ}


@cache
def default_shell() -> list[str]:
    # Found on our own PATH, so that a task which sets another still has its shell.
    for folder in [*os.get_exec_path(), "/bin"]:
        if os.path.isabs(folder) and os.access(bash := os.path.join(folder, "bash"), os.X_OK):
            return [bash, "-eo", "pipefail", "-c"]
    return ["/bin/sh", "-ec"]


@lru_cache(maxsize=64)
def _run_variables(layout: Layout, run: Run) -> dict[str, str | None]:
    slot = iso(run.nominal_slot, run.timezone)
    return {
        "FLOWRUN_WORKFLOW": run.workflow,
        "FLOWRUN_RUN_ID": str(run.id),
        "FLOWRUN_SLOT": slot,
        "FLOWRUN_DATE": slot[:10],
        "FLOWRUN_PREVIOUS_SLOT": "" if run.previous_slot is None else iso(run.previous_slot, run.timezone),
        "FLOWRUN_RUN_DIR": layout.scratch(run.id),
    }
