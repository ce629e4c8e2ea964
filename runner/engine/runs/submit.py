"""Take a run on: one asked for by hand, one whose owner has gone, or a finished one that is to be retried."""

from dataclasses import replace

from runner.engine.runs.overlap import OverlapPolicy
from runner.engine.state.live import LiveRun
from runner.engine.state.messages import Orphan, Reopening, RunRequest
from runner.engine.state.state import EngineState
from runner.model.records import TaskRun, job_key, stored_fields
from runner.model.retry import reset, tasks_to_rerun


class RunSubmitter:
    def __init__(self, ledger: EngineState, admission: OverlapPolicy) -> None:
        self.ledger, self.admission, self.progress = ledger, admission, admission.progress
        self.former_children: dict[int, Reopening] = {}  # of retried runs, until their tasks start again

    def request(self, event: RunRequest) -> None:
        self.admission.arrive(self.open(event))

    def open(self, event: RunRequest) -> LiveRun:
        earlier = None if event.slot is None else self.progress.memory.run_at(event.job.name, event.slot)
        run = self.ledger.open_run(event.workflow, event.job, event.cause, event.slot, event.only, event.params)
        run.forced = event.forced
        if event.slot is not None and (schedule := event.job.schedule):
            run.previous_slot = schedule.before(event.slot)
        if event.only is not None and earlier and earlier.slot == event.slot:
            run.sources = {job_key(run.job): earlier.id}  # The slot's other tasks stay as that run left them.
        return run

    def adopt(self, event: Orphan) -> LiveRun:
        ledger, workflow = self.ledger, event.workflow
        if workflow.name != event.run.workflow:
            workflow = workflow.renamed(event.run.workflow)
        run = LiveRun(
            *stored_fields(replace(event.run, owner=ledger.owner)),
            workflow_def=workflow,
            job_def=workflow.job(event.run.job),
            names=frozenset(event.run.task_names(workflow)),
        )
        ledger.runs[run.id] = run
        resumed = run.state == "running" and not run.ending
        ledger.set_run(run, run.state, "going on where it was left" if resumed else run.reason)
        self.progress.restore(run, event.tasks)
        self.admission.resume(run)
        if run.ending or event.cancel:
            self.progress.end_early(run, "cancelled", event.cancel or run.reason)
        return run

    def reopen(self, event: Reopening) -> None:
        ledger, workflow = self.ledger, event.workflow
        self.former_children.update((child.run.id, child) for child in event.children)
        record = replace(event.run, state="queued", reopened=ledger.now, detached=ledger.leading)
        record.ended = record.deadline = record.stand_in = record.stand_in_slot = record.notified = None
        names = record.task_names(workflow)
        wanted, tasks = set(names), []
        for task in event.tasks:
            name = task.name.partition("/")[0]
            if name in wanted and (task.item is None or workflow.tasks[name].foreach is not None):
                tasks.append(task)
            else:
                ledger.drop(task)
        if event.tasks:
            again = tasks_to_rerun(workflow, names, tasks, event.start)
            ledger.changes.attempts += reset(workflow, tasks, again, event.start)
            first, known = 1 + max(task.number for task in event.tasks), {task.name for task in tasks}
            tasks += [TaskRun(record.id, name, n) for n, name in enumerate(names, first) if name not in known]
        ledger.changes.definitions[record.id] = workflow
        run = self.adopt(Orphan(record, workflow, tasks))
        ledger.changes.records.update(dict.fromkeys(task for task in run.all_tasks() if task.state == "pending"))
        for group in (task for task in run.tasks.values() if task.state == "pending"):
            ledger.changes.records.update(dict.fromkeys(group.instances))
        if run.tasks and not run.unfinished:  # Only tasks that are no longer in the file had failed.
            self.progress.end_early(run, "success", "all its tasks have succeeded")
