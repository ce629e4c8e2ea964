"""Which other jobs a job depends on, by its needs and its conditions."""

from collections.abc import Iterable, Iterator, Mapping

from runner.conditions import parse_condition
from runner.model.definitions import Job, Task, Workflow

TASK_REFERENCES = ("pipeline", "activity", "states", "outputs")


def own_conditions(holder: Job | Task) -> list[str]:
    last = holder.trigger if isinstance(holder, Job) else holder.stop_when
    return list(filter(None, (holder.when, holder.if_, last)))


def conditions_of(workflow: Workflow, job: Job) -> Iterator[str]:
    yield from own_conditions(job)
    for name in job.tasks:
        yield from own_conditions(workflow.tasks[name])


def names_in(conditions: Iterable[str]) -> list[str]:
    """Each `task`, `workflow/task` and `workflow/` that they refer to."""
    references = (reference for text in conditions for reference in parse_condition(text).references)
    return list(dict.fromkeys(name for kind, name in references if name and kind in TASK_REFERENCES))


def sources_of(workflow: Workflow, job: Job, workflows: Mapping[str, Workflow]) -> set[str]:
    needs = {need for name in job.tasks for need in workflow.tasks[name].needs}
    found: set[str] = set()
    for name in needs.union(names_in(conditions_of(workflow, job))).difference(job.tasks):
        home, _, task = name.rpartition("/")
        if other := workflows.get(home or workflow.name):
            found.update(each.name for each in other.jobs if not task or task in each.tasks)
    return found - {job.name}
