"""What the loop asks of whatever runs its attempts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from runner.model.definitions import Task
from runner.model.launch import Ended, Launch, NeverBegan, Printed
from runner.model.records import TaskRun
from runner.model.states import Place


class Executor(Protocol):
    """Orders are staged inside the store's transaction, and take effect at `release`, after the commit."""

    name: str

    def start(self, launch: Launch) -> None: ...

    def stop(self, attempt: str, why: str) -> None: ...

    def acknowledge(self, attempts: Sequence[str]) -> None: ...

    def release(self) -> None: ...

    def adopt(self, supervisor: str, attempts: Sequence[str]) -> None: ...

    def poll(self, timeout: float) -> Sequence[Ended | NeverBegan | Printed]: ...

    def wake(self) -> None: ...

    def close(self) -> None: ...


CLUSTER = "cluster"  # in the place of a supervisor's name

UNSERVED = "no worker serves the queue "
QUEUED = "waiting for a free worker of the queue "
CLAIMED = "on the worker "
SILENT = "nothing is heard from its worker "


class RemoteStatus(NamedTuple):
    attempt: str
    place: Place
    reason: str


@runtime_checkable
class Remote(Protocol):
    """Unlike a local executor's, these orders are part of the store's transaction."""

    def stage(
        self,
        committed: Sequence[str],
        starts: Sequence[tuple[Task, TaskRun]],
        stops: Sequence[tuple[str, str]],
    ) -> None:
        """`committed` are the attempts whose results this transaction takes in."""

    def whereabouts(self) -> list[RemoteStatus]:
        """What has changed since it was last asked."""
