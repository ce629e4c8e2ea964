"""What the loop asks of whatever runs its attempts."""

from collections.abc import Sequence
from typing import Protocol

from runner.model.launch import Ended, Launch, NeverBegan, Printed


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


CLUSTER = "cluster"  # stored instead of a supervisor's name, for an attempt that goes to a worker
UNSERVED = "no worker serves the queue "
