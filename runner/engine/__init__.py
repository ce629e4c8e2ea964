"""Every decision: events and the time go in, instructions and changes of state come out, each with its reason.

May import timing, conditions and the model. The loop owns the clock, the database and the processes.
Other packages import only from here, and change the engine only through `Engine.step`.
"""

from runner.engine.engine import Engine
from runner.engine.jobs.registry import ScheduledJob
from runner.engine.jobs.triggers import new_outcomes
from runner.engine.runs.reasons import BEGAN_BECAUSE
from runner.engine.runs.task_graph import waits_outside
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.live import LiveRun, LiveTask
from runner.engine.state.messages import (
    Approval,
    Cancellation,
    ClockSetBack,
    Downtime,
    Event,
    ForeignRun,
    ForeignWork,
    Orphan,
    Probed,
    Reopening,
    RunRequest,
    Shutdown,
    Start,
    StartProbe,
    Step,
    Stop,
    Workflows,
)
from runner.engine.waiting.external_needs import NeedStatus
from runner.engine.waiting.trigger_state import grounds_to_start, not_before

__all__ = [
    "BEGAN_BECAUSE",
    "Approval",
    "Cancellation",
    "ClockSetBack",
    "ConditionFacts",
    "Downtime",
    "Engine",
    "Event",
    "ForeignRun",
    "ForeignWork",
    "LiveRun",
    "LiveTask",
    "NeedStatus",
    "Orphan",
    "Probed",
    "Reopening",
    "RunRequest",
    "ScheduledJob",
    "Shutdown",
    "Start",
    "StartProbe",
    "Step",
    "Stop",
    "Workflows",
    "grounds_to_start",
    "new_outcomes",
    "not_before",
    "waits_outside",
]
