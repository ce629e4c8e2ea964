"""flowrun from Python: a thin front that may import only operations, model and timing."""

from runner.api.project import Project
from runner.operations.runtime.events import (
    Event,
    Notice,
    ProblemsFound,
    RunChanged,
    SchedulerStarted,
    TaskChanged,
    TaskPrinted,
)

__all__ = [
    "Event",
    "Notice",
    "ProblemsFound",
    "Project",
    "RunChanged",
    "SchedulerStarted",
    "TaskChanged",
    "TaskPrinted",
]
