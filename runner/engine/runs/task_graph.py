"""Make a run's tasks, or take them from the store, and join each to its needs and its limits."""

from collections.abc import Collection, Sequence

from runner.engine.state.live import Limit, LiveRun, LiveTask, NeedStatus, Phase
from runner.engine.waiting.concurrency import Limits
from runner.model.definitions import Workflow
from runner.model.records import Run, TaskRun, stored_fields
from runner.model.states import TASK_UNFINISHED, Outcome
from runner.model.templates import outputs_read

UNSEEN = NeedStatus(None, "which has not ended")


def create_tasks(run: LiveRun, limits: Limits) -> None:
    definitions = run.workflow_def.tasks
    names = run.job_def.tasks if run.only is None else run.only
    _link(
        run,
        [LiveTask(run.id, name, n, live_run=run, definition=definitions[name]) for n, name in enumerate(names)],
        limits,
    )
    run.numbers = len(names)


def restore_tasks(run: LiveRun, records: Sequence[TaskRun], limits: Limits) -> None:
    definitions = run.workflow_def.tasks
    tasks = [
        LiveTask(*stored_fields(r), live_run=run, definition=definitions[r.name.partition("/")[0]], phase=_phase_of(r))
        for r in records
    ]
    _link(run, [task for task in tasks if task.item is None], limits)
    run.numbers = 1 + max((task.number for task in tasks), default=-1)
    for task in tasks:
        if task.item is not None:
            run.tasks[task.name.partition("/")[0]].instances.append(task)


def _phase_of(record: TaskRun) -> Phase:
    if record.state not in TASK_UNFINISHED:
        return Phase.ENDED
    if record.state == "running":
        return Phase.RUNNING
    return Phase.CLEARED if record.cleared or record.item is not None else Phase.NEEDS


def count_need(task: LiveTask, result: Outcome | None) -> None:
    if result == "success":
        task.needs_succeeded += 1
    elif result == "failure":
        task.needs_failed += 1
    else:
        task.needs_skipped += 1


def _link(run: LiveRun, tasks: Sequence[LiveTask], limits: Limits) -> None:
    run.tasks = by_name = {task.name: task for task in tasks}
    run.unfinished = len(tasks)
    size = run.workflow_def.max_parallel
    of_run = () if size is None else (Limit(size, "max_parallel"),)
    is_pending_secret = (task for task in tasks if task.definition.output == "secret" and task.state in TASK_UNFINISHED)
    remade = {task.name for task in is_pending_secret} if run.reopened else ()
    for task in tasks:
        definition = task.definition
        if definition.workflow is None:  # Only a process counts against these.
            task.limits = (*of_run, limits.pool(definition.pool, run.workflow_def)) if definition.pool else of_run
            if definition.queue and limits.has_workers:
                task.limits += (limits.queue(definition.queue),)
        for name in (*definition.needs, *_remade_for(task, remade)) if remade else definition.needs:
            if need := by_name.get(name):
                need.followers.append(task)
                task.needs += 1
            elif waits_outside(run, run.workflow_def, task.name, name):
                task.outside[name] = UNSEEN
                task.needs += 1


def _remade_for(task: LiveTask, remade: Collection[str]) -> set[str]:
    """In a retried run the tasks between a secret and its reader may have ended, so the reader waits for it itself."""
    return outputs_read(task.live_run.workflow, task.definition).intersection(remade) - set(task.definition.needs)


def waits_outside(run: Run, workflow: Workflow, task: str, need: str) -> bool:
    """For a need that is not in the run."""
    if run.forced or (run.cause == "needs" and task == run.job.partition("/")[2]):
        return False
    if "/" in need:
        return True
    # Whoever picks tasks manually has chosen to leave the file's others out.
    return run.slot is not None and (run.only is None or workflow.job_of(need) is not workflow.job_of(task))
