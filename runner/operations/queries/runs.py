"""Past and present runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from runner.model.definitions import Job
from runner.model.errors import Command, NotFoundError, Text
from runner.model.outcomes import outcome
from runner.model.reasons import Reason
from runner.model.records import Run, TaskRun
from runner.model.states import TASK_UNFINISHED, RunState
from runner.operations.project.redaction import redacted
from runner.operations.project.workspace import Workspace
from runner.operations.views import RunView
from runner.operations.views.build import run_view
from runner.scheduler.liveness.base import ABANDONED
from runner.scheduler.liveness.lookup import abandoned, owner_alive
from runner.store import orders
from runner.store.reader import Reader


@redacted
def history(
    workspace: Workspace,
    name: str | None,
    limit: int,
    *,
    with_tasks: bool,
    state: RunState | None = None,
    before: int | None = None,
) -> list[RunView]:
    """Newest first. `before` is the id of a run."""
    with workspace.reading() as store:
        stored_name = name and name.removesuffix("/")
        if store and stored_name != "" and (runs := store.runs(stored_name, limit, state, before)):
            runs = [as_it_stands(workspace, run, store) for run in runs]
            return [present_view(workspace, store, run, with_tasks=with_tasks) for run in runs]
    # The name may be that of a file or a task, or simply wrong.
    if name is None or before or (known := workspace.name_of(name)) == name:
        return []
    return history(workspace, known, limit, with_tasks=with_tasks, state=state)


@redacted
def show(workspace: Workspace, run: str) -> RunView:
    with reading_run(workspace, run) as (store, found):
        return present_view(workspace, store, found, with_tasks=True)


def run_id(workspace: Workspace, target: str) -> str:
    with reading_run(workspace, target) as (_, run):
        return str(run.id)


def as_it_stands(workspace: Workspace, run: Run, store: Reader | None = None) -> Run:
    """Shows an abandoned run as cancelled, which the store records only when another process ends it."""
    if run.ended is not None or run.detached:
        return run
    with nullcontext(store) if store or not workspace.layout.database_url else workspace.reading() as view:
        is_abandoned = abandoned(workspace.layout, view, run)
    if is_abandoned:
        run.state, run.reason = "cancelled", Reason(ABANDONED, "cancelled")
    return run


def find_run(workspace: Workspace, store: Reader | None, target: str) -> Run:
    """A run by its id, or the latest that started by the name of its workflow or job."""
    return as_it_stands(workspace, _find_run(workspace, store, target), store)


@contextmanager
def reading_run(workspace: Workspace, target: str) -> Iterator[tuple[Reader, Run]]:
    with workspace.reading() as store:
        run = find_run(workspace, store, target)
        assert store
        yield store, run


def is_run_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _find_run(workspace: Workspace, store: Reader | None, target: str) -> Run:
    if store and is_run_id(target) and (run := store.run(int(target))):
        return run
    if store and (run := store.last_started(target.removesuffix("/"))):
        return run
    if is_run_id(target) and target not in workspace.catalog.workflows:
        raise NotFoundError(f"no run {target}", Text(Command("history"), " lists the runs"))
    name = workspace.name_of(target)
    if store and (run := store.last_started(name)):
        return run
    raise NotFoundError(f"'{target}' has not run yet", Text(Command("run", target), " runs it now"))


def find_run_to_retry(workspace: Workspace, store: Reader | None, target: str) -> Run:
    """Given a name, prefer a failed run to later partial runs that have not fixed it."""
    run = find_run(workspace, store, target)
    if store is None or str(run.id) == target:
        return run
    return _unfixed_failure(store, store.definition(run.definition).job(run.job), run) or run


def last_run(store: Reader, job: Job) -> Run | None:
    """The job's latest run, unless that is partial and leaves an earlier failure as it is."""
    latest = store.last_started(job.name, job_only=True)
    return latest and (_unfixed_failure(store, job, latest) or latest)


def _unfixed_failure(store: Reader, job: Job, latest: Run) -> Run | None:
    if not latest.is_partial(job):
        return None
    fixed: set[tuple[float | None, str]] = set()  # by slot; a run without one counts for any
    run: Run | None = latest
    while run:
        tasks = [task for task in store.tasks(run.id) if task.item is None]
        if run.state == "failed":
            definitions = store.definition(run.definition).tasks
            failed = (task.name for task in tasks if outcome(task.state, definitions.get(task.name)) == "failure")
            if any(fixed.isdisjoint([(None, name), (run.slot, name)]) for name in failed):
                return run
        fixed.update((run.slot, task.name) for task in tasks if task.state == "success")
        run = store.started_before(job.name, run.id) if run.is_partial(job) else None
    return None


def present_view(workspace: Workspace, store: Reader, run: Run, *, with_tasks: bool) -> RunView:
    """Includes what its processes have done since its owner died."""
    tasks = unattended_tasks(workspace, store, run)
    return stored_view(store, run, tasks) if with_tasks else run_view(run)


def unattended_tasks(workspace: Workspace, store: Reader, run: Run) -> list[TaskRun] | None:
    """If its owner has gone, its tasks as they are in fact. `run` is corrected too."""
    if run.state != "running" or owner_alive(workspace.layout, store, run.owner):
        return None
    from runner.operations.queries.orphaned_runs import correct

    tasks = tasks_of(store, run)
    correct(workspace.layout, store, run, tasks)
    return tasks


def note_approvals(store: Reader, run: Run, tasks: Sequence[TaskRun]) -> None:
    """Mark in these copies the approvals that the run's owner has not yet applied."""
    if run.ended is not None or not tasks:
        return
    given = {
        order.task for _, order in orders.waiting(store.database) if (order.kind, order.run) == ("approve", run.id)
    }
    for task in tasks:
        if task.name in given and not task.approved:
            task.approved = True
            if task.state == "waiting" and task.cleared:
                task.reason = Reason("approved, and not started yet", "approved")


def stored_view(store: Reader, run: Run, tasks: list[TaskRun] | None = None) -> RunView:
    tasks = tasks or tasks_of(store, run)
    return run_view(run, tasks, store.earlier_attempts(run.id), store.definition(run.definition))


def tasks_of(store: Reader, run: Run) -> list[TaskRun]:
    if (tasks := store.tasks(run.id)) or run.state != "queued":
        for task in tasks if run.state == "cancelled" else ():
            if task.state in TASK_UNFINISHED:
                task.state, task.reason = "cancelled", run.reason
        note_approvals(store, run, tasks)
        if not store.database.is_postgres:
            return tasks
        from runner.operations.queries.remote_tasks import with_places

        return with_places(store, tasks)
    names = run.task_names(store.definition(run.definition))
    return [
        TaskRun(run.id, name, number, reason=Reason("its run has not begun", "pending"))
        for number, name in enumerate(names)
    ]
