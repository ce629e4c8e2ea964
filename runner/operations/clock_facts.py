"""When a statement will next start its job, where the clock alone tells."""

from math import inf
from typing import NoReturn

from runner.model.cursors import JobState
from runner.model.definitions import Job, Workflow
from runner.model.records import Run
from runner.scheduler.sources import names_in
from runner.statements import Activity, Probe, parse_statement

MOST_CHANGES = 1000


class ClockFacts:
    def __init__(self, workflow: Workflow, job: Job, state: JobState | None, last: Run | None, now: float) -> None:
        head = workflow.tasks.get(job.head)
        self.now, self.calendars = now, workflow.calendars
        self.timezone = (head and head.timezone) or job.timezone
        self.first_seen = state.first_seen if state else now
        starts = (state.triggered if state else None, last.started if last else None)
        started = max(filter(None, starts), default=None)
        self._own = Activity(
            started=started,
            ended=last.ended if last else None,
            succeeded=started if last is None else last.ended if last.state == "success" else None,
        )

    def own(self) -> Activity:
        return self._own

    def activity(self, name: str) -> Activity:
        return Activity()

    def finding(self, probe: Probe) -> None:
        return None

    def value(self, root: str, key: str | None) -> NoReturn:
        raise LookupError(f"{root} is not the clock's to tell")


def next_start(workflow: Workflow, job: Job, state: JobState | None, last: Run | None, now: float) -> float | None:
    if not job.trigger or names_in([job.trigger]):
        return None
    statement = parse_statement(job.trigger)
    facts = ClockFacts(workflow, job, state, last, now)
    is_spent = bool(state and state.holding and not statement.paced and now < (state.holds_until or inf))
    for _ in range(MOST_CHANGES):
        answer = statement.evaluate(facts)
        if answer.value and not is_spent:
            return facts.now
        if answer.value is None or answer.changes_at == inf:
            break
        is_spent = is_spent and answer.value
        facts.now = answer.changes_at
    return None
