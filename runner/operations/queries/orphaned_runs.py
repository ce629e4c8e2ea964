"""The true state of a run whose owner has gone. The store is updated only when the next scheduler adopts it."""

from collections.abc import Sequence

from runner.actions.exit_status import final_failure, may_retry, read_ending
from runner.execution.executor import CLUSTER
from runner.execution.supervisor.journal import JournalContents
from runner.execution.supervisor_client import SupervisorFiles, recorded_result, supervisor_alive
from runner.model.definitions import Task
from runner.model.launch import Ended, NeverBegan
from runner.model.reasons import NOT_BEGUN, Reason
from runner.model.records import Run, TaskRun
from runner.model.state_paths import Layout
from runner.operations.views.build import task_name
from runner.store.reader import Reader

UNRECORDED = "the next scheduler will record this"


def correct(layout: Layout, store: Reader, run: Run, tasks: Sequence[TaskRun]) -> None:
    """Change these copies, so that nothing is said to be running without a process."""
    running = [task for task in tasks if task.state == "running"]
    workflow = store.definition(run.definition)
    if on_workers := {task.attempt_id: task for task in running if task.supervisor == CLUSTER}:
        from runner.store.cluster.attempts import news

        for attempt, _, outcome in news(store.database, on_workers):
            if outcome:
                _conclude(run, on_workers[attempt], workflow.tasks[task_name(on_workers[attempt])], outcome)
    for name in {task.supervisor for task in running if task.supervisor} - {CLUSTER}:
        is_alive = supervisor_alive(layout.supervisors, name)
        findings = JournalContents(SupervisorFiles(layout.supervisors, name).journal)
        for task in (task for task in running if task.supervisor == name):
            result = recorded_result(findings, task.attempt_id)
            if result or not is_alive:
                _conclude(run, task, workflow.tasks[task_name(task)], result)
    if any(task.supervisor and task.state == "running" for task in running):
        run.reason = Reason("its tasks continue without a scheduler", "no_scheduler")
        return
    run.state = "queued"
    run.reason = Reason("it has started, and needs a scheduler (`up` or `tick`) to continue", "no_scheduler")
    for task in running:
        if task.state == "running":  # a `foreach`, or a call of another workflow
            task.state, task.reason = "waiting", Reason("waiting for a scheduler", "no_scheduler")


def _conclude(run: Run, task: TaskRun, definition: Task, result: Ended | NeverBegan | None) -> None:
    if isinstance(result, NeverBegan):
        task.state, task.reason = "waiting", NOT_BEGUN
        return
    if result:
        task.exit_code, task.ended = result.code, result.at
    else:
        result = Ended(task.attempt_id, 0.0, error="lost: its supervisor process is gone")
    state, reason, output = read_ending(run, task, definition, result)
    if state != "failed":
        task.state, task.reason = state, reason.with_remark(UNRECORDED)
        task.output = None if definition.output == "secret" else output
    elif may_retry(run, task, definition, result):
        parts = f"attempt {task.attempts} failed: ", reason, "; the next scheduler will retry"
        task.state, task.reason = "waiting", Reason.of("retry_delay", *parts)
    else:
        task.state, task.reason = state, final_failure(task, definition, reason).with_remark(UNRECORDED)
