"""Put questions to the world, off the loop, and answer each once and in time."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.executor import Executor
from runner.model.launch import Ended, NeverBegan, Printed, ProcessContext

if TYPE_CHECKING:
    from runner.scheduler.probes.processes import ProcessProbes
    from runner.scheduler.probes.queue import ProbeRequests
    from runner.scheduler.probes.threads import ThreadProbes


class Prober:
    """For the loop's thread, though `report` is called from others too. Its parts load with the first probe."""

    def __init__(self, executor: Executor, report: Callable[[int, ProbeResult], None]) -> None:
        self._executor = executor
        self._report = report
        self._processes: ProcessProbes | None = None

    def start(self, question: int, probe: Probe, surroundings: ProcessContext) -> None:
        """Never blocks. A process starts at the executor's next `release`."""
        asked = self._questions.ask(question, probe, surroundings)
        if probe.kind not in ("command", "python"):
            self._threads.start(asked)
            return
        if self._processes is None:
            from runner.scheduler.probes.processes import ProcessProbes

            self._processes = ProcessProbes(self._executor, self._questions)
        self._processes.start(asked)

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        """Whether the item was a probe's. It releases the executor's orders, so none may be staged."""
        return self._processes is not None and self._processes.absorb(item)

    @cached_property
    def _questions(self) -> "ProbeRequests":
        from runner.scheduler.probes.queue import ProbeRequests

        return ProbeRequests(self._report)

    @cached_property
    def _threads(self) -> "ThreadProbes":
        from runner.scheduler.probes.threads import ThreadProbes

        return ThreadProbes(self._questions)
