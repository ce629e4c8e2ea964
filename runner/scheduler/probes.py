"""Run the external checks of conditions off the loop, each in the pool that it names: of threads, or of processes."""

import signal
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from heapq import heappop, heappush

from runner.conditions.facts import Probe, ProbeResult
from runner.conditions.registry import find_check
from runner.execution.executor import Executor
from runner.execution.supervisor.masking import hide
from runner.external_checks.base import ProbeRequest, ProcessCheck, ThreadCheck, no_answer
from runner.model.launch import Ended, Launch, NeverBegan, Printed, ProcessContext

_STOP_MARGIN = 0.1  # taken from the time limit, so that what a hung probe printed arrives before the deadline
_MAX_QUOTE = 200
_SLOW = 1.0  # seconds
_MAX_REMEMBERED = 10_000
_MAX_WAIT = 3600.0


class ProbeRequests:
    """Gives each pending request one answer, by its deadline. Safe from any thread."""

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


class Prober:
    """For the loop's thread, though `report` is called from others too."""

    def __init__(self, executor: Executor, report: Callable[[int, ProbeResult], None]) -> None:
        self._executor, self._requests = executor, ProbeRequests(report)
        self._pools: dict[str, ProcessPool | ThreadPool] = {}

    def start(self, number: int, probe: Probe, context: ProcessContext) -> None:
        """Never blocks. A process starts at the executor's next `release`."""
        check = find_check(probe.kind)
        if (name := check.pool or probe.kind) not in self._pools:
            if issubclass(check, ProcessCheck):
                self._pools[name] = ProcessPool(self._executor, self._requests, check)
            else:
                self._pools[name] = ThreadPool(self._requests, check)
        self._pools[name].start(self._requests.ask(number, probe, context))

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        """Whether the item was a probe's. It releases the executor's orders, so none may be staged."""
        return any(pool.absorb(item) for pool in self._pools.values() if isinstance(pool, ProcessPool))


class ThreadPool:
    """Threads that last while there is work. They are daemons, because nothing can interrupt one that hangs.

    A thread that takes a request first makes sure that another is free.
    """

    def __init__(self, requests: ProbeRequests, check: type[ThreadCheck]) -> None:
        self._requests, self._probe = requests, check.make_probe()
        self._lock = threading.Lock()
        self._limit = ProbeLimit(check.max_parallel)
        self._running: dict[Hashable, list[ProbeRequest]] = {}
        self._spare = False  # a thread has been started and has not taken a request yet

    def start(self, request: ProbeRequest) -> None:
        with self._lock:
            # On a dead mount, each poll would otherwise cost one more thread for good.
            if any(other.deadline <= time.monotonic() for other in self._running.get(request.subject, ())):
                return
            self._limit.add(request)
        self._start_spare()

    def _start_spare(self) -> None:
        with self._lock:
            if self._spare or not self._limit.ready:
                return
            self._spare = True
        try:
            threading.Thread(target=self._work, name="probe", daemon=True).start()
        except RuntimeError:  # No thread can start. A running one takes the request, or it times out.
            self._spare = False

    def _work(self) -> None:
        self._spare = False
        while request := self._take():
            self._start_spare()
            try:
                result = self._probe(request)
            except Exception as error:  # Its text could hold a URL's secrets.
                result = ProbeResult(error=f"the check failed with {type(error).__name__}")
            with self._lock:
                self._limit.finish(request)
                self._running[request.subject].remove(request)
                if not self._running[request.subject]:
                    del self._running[request.subject]
            self._requests.answer(request, result)

    def _take(self) -> ProbeRequest | None:
        with self._lock:
            if request := self._limit.take():
                self._running.setdefault(request.subject, []).append(request)
            return request


class ProcessPool:
    def __init__(self, executor: Executor, requests: ProbeRequests, check: type[ProcessCheck]) -> None:
        self._executor = executor
        self._requests = requests
        self._limit = ProbeLimit(check.max_parallel)
        self._running: dict[str, ProbeRequest] = {}

    def start(self, request: ProbeRequest) -> None:
        self._limit.add(request)
        self._start_next()

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        if item.attempt not in self._running:
            return False
        if isinstance(item, Printed):
            return True
        request = self._running.pop(item.attempt)
        self._limit.finish(request)
        self._requests.answer(request, _read(request.probe, item))
        self._executor.acknowledge([item.attempt])
        self._start_next()
        self._executor.release()
        return True

    def _start_next(self) -> None:
        while request := self._limit.take():
            context, left = request.context, request.deadline - time.monotonic()
            attempt, limit = f"probe {request.number}", left - min(_STOP_MARGIN, left / 4)
            check: type[ProcessCheck] = find_check(request.probe.kind)
            blank = Launch(attempt, (), context.cwd, context.env, None, limit, masks=context.masks)
            launch = check.launch(request, blank)
            self._running[launch.attempt] = request
            self._executor.start(launch)


def _read(probe: Probe, end: Ended | NeverBegan) -> ProbeResult:
    if isinstance(end, NeverBegan):
        return ProbeResult(error="its supervisor process died before starting it")
    if end.error and not end.stopped:
        return ProbeResult(error=end.error)
    result = _result(probe, end)
    printed = result.error and " ".join(end.tail.decode(errors="replace").split())[-_MAX_QUOTE:]
    return ProbeResult(error=f"{result.error}: {printed}") if printed else result


def _result(probe: Probe, end: Ended) -> ProbeResult:
    if end.stopped or end.code is None:
        return ProbeResult(error=no_answer(probe) if end.stopped == "timeout" else "it was stopped")
    # A shell gives 128 + n for a program that signal n ended.
    number = -end.code if end.code < 0 else end.code - 128
    if number in signal.valid_signals():
        return ProbeResult(error=f"it was ended by signal {number}")
    check: type[ProcessCheck] = find_check(probe.kind)
    return check.result(end)
