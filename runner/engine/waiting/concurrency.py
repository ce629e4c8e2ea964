"""Which ready task starts next, under `jobs`, `max_parallel` and pools.

Higher priority goes first, but a workflow with nothing running goes before all, so
that one wide run cannot starve another's slot.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count
from math import inf

from runner.engine.state.live import IN_QUEUE, Limit, LiveTask, Phase, Ticket
from runner.engine.state.messages import LimitsChanged
from runner.engine.state.state import EngineState
from runner.model.definitions import Workflow
from runner.model.reasons import STOPPING, Reason

_TICK_LIMIT = Reason("waiting for the next tick, since this one's task limit was reached", "tick_limit")


@dataclass(slots=True, eq=False, repr=False)
class ReadyQueue:
    """One workflow's ready tasks."""

    ready: list[Ticket] = field(default_factory=list)
    running: int = 0
    served: int = 0
    entry: int = 0  # the serial of its current entry among the turns


class Limits:
    def __init__(self, state: EngineState) -> None:
        self.state, self.jobs, self.has_workers = state, state.settings.jobs, state.settings.has_workers
        self.running = 0
        self.running_elsewhere = 0  # the part of `running` that earlier ticks have
        self.budget = inf  # how many more processes may be started at all
        self._queues: dict[str, Limit] = {}
        self._pools: dict[str, Limit] = {}
        self._ready_queues: dict[str, ReadyQueue] = {}
        self._turns: list[tuple[bool, int, int, int, int, ReadyQueue]] = []
        self._serial = count(1)
        self._unexplained: list[LiveTask] = []

    def change(self, event: LimitsChanged) -> None:
        self.jobs = event.jobs or self.jobs
        self.budget = self.budget if event.budget is None else event.budget

    def pool(self, name: str, workflow: Workflow) -> Limit:
        limit = self._pool(name)
        limit.size = workflow.pools[name]
        self._wake_all(limit)
        return limit

    def queue(self, name: str) -> Limit:
        limit = self._queues.get(name) or self._queues.setdefault(name, Limit(0, f"jobs, for the queue {name}"))
        limit.size = self.jobs
        return limit

    def see_pools(self, held_by_others: Mapping[str, int]) -> None:
        for name in {*self._pools, *held_by_others}:
            limit, others = self._pool(name), held_by_others.get(name, 0)
            limit.used += others - limit.used_by_others
            limit.used_by_others = others
            self._wake_all(limit)

    def see_running(self, elsewhere: int) -> None:
        self.running += elsewhere - self.running_elsewhere
        self.running_elsewhere = elsewhere

    def enqueue(self, task: LiveTask) -> None:
        task.enter(Phase.QUEUED)
        self._unexplained.append(task)
        self._make_ready((-task.definition.priority, task.run, task.number, next(self._serial), task))

    def take(self, task: LiveTask) -> None:
        """Count a task that has a live attempt."""
        self.running += self._runs_here(task)
        for limit in task.limits:
            limit.used += 1
        queue = self._ready_queue(task)
        queue.running += 1
        queue.served = next(self._serial)
        self._offer(queue)

    def give_back(self, task: LiveTask) -> None:
        self.running -= self._runs_here(task)
        for limit in task.limits:
            limit.used -= 1
        self._wake(task.limits)
        queue = self._ready_queue(task)
        queue.running -= 1
        self._offer(queue)

    def release_reserved(self, task: LiveTask) -> None:
        """For a task that was counted, but will not start after all."""
        if task.phase is Phase.RECHECKING:
            task.enter(Phase.CONDITIONS)
            task.cleared = False
            self.budget += task.definition.workflow is None
            self.give_back(task)

    def startable(self) -> Iterator[LiveTask]:
        """The tasks to start now, already counted; the rest are told what they wait for."""
        while self._turns and self.running < self.jobs and self.budget and not self.state.stopping:
            *_, entry, queue = heappop(self._turns)
            if entry == queue.entry and (task := self._first_with_capacity(queue)):
                self.take(task)
                self.budget -= task.definition.workflow is None
                yield task
        for task in self._unexplained:
            if task.phase is Phase.QUEUED:
                task.enter(Phase.DELAYED)
                self.state.set_task(task, "waiting", self._wait_reason(task))
        self._unexplained.clear()

    def _runs_here(self, task: LiveTask) -> bool:
        return task.definition.workflow is None and not (self.has_workers and task.definition.queue)

    def _first_with_capacity(self, queue: ReadyQueue) -> LiveTask | None:
        while queue.ready:
            ticket = heappop(queue.ready)
            task = ticket[-1]
            if task.phase in IN_QUEUE:  # else it has ended meanwhile
                full = _full_limit(task)
                if full is None:
                    return task
                heappush(full.waiting, ticket)
            # It may have been woken for capacity that it now leaves unused.
            self._wake(task.limits)
        return None

    def _wake(self, limits: tuple[Limit, ...]) -> None:
        for limit in limits:
            if limit.waiting and limit.used < limit.size:
                self._make_ready(heappop(limit.waiting))

    def _wake_all(self, limit: Limit) -> None:
        for _ in range(min(limit.size - limit.used, len(limit.waiting))):
            self._make_ready(heappop(limit.waiting))

    def _pool(self, name: str) -> Limit:
        return self._pools.get(name) or self._pools.setdefault(name, Limit(0, f"pool {name}"))

    def _make_ready(self, ticket: Ticket) -> None:
        queue = self._ready_queue(ticket[-1])
        heappush(queue.ready, ticket)
        if queue.ready[0] is ticket:
            self._offer(queue)

    def _offer(self, queue: ReadyQueue) -> None:
        if not queue.ready:
            return
        queue.entry = next(self._serial)
        heappush(self._turns, (queue.running > 0, queue.ready[0][0], queue.running, queue.served, queue.entry, queue))
        if len(self._turns) > 64 + 2 * len(self._ready_queues):
            self._turns[:] = sorted(turn for turn in self._turns if turn[-2] == turn[-1].entry)

    def _ready_queue(self, task: LiveTask) -> ReadyQueue:
        name = task.live_run.workflow
        return self._ready_queues.get(name) or self._ready_queues.setdefault(name, ReadyQueue())

    def _wait_reason(self, task: LiveTask) -> Reason:
        if self.state.stopping:
            return STOPPING
        if not self.budget:
            return _TICK_LIMIT
        full = _full_limit(task)
        return _at_limit(full.label, full.size) if full else _at_limit("jobs", self.jobs)


@lru_cache(maxsize=256)
def _at_limit(label: str, size: int) -> Reason:
    running = "1 task is" if size == 1 else f"{size:,} tasks are"
    return Reason.of("capacity", f"waiting: {running} already running ({label}: {size})", limit=label, size=size)


def _full_limit(task: LiveTask) -> Limit | None:
    for limit in task.limits:
        if limit.used >= limit.size:
            return limit
    return None
