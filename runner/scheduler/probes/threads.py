"""Run file and HTTP probes on threads, which are daemons because nothing can interrupt one that hangs."""

import threading
import time
from collections.abc import Callable, Hashable

from runner.conditions.facts import ProbeResult
from runner.scheduler.probes.files import FileProbes
from runner.scheduler.probes.queue import ProbeLimit, ProbeRequest, ProbeRequests

_LANE_WIDTH = 32


class ThreadProbes:
    def __init__(self, questions: ProbeRequests) -> None:
        files = FileProbes()
        self._files = _ThreadPool(questions, lambda question: files.look(question.probe, question.surroundings.cwd))
        self._web = _ThreadPool(questions, _ask_server)

    def start(self, question: ProbeRequest) -> None:
        (self._web if question.probe.kind == "http_ok" else self._files).start(question)


class _ThreadPool:
    """Threads that last while there is work. Each that takes a question first makes sure that another is free."""

    def __init__(self, questions: ProbeRequests, look: Callable[[ProbeRequest], ProbeResult]) -> None:
        self._questions, self._look = questions, look
        self._lock = threading.Lock()
        self._turns = ProbeLimit(_LANE_WIDTH)
        self._at_work: dict[Hashable, list[ProbeRequest]] = {}
        self._spare = False  # a thread is on its way to look for work

    def start(self, question: ProbeRequest) -> None:
        with self._lock:
            # On a dead mount, each poll would otherwise cost one more thread for good.
            if any(other.deadline <= time.monotonic() for other in self._at_work.get(question.subject, ())):
                return
            self._turns.add(question)
        self._call_spare()

    def _call_spare(self) -> None:
        with self._lock:
            if self._spare or not self._turns.ready:
                return
            self._spare = True
        try:
            threading.Thread(target=self._work, name="probe", daemon=True).start()
        except RuntimeError:  # No thread to be had: those at work, or the deadline, will answer.
            self._spare = False

    def _work(self) -> None:
        self._spare = False
        while question := self._take():
            self._call_spare()
            try:
                finding = self._look(question)
            except Exception as error:  # Its text could hold a URL's secrets.
                finding = ProbeResult(error=f"the probe broke with {type(error).__name__}")
            with self._lock:
                self._turns.finish(question)
                self._at_work[question.subject].remove(question)
                if not self._at_work[question.subject]:
                    del self._at_work[question.subject]
            self._questions.answer(question, finding)

    def _take(self) -> ProbeRequest | None:
        with self._lock:
            if question := self._turns.take():
                self._at_work.setdefault(question.subject, []).append(question)
            return question


def _ask_server(question: ProbeRequest) -> ProbeResult:
    from runner.scheduler.probes.http import ask_server

    return ask_server(question.probe, question.deadline)
