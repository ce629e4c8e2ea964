"""Run `command` and `python` probes through the executor, and read their endings."""

import signal
import time

from runner.conditions.facts import Probe, ProbeResult
from runner.execution.executor import Executor
from runner.execution.launch.launcher import command
from runner.model.launch import Call, Ended, Launch, NeverBegan, Printed
from runner.scheduler.probes.queue import ProbeLimit, ProbeRequest, ProbeRequests, no_answer

_LANE_WIDTH = 64
_TIME_TO_STOP = 0.1  # taken from the time limit, so that what a hung probe printed arrives before the deadline
_LONGEST_QUOTE = 200
_SHELL_FAILURES = {126: "the command cannot be run", 127: "the command was not found"}


class ProcessProbes:
    def __init__(self, executor: Executor, questions: ProbeRequests) -> None:
        self._executor = executor
        self._questions = questions
        self._turns = ProbeLimit(_LANE_WIDTH)
        self._running: dict[str, ProbeRequest] = {}

    def start(self, question: ProbeRequest) -> None:
        self._turns.add(question)
        self._start_next()

    def absorb(self, item: Ended | NeverBegan | Printed) -> bool:
        if item.attempt not in self._running:
            return False
        if isinstance(item, Printed):
            return True
        question = self._running.pop(item.attempt)
        self._turns.finish(question)
        self._questions.answer(question, _read(question.probe, item))
        self._executor.acknowledge([item.attempt])
        self._start_next()
        self._executor.release()
        return True

    def _start_next(self) -> None:
        while question := self._turns.take():
            launch = _describe(question)
            self._running[launch.attempt] = question
            self._executor.start(launch)


def _describe(question: ProbeRequest) -> Launch:
    number, probe, (cwd, env, shell, python, masks), deadline = question
    left = deadline - time.monotonic()
    launch = Launch(f"probe {number}", (), cwd, env, None, left - min(_TIME_TO_STOP, left / 4), masks=masks)
    if probe.kind == "python":
        return launch._replace(call=Call(probe.target, probe.arguments, python, truth=True))
    argv, env = command(shell, probe.target, dict(env))
    return launch._replace(argv=argv, env=env)


def _read(probe: Probe, end: Ended | NeverBegan) -> ProbeResult:
    if isinstance(end, NeverBegan):
        return ProbeResult(error="its supervisor process died before starting it")
    if end.error and not end.stopped:
        return ProbeResult(error=end.error)
    if failure := _failure(probe, end):
        printed = " ".join(end.tail.decode(errors="replace").split())[-_LONGEST_QUOTE:]
        return ProbeResult(error=f"{failure}: {printed}" if printed else failure)
    return ProbeResult(end.output == b"true" if probe.kind == "python" else end.code == 0)


def _failure(probe: Probe, end: Ended) -> str | None:
    if end.stopped or end.code is None:
        return no_answer(probe) if end.stopped == "timeout" else "it was stopped"
    # A shell gives 128 + n for a program that signal n ended.
    number = -end.code if end.code < 0 else end.code - 128
    if number in signal.valid_signals():
        return f"it was ended by signal {number}"
    if probe.kind == "python":
        return f"it exited with code {end.code} instead of returning" if end.code or end.output is None else None
    return _SHELL_FAILURES.get(end.code)
