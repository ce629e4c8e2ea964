"""The real engine on a simulated clock and executor."""

from collections.abc import Iterable
from math import inf

from runner.engine.core import Engine
from runner.engine.live import LiveRun
from runner.engine.messages import Event, Start
from runner.execution.simulated import Fates, SimulatedExecutor


class Simulation:
    def __init__(self, start: float, jobs: int, fates: Fates) -> None:
        self.now = start
        self.engine = Engine("plan", jobs)
        self.executor = SimulatedExecutor(fates)
        self.runs: dict[int, LiveRun] = {}
        self.engine.ledger.run_watchers.append(self._remember)

    def step(self, events: Iterable[Event] = ()) -> None:
        for order in self.engine.step(self.now, events).instructions:
            if isinstance(order, Start):
                task = order.task
                self.executor.start(task.parent.workflow, task.definition, task, self.now)
            else:
                self.executor.stop(order.attempt, order.why, self.now)

    def run_until(self, end: float) -> None:
        while (due := min(self.engine.next_due(), self.executor.next_due())) <= end and due < inf:
            self.now = max(self.now, due)
            self.step(self.executor.take_due(self.now))
        if end < inf:
            self.now = end

    def finish(self, horizon: float) -> None:
        """Fire the slots up to `horizon`, and see their runs to the end."""
        self.engine.slots.horizon = horizon
        self.run_until(inf)

    def _remember(self, run: LiveRun) -> None:
        self.runs[run.id] = run
