"""When a condition will next start its job, if that depends only on the clock."""

from typing import NoReturn

from runner.conditions import parse_condition
from runner.model.definitions import Job, Workflow
from runner.model.dependencies import names_in
from runner.model.history import History, NoHistory
from runner.model.job_state import JobState


def next_start(workflow: Workflow, job: Job, state: JobState | None, past: History | None, now: float) -> float | None:
    if not job.trigger or names_in([job.trigger]):
        return None
    condition = parse_condition(job.trigger)
    if 0 < condition.file_checks == len(condition.checks):  # The commonest kind, and the engine is slow to import.
        return None
    from runner.engine import EngineView

    return EngineView(past or NoHistory(), _no_environment, now, {}).scheduling(job, state).next_start(workflow, job)


def _no_environment(*_: object) -> NoReturn:
    raise LookupError("the scheduler's environment is not known here")
