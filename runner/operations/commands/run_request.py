"""What a manual run takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from runner.engine import RunRequest
from runner.execution.launch.environment import environment
from runner.model.definitions import Job, Workflow
from runner.model.errors import Argument, Command, FlowrunError, NotFoundError, Text
from runner.model.job_state import MOMENT
from runner.model.params import resolve_params
from runner.model.templates import refuse_secrets
from runner.model.text import listed, nearest
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import Workspace
from runner.timing import iso


class RunOptions(NamedTuple):
    params: Mapping[str, Any] = {}  # text is read as the parameter's type
    tasks: Sequence[str] = ()
    slot: str | None = None
    everything: bool = False
    force: bool = False


def request_run(workspace: Workspace, target: str, options: RunOptions) -> RunRequest:
    workflow, task = workspace.locate(target)
    for name in options.tasks:
        if name not in workflow.tasks:
            raise NotFoundError(f"'{workflow.name}' has no task '{name}'", nearest(name, list(workflow.tasks), "task"))
    if task is None:
        job, only = _of_whole_file(workflow, options)
    elif (job := workflow.job_of(task.name)).name == target:
        only = None
    else:
        raise FlowrunError(
            f"'{target}' is not a job, but a task of the job '{job.name}'",
            Text(
                "run the job with ",
                Command("run", job.name),
                ", or just the task with ",
                Argument("tasks", [task.name]),
            ),
        )
    if options.tasks:
        only = [name for name in workflow.tasks if name in options.tasks]
    slot = None if options.slot is None else _slot_of(job, options.slot)
    of_rule = job.schedule.member_at(slot).params if job.schedule and slot is not None else {}
    params = resolve_params(workflow, {**of_rule, **options.params})
    if options.params:
        secrets = workspace.secrets.redactor().names
        refuse_secrets(params, "a parameter", secrets, environment(workflow, None) if secrets else {})
    return RunRequest(workflow, job, only, params, slot, forced=options.force)


def _of_whole_file(workflow: Workflow, options: RunOptions) -> tuple[Job, Sequence[str] | None]:
    jobs = {workflow.job_of(name).name for name in options.tasks}
    if len(jobs) == 1:
        return workflow.job(jobs.pop()), None
    if not (options.everything or options.tasks) and workflow.has_unrelated_jobs():
        raise FlowrunError(
            f"'{workflow.name}' holds {len(workflow.jobs)} jobs that have nothing to do with each other",
            Text(
                f"name one ({listed([job.name for job in workflow.jobs])}), or run them all with ",
                Argument("all_jobs", True),
            ),
        )
    return workflow.as_one_job(), workflow.beyond_one_job()


def _slot_of(job: Job, text: str) -> float:
    """A bare date stands for the job's slot on that day, if it has just one."""
    moment, schedule = read_time(text, job.timezone, "slot"), job.schedule
    slot = schedule.after(moment - MOMENT) if schedule else moment
    if schedule and slot is not None and ":" not in text:
        days = [iso(each, job.timezone)[:10] if each else "" for each in (moment, slot, schedule.after(slot))]
        if days[0] == days[1] != days[2]:
            return slot
    return moment
