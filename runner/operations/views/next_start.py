"""When a condition will next start its job, if that depends only on the clock."""

from math import inf
from typing import NoReturn

from runner.conditions import Activity, Clause, FileMatch, Probe, ProbeResult, parse_condition
from runner.model.definitions import Job, Workflow
from runner.model.dependencies import names_in
from runner.model.job_state import JobState
from runner.model.records import Run

MAX_CHANGES = 1000


class ClockFacts:
    clause: Clause = "when"

    def __init__(self, workflow: Workflow, job: Job, state: JobState | None, last: Run | None, now: float) -> None:
        head = workflow.tasks.get(job.head)
        self.now, self.calendars = now, workflow.calendars
        self.timezone = (head and head.timezone) or job.timezone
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

    def new_files(self, probe: Probe, finding: ProbeResult) -> list[FileMatch]:
        return []

    def value(self, root: str, key: str | None) -> NoReturn:
        raise LookupError(f"{root} is not known before the run starts")


def next_start(workflow: Workflow, job: Job, state: JobState | None, last: Run | None, now: float) -> float | None:
    if not job.trigger or names_in([job.trigger]):
        return None
    condition = parse_condition(job.trigger)
    facts = ClockFacts(workflow, job, state, None if last and last.is_partial(job) else last, now)
    is_armed = state is None or not state.holding or now >= (state.holds_until or inf)
    rearmed = set(state.rearmed if state else ())
    for _ in range(MAX_CHANGES):
        branches = condition.branches(facts)
        if any(is_armed or check.paced or check.text in rearmed for check in branches.true):
            return facts.now
        if branches.answer.value is None or branches.answer.changes_at == inf:
            break
        rearmed |= branches.false
        facts.now = branches.answer.changes_at
    return None
