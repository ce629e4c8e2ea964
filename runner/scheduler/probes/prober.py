"""Run each probe off the loop, in the pool that its check names."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.executor import Executor
from runner.model.launch import Ended, NeverBegan, Printed, ProcessContext

if TYPE_CHECKING:
    from runner.scheduler.probes.processes import ProcessPool
    from runner.scheduler.probes.queue import ProbeRequests
    from runner.scheduler.probes.threads import ThreadPool


class Prober:
    """For the loop's thread, though `report` is called from others too. Its parts load with the first probe."""

    def __init__(self, executor: Executor, report: Callable[[int, ProbeResult], None]) -> None:
        self._executor = executor
        self._report = report
        self._requests: ProbeRequests | None = None
        self._pools: dict[str, ProcessPool | ThreadPool] = {}
        self._process_pools: list[ProcessPool] = []

    def start(self, number: int, probe: Probe, context: ProcessContext) -> None:
        """Never blocks. A process starts at the executor's next `release`."""
        from runner.conditions.registry import find_check
        from runner.external_checks.base import ProcessCheck
        from runner.scheduler.probes import processes, queue, threads

        requests = self._requests = self._requests or queue.ProbeRequests(self._report)
        check = find_check(probe.kind)
        if (name := check.pool or probe.kind) not in self._pools:
            if issubclass(check, ProcessCheck):
                self._process_pools.append(processes.ProcessPool(self._executor, requests, check))
                self._pools[name] = self._process_pools[-1]
            else:
                self._pools[name] = threads.ThreadPool(requests, check)
        self._pools[name].start(requests.ask(number, probe, context))

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        """Whether the item was a probe's. It releases the executor's orders, so none may be staged."""
        return bool(self._process_pools) and any(pool.absorb(item) for pool in self._process_pools)
