"""Run each probe in the pool that its check names: on a thread, or as a process through the executor."""

import signal
import threading
import time
from collections.abc import Callable, Hashable

from runner.conditions.facts import Probe, ProbeResult
from runner.conditions.registry import find_check
from runner.execution.executor import Executor
from runner.external_checks.base import ProbeRequest, ProcessCheck, ThreadCheck, no_answer
from runner.model.launch import Ended, Launch, NeverBegan, Printed, ProcessContext
from runner.scheduler.probes.queue import ProbeLimit, ProbeRequests

_STOP_MARGIN = 0.1  # taken from the time limit, so that what a hung probe printed arrives before the deadline
_MAX_QUOTE = 200


class Pools:
    def __init__(self, executor: Executor, report: Callable[[int, ProbeResult], None]) -> None:
        self._executor, self._requests = executor, ProbeRequests(report)
        self._pools: dict[str, ProcessPool | ThreadPool] = {}

    def start(self, number: int, probe: Probe, context: ProcessContext) -> None:
        check = find_check(probe.kind)
        if (name := check.pool or probe.kind) not in self._pools:
            if issubclass(check, ProcessCheck):
                self._pools[name] = ProcessPool(self._executor, self._requests, check)
            else:
                self._pools[name] = ThreadPool(self._requests, check)
        self._pools[name].start(self._requests.ask(number, probe, context))

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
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
            launch = _describe(request)
            self._running[launch.attempt] = request
            self._executor.start(launch)


def _describe(request: ProbeRequest) -> Launch:
    context, left = request.context, request.deadline - time.monotonic()
    limit = left - min(_STOP_MARGIN, left / 4)
    launch = Launch(f"probe {request.number}", (), context.cwd, context.env, None, limit, masks=context.masks)
    check: type[ProcessCheck] = find_check(request.probe.kind)
    return check.launch(request, launch)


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
