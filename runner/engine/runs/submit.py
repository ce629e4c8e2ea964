"""Take ownership of a run: a manual one, one whose owner has gone, or a finished one that is to be retried."""

from dataclasses import replace

from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.state.live import LiveRun
from runner.engine.state.messages import Orphan, Reopening, RunRequest
from runner.engine.state.state import EngineState, new_run
from runner.model.reasons import Reason
from runner.model.records import TaskRun, job_key, stored_fields
from runner.model.retry import reset, tasks_to_rerun


def detached_run(request: RunRequest, run_id: int, now: float, digest: str) -> LiveRun:
    """A run with no owner, to be stored for the scheduler to adopt."""
    run = _requested_run(request, run_id, now)
    run.detached, run.reason = True, Reason("waiting for the scheduler", "no_scheduler")
    run.definition = digest
    return run


def _requested_run(request: RunRequest, run_id: int, now: float) -> LiveRun:
    run = new_run(run_id, now, request.workflow, request.job, request.cause, request.slot, request.only, request.params)
    run.forced = request.forced
    if request.slot is not None and (schedule := request.job.schedule):
        run.previous_slot = schedule.before(request.slot)
    return run


class RunSubmitter:
    def __init__(self, state: EngineState, overlap: OverlapPolicy) -> None:
        self.state, self.overlap, self.advancer = state, overlap, overlap.advancer

    def request(self, event: RunRequest) -> None:
        earlier = None if event.slot is None else self.advancer.history.run_at(event.job.name, event.slot)
        run = self.state.add_run(_requested_run(event, self.state.next_run_id, self.state.now))
        if event.only is not None and earlier and earlier.slot == event.slot:
            run.sources = {job_key(run.job): earlier.id}  # The slot's other tasks stay as that run left them.
        self.overlap.arrive(run)

    def adopt(self, event: Orphan) -> LiveRun:
        workflow = event.workflow
        if workflow.name != event.run.workflow:
            workflow = workflow.renamed(event.run.workflow)
        run = LiveRun(
            *stored_fields(replace(event.run, owner=self.state.settings.owner)),
            workflow_def=workflow,
            job_def=workflow.job(event.run.job),
            names=frozenset(event.run.task_names(workflow)),
        )
        self.state.runs[run.id] = run
        resumed = run.state == "running" and not run.ending
        reason = Reason("continued from an earlier scheduler or tick", "resumed") if resumed else run.reason
        self.state.set_run(run, run.state, reason)
        self.advancer.restore(run, event.tasks)
        self.overlap.resume(run)
        if run.ending or event.cancel:
            self.advancer.end_early(run, "cancelled", Reason(event.cancel, "cancelled") if event.cancel else run.reason)
        return run

    def reopen(self, event: Reopening) -> None:
        workflow = event.workflow
        self.state.former_children.update((child.run.id, child) for child in event.children)
        record = replace(event.run, state="queued", reopened=self.state.now, detached=self.state.settings.is_scheduler)
        record.ended = record.deadline = record.stand_in = record.stand_in_slot = record.notified = None
        names = record.task_names(workflow)
        wanted, tasks = set(names), []
        for task in event.tasks:
            name = task.name.partition("/")[0]
            if name in wanted and (task.item is None or workflow.tasks[name].foreach is not None):
                tasks.append(task)
            else:
                self.state.drop(task)
        if event.tasks:
            again = tasks_to_rerun(workflow, names, tasks, event.start)
            self.state.changes.attempts += reset(workflow, tasks, again, event.start)
            first, known = 1 + max(task.number for task in event.tasks), {task.name for task in tasks}
            tasks += [TaskRun(record.id, name, n) for n, name in enumerate(names, first) if name not in known]
        self.state.set_definition(record, workflow)
        run = self.adopt(Orphan(record, workflow, tasks))
        self.state.changes.records.update(dict.fromkeys(task for task in run.all_tasks() if task.state == "pending"))
        for group in (task for task in run.tasks.values() if task.state == "pending"):
            self.state.changes.records.update(dict.fromkeys(group.instances))
        if run.tasks and not run.unfinished:  # Only tasks that are no longer in the file had failed.
            self.advancer.end_early(run, "success", Reason("all its tasks have succeeded", "succeeded"))
