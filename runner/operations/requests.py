"""What a run by hand takes."""

from runner.engine.messages import RunRequest
from runner.model.definitions import Workflow
from runner.model.errors import FlowrunError
from runner.model.words import listed
from runner.operations.workspace import Workspace


def request_run(workspace: Workspace, target: str, *, everything: bool = False) -> RunRequest:
    workflow, task = workspace.locate(target)
    if task is not None:
        job = workflow.job_of(task.name)
        if job.name != target:
            raise FlowrunError(
                f"'{target}' is not a job, but a task of the job '{job.name}'", f"`flowrun run {job.name}` runs that"
            )
        return RunRequest(workflow, job.name)
    if len(workflow.jobs) == 1:
        return RunRequest(workflow, workflow.jobs[0].name)
    if not everything and not _jobs_are_connected(workflow):
        raise FlowrunError(
            f"'{workflow.name}' holds {len(workflow.jobs)} jobs that have nothing to do with each other",
            f"name one ({listed([job.name for job in workflow.jobs])}), or run them all with --all",
        )
    return RunRequest(workflow, workflow.name, list(workflow.tasks))


def _jobs_are_connected(workflow: Workflow) -> bool:
    job_of = {name: job.name for job in workflow.jobs for name in job.tasks}
    return any(
        job_of.get(need, job_of[name]) != job_of[name] for name, task in workflow.tasks.items() for need in task.needs
    )
