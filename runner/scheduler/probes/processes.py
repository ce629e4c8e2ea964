"""Run probes as processes, through the executor."""

import signal
import time
from typing import cast

from runner.conditions.facts import Probe, ProbeResult
from runner.conditions.registry import find_check
from runner.execution.executor import Executor
from runner.external_checks.base import ProbeRequest, ProcessCheck, no_answer
from runner.model.launch import Ended, Launch, NeverBegan, Printed
from runner.scheduler.probes.queue import ProbeLimit, ProbeRequests

_TIME_TO_STOP = 0.1  # taken from the time limit, so that what a hung probe printed arrives before the deadline
_MAX_QUOTE = 200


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
    limit = left - min(_TIME_TO_STOP, left / 4)
    launch = Launch(f"probe {request.number}", (), context.cwd, context.env, None, limit, masks=context.masks)
    return _check_of(request.probe).launch(request, launch)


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
    return _check_of(probe).result(end)


def _check_of(probe: Probe) -> type[ProcessCheck]:
    return cast(type[ProcessCheck], find_check(probe.kind))
