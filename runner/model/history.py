"""What the engine may ask about the past. Each answer is one look-up by key."""

from typing import Protocol

from runner.model.job_state import JobState
from runner.model.records import Run, Summary, TaskRun


class History(Protocol):
    def job_state(self, name: str) -> JobState | None: ...

    def summary(self, key: str) -> Summary | None: ...

    def run(self, run_id: int) -> Run | None: ...

    def run_at(self, job: str, slot: float) -> Run | None:
        """The newest run, or record of a gap, for the job's latest slot at or before this one."""

    def task(self, run_id: int, name: str) -> TaskRun | None: ...

    def last_success(self, job: str, task: str, before: float) -> float | None:
        """The latest earlier slot in which the task succeeded."""

    def former_names(self, name: str) -> list[str]:
        """The other names that a workflow or `workflow/task` has had."""


class NoHistory:
    def former_names(self, name: str) -> list[str]:
        return []

    def _nothing(self, *_: object, **__: object) -> None:
        return None

    job_state = summary = run = run_at = task = last_success = _nothing
