"""Every decision: events and the time go in, instructions and changes of state come out, each with its reason.

May import timing, conditions and the model. The loop owns the clock, the database and the processes.
Other packages import only from here, and change the engine only through `Engine.step`.
"""

# Every name that is imported here is exported.
# ruff: noqa: F401
# mypy: implicit-reexport

from runner.engine.engine import Engine
from runner.engine.runs.submit import detached_run
from runner.engine.state.facts import ConditionFacts
from runner.engine.state.live import LiveRun, LiveTask, NeedStatus, ScheduledJob
from runner.engine.state.messages import (
    Approval,
    AttemptMoved,
    Cancellation,
    ClockSetBack,
    Committed,
    Downtime,
    EngineCounters,
    Event,
    ForeignRun,
    ForeignWork,
    JobsEnd,
    LimitsChanged,
    Orphan,
    OutcomesAssumed,
    Probed,
    Reopening,
    RunRequest,
    Shutdown,
    SlotsAssumed,
    Start,
    StartProbe,
    Step,
    Stop,
    Supervisors,
    TickStarted,
    Workflows,
)
from runner.engine.state.state import EngineSettings
from runner.engine.view import EngineView
