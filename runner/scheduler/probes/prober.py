"""The loop's way to start probes. The code that runs them is imported with the first one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.executor import Executor
from runner.model.launch import Ended, NeverBegan, Printed, ProcessContext

if TYPE_CHECKING:
    from runner.scheduler.probes.pools import Pools


class Prober:
    """For the loop's thread, though `report` is called from others too."""

    def __init__(self, executor: Executor, report: Callable[[int, ProbeResult], None]) -> None:
        self._executor = executor
        self._report = report
        self._pools: Pools | None = None

    def start(self, number: int, probe: Probe, context: ProcessContext) -> None:
        """Never blocks. A process starts at the executor's next `release`."""
        if self._pools is None:
            from runner.scheduler.probes.pools import Pools

            self._pools = Pools(self._executor, self._report)
        self._pools.start(number, probe, context)

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        """Whether the item was a probe's. It releases the executor's orders, so none may be staged."""
        return self._pools is not None and self._pools.absorb(item)
