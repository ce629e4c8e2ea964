"""Pretend to run attempts, on a clock that the caller moves."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

from runner.model.definitions import Task
from runner.model.launch import Ended
from runner.model.records import TaskRun


class SimulatedExit(NamedTuple):
    seconds: float = 0.0
    code: int = 0


Fates = Callable[[str, TaskRun], SimulatedExit]  # of a workflow's task


class SimulatedExecutor:
    def __init__(self, exit_of: Fates) -> None:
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
