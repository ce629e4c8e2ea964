"""The questions that are out: each gets one answer, by its deadline, and waits its turn when there are many."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from heapq import heappop, heappush
from typing import NamedTuple

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.supervisor.masking import hide
from runner.model.launch import ProcessContext

_SLOW = 1.0  # seconds
_MAX_REMEMBERED = 10_000
_LONGEST_WAIT = 3600.0


class ProbeRequest(NamedTuple):
    number: int
    probe: Probe
    surroundings: ProcessContext
    deadline: float  # on the monotonic clock

    @property
    def subject(self) -> Hashable:
        """The same each time that a term is polled."""
        return self.probe, self.surroundings.cwd


def no_answer(probe: Probe) -> str:
    return f"no answer within {probe.timeout:g}s"


class ProbeRequests:
    """Safe from any thread."""

    def __init__(self, report: Callable[[int, ProbeResult], None]) -> None:
        self._report = report
        self._open: dict[int, ProbeRequest] = {}
        self._deadlines: list[tuple[float, int]] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._keep_time, name="probe deadlines", daemon=True).start()

    def ask(self, number: int, probe: Probe, surroundings: ProcessContext) -> ProbeRequest:
        question = self._open[number] = ProbeRequest(number, probe, surroundings, time.monotonic() + probe.timeout)
        with self._changed:
            heappush(self._deadlines, (question.deadline, number))
            if self._deadlines[0][1] == number:
                self._changed.notify()
        return question

    def answer(self, question: ProbeRequest, finding: ProbeResult) -> None:
        """Only the first answer counts."""
        if self._open.pop(question.number, None):
            error = finding.error and hide(finding.error, question.surroundings.masks)
            self._report(question.number, finding._replace(error=error))

    def _keep_time(self) -> None:
        while True:
            question = self._await_overdue()
            self.answer(question, ProbeResult(error=no_answer(question.probe)))

    def _await_overdue(self) -> ProbeRequest:
        with self._changed:
            while True:
                wait = _LONGEST_WAIT
                while self._deadlines:
                    deadline, number = self._deadlines[0]
                    question, left = self._open.get(number), deadline - time.monotonic()
                    if question and left > 0:
                        wait = min(wait, left)
                        break
                    heappop(self._deadlines)
                    if question:
                        return question
                self._changed.wait(wait)


class _Lane:
    def __init__(self) -> None:
        self.waiting: deque[ProbeRequest] = deque()
        self.running = 0


class ProbeLimit:
    """Bounds the probes at work. For one thread at a time.

    Those that were quick last time, those that were slow, and new ones each have a lane, so that however many hang,
    the healthy ones keep their pace.
    """

    def __init__(self, lane_width: int) -> None:
        self._width = lane_width
        self._lanes = self._quick, self._new, self._slow = _Lane(), _Lane(), _Lane()
        self._known: OrderedDict[Hashable, _Lane] = OrderedDict()
        self._running: dict[int, tuple[_Lane, float]] = {}

    @property
    def ready(self) -> bool:
        return any(lane.waiting and lane.running < self._width for lane in self._lanes)

    def add(self, question: ProbeRequest) -> None:
        waiting = self._known.get(question.subject, self._new).waiting
        while waiting and waiting[0].deadline <= time.monotonic():
            waiting.popleft()
        waiting.append(question)

    def take(self) -> ProbeRequest | None:
        now = time.monotonic()
        for lane in self._lanes:
            while lane.waiting and lane.running < self._width:
                question = lane.waiting.popleft()
                if question.deadline > now:
                    lane.running += 1
                    self._running[question.number] = lane, now
                    return question
        return None

    def finish(self, question: ProbeRequest) -> None:
        lane, began = self._running.pop(question.number)
        lane.running -= 1
        slow = time.monotonic() - began > min(_SLOW, question.probe.timeout / 2)
        self._known[question.subject] = self._slow if slow else self._quick
        self._known.move_to_end(question.subject)
        if len(self._known) > _MAX_REMEMBERED:
            self._known.popitem(last=False)
