"""The real engine on a simulated clock, executor and probes."""

from collections.abc import Callable, Iterable, Sequence
from math import inf

from runner.conditions.facts import ProbeResult
from runner.engine import Engine, EngineCounters, Event, Orphan, Probed, Start, StartProbe
from runner.execution.simulated import Fates, SimulatedExecutor
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.records import Changes

MAX_TASK_RUNS = 1_000_000


class Simulation:
    def __init__(
        self, engine: Engine, start: float, exits: Fates, answer_probe: Callable[[StartProbe], ProbeResult]
    ) -> None:
        self.now = start
        self.engine, self.executor, self.answer_probe = engine, SimulatedExecutor(exits), answer_probe
        self.runs = engine.recent_runs  # Nothing is committed, so nothing is forgotten.
        self.probes_settle_at = -inf  # from then on, a probe need not be asked twice
        self.counters = EngineCounters()
        self.on_changes: Callable[[Changes], list[Event]] = lambda changes: []  # returns what to tell the engine next
        self._attempts = 0

    def step(self, events: Iterable[Event] = ()) -> None:
        while True:
            changes, instructions, self.counters = self.engine.step(self.now, events, self.counters)
            answers = self.on_changes(changes)
            for order in instructions:
                if isinstance(order, Start):
                    task = order.task
                    self._attempts += 1
                    self.executor.start(task.live_run.workflow, task.definition, task, self.now)
                elif isinstance(order, StartProbe):
                    answers.append(
                        Probed(order.id, self.answer_probe(order), lasting=self.now >= self.probes_settle_at)
                    )
                else:
                    self.executor.stop(order.attempt, order.why, self.now)
            if not (events := answers):
                break
        if max(self._attempts, len(self.runs)) > MAX_TASK_RUNS:
            raise FlowrunError(
                f"this plan holds more than {MAX_TASK_RUNS:,} task runs",
                Text("plan a shorter time with ", Argument("for"), ", or fewer workflows"),
            )

    def adopt(self, orphans: Sequence[Orphan]) -> None:
        """Continue real runs. A task that is running ends when its time is up, or now if that has passed."""
        for orphan in orphans:
            for task in orphan.tasks:
                definition = orphan.workflow.tasks[task.name.partition("/")[0]]
                is_group = definition.foreach is not None and task.item is None
                if task.state == "running" and definition.workflow is None and not is_group:
                    self.executor.start(orphan.run.workflow, definition, task, task.started or self.now)
        self.step(orphans)

    def advance(self, end: float = inf) -> bool:
        """Take the next step, if there is one by `end`."""
        due = min(self.engine.next_due(), self.executor.next_due())
        if due > end or due == inf:
            return False
        self.now = max(self.now, due)
        self.step(self.executor.take_due(self.now))
        return True

    def run_until(self, end: float) -> None:
        while self.advance(end):
            pass
        if end < inf:
            self.now = end
