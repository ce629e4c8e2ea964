"""After a backfill or a manual run has succeeded for a slot, name the blocked runs that can now be retried."""

import time
from collections.abc import Iterable, Iterator, Sequence
from math import inf

from runner.model.definitions import Job, Task, Workflow
from runner.model.errors import Command, Text
from runner.model.job_state import MOMENT
from runner.model.records import Run
from runner.model.text import listed
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Notice, Observer
from runner.store.reader import Reader

MAX_RUNS_SEARCHED = 1500  # of one job, for one slot: a day of minutes
MAX_NAMED = 8


def tell_of_blocked(
    workspace: Workspace,
    store: Reader,
    workflow: Workflow,
    succeeded: Iterable[tuple[str, float]],
    observer: Observer,
    only: Sequence[str] | None = None,
) -> None:
    """`succeeded` holds the job and the slot of each run that has succeeded, and `only` the tasks of a partial one."""
    flows = [workflow, *(each for each in workspace.catalog.workflows.values() if workflow.name in each.links)]
    waiters: dict[str, list[tuple[Job, list[Task]]]] = {}
    blocked: set[int] = set()
    for name, slot in succeeded:
        job = workflow.job(name)
        if name not in waiters:
            waiters[name] = list(_waiters(job, flows, only))
        following = (job.schedule.after(slot) if job.schedule else None) or inf
        for other, tasks in waiters[name]:
            # A job waits for its own previous slot, and for another's last one.
            span = (following, following) if other.name == job.name else (slot, following - MOMENT)
            blocked.update(run.id for run in _runs_between(store, other, *span) if _is_blocked(store, run, tasks))
    if blocked:
        ids = [str(each) for each in sorted(blocked)]
        subject = (
            f"run {ids[0]}'s dependency has"
            if len(ids) == 1
            else f"the dependencies of runs {listed(ids, MAX_NAMED)} have"
        )
        remedy = Text(Command("retry", min(blocked)), "" if len(ids) == 1 else " retries the first")
        observer([Notice(time.time(), Text(f"{subject} now succeeded: ", remedy))])


def _waiters(job: Job, workflows: Iterable[Workflow], only: Sequence[str] | None) -> Iterator[tuple[Job, list[Task]]]:
    """Each job that a slot of this one can block, with the tasks concerned."""
    done = only or job.tasks
    keys = {f"{job.workflow}/{task}" for task in only or ("", *job.tasks)}
    for workflow in workflows:
        wanted = keys.union(done) if workflow.name == job.workflow else keys
        for other in workflow.jobs:
            tasks = [workflow.tasks[name] for name in other.tasks]
            if other.name == job.name:
                tasks = [task for task in tasks if task.needs_previous and task.name in done]
            else:
                tasks = [task for task in tasks if not wanted.isdisjoint(task.needs)]
            if tasks:
                yield other, tasks


def _runs_between(store: Reader, job: Job, first: float, last: float) -> Iterator[Run]:
    """The latest run of each slot."""
    for _ in range(MAX_RUNS_SEARCHED):
        run = store.run_at(job.name, last)
        if run is None or run.slot is None or run.slot < first:
            return
        yield run
        last = run.slot - MOMENT


def _is_blocked(store: Reader, run: Run, tasks: Iterable[Task]) -> bool:
    records = (store.task(run.id, task.name) for task in tasks)
    return run.state == "failed" and any(record and record.blocked_by is not None for record in records)
