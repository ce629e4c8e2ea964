"""A run whose owner has gone, as it is in fact. The store learns of it only when the next scheduler adopts it."""

from collections.abc import Sequence

from runner.execution.files import SupervisorFiles, supervisor_alive
from runner.execution.recovery import recorded_fate
from runner.execution.remote import CLUSTER
from runner.execution.supervisor.journal import Findings
from runner.model.attempts import Ended, NeverBegan
from runner.model.layout import Layout
from runner.model.records import Run, TaskRun

UNRECORDED = "the next scheduler will record this"


def correct(layout: Layout, run: Run, tasks: Sequence[TaskRun]) -> None:
    """Change these copies, so that nothing is said to be running without a process."""
    running = [task for task in tasks if task.state == "running"]
    for name in {task.supervisor for task in running if task.supervisor} - {CLUSTER}:
        is_alive = supervisor_alive(layout.supervisors, name)
        findings = Findings(SupervisorFiles(layout.supervisors, name).journal)
        for task in (task for task in running if task.supervisor == name):
            fate = recorded_fate(findings, task.attempt_id)
            if fate or not is_alive:
                _conclude(task, fate)
    if any(task.supervisor and task.state == "running" for task in running):
        run.reason = "its tasks go on without a scheduler"
        return
    run.state, run.reason = "queued", "it has begun, and goes on when a scheduler is next at work"
    for task in running:
        if task.state == "running":  # a `foreach`, or a call of another workflow
            task.state, task.reason = "waiting", "waiting for a scheduler"


def _conclude(task: TaskRun, fate: Ended | NeverBegan | None) -> None:
    if isinstance(fate, NeverBegan):
        task.state, task.reason = "waiting", "it had not begun when its owner went away"
    elif fate is None:
        task.state, task.reason = "failed", f"lost: its supervisor process is gone; {UNRECORDED}"
    else:
        is_fine = fate.stopped == "satisfied" or (fate.code == 0 and not fate.stopped and not fate.error)
        how = f"stopped ({fate.stopped})" if fate.stopped else fate.error or f"exit code {fate.code}"
        task.state, task.reason = "success" if is_fine else "failed", f"{how}; {UNRECORDED}"
        task.exit_code, task.ended = fate.code, fate.at
