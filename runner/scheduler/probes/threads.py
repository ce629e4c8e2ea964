"""Run probes on threads, which are daemons because nothing can interrupt one that hangs."""

import threading
import time
from collections.abc import Hashable

from runner.conditions.facts import ProbeResult
from runner.external_checks.base import ProbeRequest, ThreadCheck
from runner.scheduler.probes.queue import ProbeLimit, ProbeRequests


class ThreadPool:
    """Threads that last while there is work. Each that takes a request first makes sure that another is free."""

    def __init__(self, requests: ProbeRequests, check: type[ThreadCheck]) -> None:
        self._requests, self._probe = requests, check.make_probe()
        self._lock = threading.Lock()
        self._limit = ProbeLimit(check.max_parallel)
        self._running: dict[Hashable, list[ProbeRequest]] = {}
        self._spare = False  # a thread is on its way to look for work

    def start(self, request: ProbeRequest) -> None:
        with self._lock:
            # On a dead mount, each poll would otherwise cost one more thread for good.
            if any(other.deadline <= time.monotonic() for other in self._running.get(request.subject, ())):
                return
            self._limit.add(request)
        self._call_spare()

    def _call_spare(self) -> None:
        with self._lock:
            if self._spare or not self._limit.ready:
                return
            self._spare = True
        try:
            threading.Thread(target=self._work, name="probe", daemon=True).start()
        except RuntimeError:  # No thread to be had: those at work, or the deadline, will answer.
            self._spare = False

    def _work(self) -> None:
        self._spare = False
        while request := self._take():
            self._call_spare()
            try:
                result = self._probe(request)
            except Exception as error:  # Its text could hold a URL's secrets.
                result = ProbeResult(error=f"the probe broke with {type(error).__name__}")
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
