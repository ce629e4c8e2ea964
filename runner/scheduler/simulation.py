"""The real engine on a simulated clock, executor and probes."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from runner.conditions.facts import ProbeResult
from runner.engine import Engine, EngineCounters, Event, Orphan, Probed, Start, StartProbe
from runner.model.definitions import Task
from runner.model.errors import Argument, FlowrunError, Text
from runner.model.launch import Ended
from runner.model.records import Changes, TaskRun

MAX_TASK_RUNS = 1_000_000


class SimulatedExit(NamedTuple):
    seconds: float = 0.0
    code: int = 0


ExitOf = Callable[[str, TaskRun], SimulatedExit]  # from a workflow's name and one of its tasks


class SimulatedExecutor:
    """Pretends to run attempts, on a clock that the caller moves."""

    def __init__(self, exit_of: ExitOf) -> None:
        self._exit_of = exit_of
        self._endings: list[tuple[float, int, Ended]] = []
        self._running: set[str] = set()
        self._order = count()

    def start(self, workflow: str, task: Task, record: TaskRun, now: float) -> None:
        seconds, code = self._exit_of(workflow, record)
        attempt = record.attempt_id
        self._running.add(attempt)
        if task.timeout is not None and seconds > task.timeout:
            self._end(Ended(attempt, now + task.timeout, stopped="timeout"))
        else:
            self._end(Ended(attempt, now + seconds, code))

    def stop(self, attempt: str, why: str, now: float) -> None:
        self._end(Ended(attempt, now, stopped=why))

    def next_due(self) -> float:
        while self._endings and self._endings[0][2].attempt not in self._running:
            heappop(self._endings)
        return self._endings[0][0] if self._endings else inf

    def take_due(self, now: float) -> list[Ended]:
        due = []
        while self.next_due() <= now:
            due.append(heappop(self._endings)[2])
            self._running.remove(due[-1].attempt)
        return due

    def _end(self, ending: Ended) -> None:
        heappush(self._endings, (ending.at, next(self._order), ending))


class Simulation:
    def __init__(
        self, engine: Engine, start: float, exits: ExitOf, answer_probe: Callable[[StartProbe], ProbeResult]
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
