"""Pending probe requests: each gets one answer by its deadline, and is queued when its pool is full."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from heapq import heappop, heappush

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.supervisor.masking import hide
from runner.external_checks.base import ProbeRequest, no_answer
from runner.model.launch import ProcessContext

_SLOW = 1.0  # seconds
_MAX_REMEMBERED = 10_000
_MAX_WAIT = 3600.0


class ProbeRequests:
    """Safe from any thread."""

    def __init__(self, report: Callable[[int, ProbeResult], None]) -> None:
        self._report = report
        self._open: dict[int, ProbeRequest] = {}
        self._deadlines: list[tuple[float, int]] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._expire_overdue, name="probe deadlines", daemon=True).start()

    def ask(self, number: int, probe: Probe, context: ProcessContext) -> ProbeRequest:
        request = self._open[number] = ProbeRequest(number, probe, context, time.monotonic() + probe.timeout)
        with self._changed:
            heappush(self._deadlines, (request.deadline, number))
            if self._deadlines[0][1] == number:
                self._changed.notify()
        return request

    def answer(self, request: ProbeRequest, result: ProbeResult) -> None:
        """Only the first answer counts."""
        if self._open.pop(request.number, None):
            error = result.error and hide(result.error, request.context.masks)
            self._report(request.number, result._replace(error=error))

    def _expire_overdue(self) -> None:
        while True:
            request = self._await_overdue()
            self.answer(request, ProbeResult(error=no_answer(request.probe)))

    def _await_overdue(self) -> ProbeRequest:
        with self._changed:
            while True:
                wait = _MAX_WAIT
                while self._deadlines:
                    deadline, number = self._deadlines[0]
                    request, left = self._open.get(number), deadline - time.monotonic()
                    if request and left > 0:
                        wait = min(wait, left)
                        break
                    heappop(self._deadlines)
                    if request:
                        return request
                self._changed.wait(wait)


class _Lane:
    def __init__(self) -> None:
        self.waiting: deque[ProbeRequest] = deque()
        self.running = 0


class ProbeLimit:
    """Limits how many probes run at once. For one thread at a time.

    Those that were quick last time, those that were slow, and new ones each have a lane, so that however many hang,
    the healthy ones are not delayed.
    """

    def __init__(self, lane_width: int) -> None:
        self._width = lane_width
        self._lanes = self._quick, self._new, self._slow = _Lane(), _Lane(), _Lane()
        self._known: OrderedDict[Hashable, _Lane] = OrderedDict()
        self._running: dict[int, tuple[_Lane, float]] = {}

    @property
    def ready(self) -> bool:
        return any(lane.waiting and lane.running < self._width for lane in self._lanes)

    def add(self, request: ProbeRequest) -> None:
        waiting = self._known.get(request.subject, self._new).waiting
        while waiting and waiting[0].deadline <= time.monotonic():
            waiting.popleft()
        waiting.append(request)

    def take(self) -> ProbeRequest | None:
        now = time.monotonic()
        for lane in self._lanes:
            while lane.waiting and lane.running < self._width:
                request = lane.waiting.popleft()
                if request.deadline > now:
                    lane.running += 1
                    self._running[request.number] = lane, now
                    return request
        return None

    def finish(self, request: ProbeRequest) -> None:
        lane, began = self._running.pop(request.number)
        lane.running -= 1
        slow = time.monotonic() - began > min(_SLOW, request.probe.timeout / 2)
        self._known[request.subject] = self._slow if slow else self._quick
        self._known.move_to_end(request.subject)
        if len(self._known) > _MAX_REMEMBERED:
            self._known.popitem(last=False)
