"""What the engine is told (nouns) and what it orders (verbs)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.engine.live import LiveTask
from runner.model.attempts import Ended, NeverBegan
from runner.model.cursors import JobState
from runner.model.definitions import Workflow
from runner.model.records import Changes, Run, TaskRun


class Workflows(NamedTuple):
    """The workflows whose slots this engine fires from now on, and what is remembered of their jobs."""

    workflows: Mapping[str, Workflow]
    states: Mapping[str, JobState]
    boot: str = ""  # differs each time the machine has booted


class RunRequest(NamedTuple):
    workflow: Workflow
    job: str
    only: Sequence[str] | None = None


class Orphan(NamedTuple):
    """An unfinished run whose owner has gone, for this engine to go on with."""

    run: Run
    workflow: Workflow
    tasks: Sequence[TaskRun]
    cancel: str | None = None  # a reason to end it instead


class Cancellation(NamedTuple):
    run: int
    reason: str


class ForeignRun(NamedTuple):
    id: int
    workflow: str
    names: frozenset[str]
    state: str


class ForeignWork(NamedTuple):
    """All that other owners have unfinished."""

    runs: Sequence[ForeignRun]


class Downtime(NamedTuple):
    """The machine slept, or its clock jumped forward, since the last step."""


class Shutdown(NamedTuple):
    """Start nothing new; with `interrupt`, stop what is running too."""

    interrupt: bool = False


Event = Workflows | RunRequest | Orphan | Cancellation | ForeignWork | Downtime | Shutdown | Ended | NeverBegan


class Start(NamedTuple):
    task: LiveTask


class Stop(NamedTuple):
    attempt: str
    why: str


Instruction = Start | Stop


class Step(NamedTuple):
    changes: Changes
    instructions: Sequence[Instruction]
