"""What every external check shares. A new one extends `ThreadCheck` or `ProcessCheck`."""

import ast
import re
from collections.abc import Callable, Hashable
from math import inf
from typing import NamedTuple

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.errors import EvaluationError
from runner.conditions.facts import Answer, Facts, Probe, ProbeResult
from runner.conditions.logic import Check
from runner.conditions.values import kind_of
from runner.model.launch import Ended, Launch, ProcessContext

_SHELL_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Z_][A-Z0-9_]*)\b|(?<![^/]\$)([a-z_]\w*)(?=/))")


class ProbeRequest(NamedTuple):
    number: int
    probe: Probe
    context: ProcessContext
    deadline: float  # on the monotonic clock

    @property
    def subject(self) -> Hashable:
        """The same each time that a check is polled."""
        return self.probe, self.context.cwd


def no_answer(probe: Probe) -> str:
    return f"no answer within {probe.timeout:g}s"


class ExternalCheck(Check):
    """Evaluating it does no I/O: it returns a `Probe`, and reads the result once the scheduler has run that."""

    kind = "external"
    parameter: str  # the name of its first argument, which becomes the probe's target
    options: tuple[str, ...] = ("poll", "timeout")
    notes = "", ""  # for `why`: when it is true, and when it is false
    expands_variables = False
    needs_change = False  # of its files, only those that changed count
    poll = 5.0
    timeout = 30.0
    pool = ""  # checks that name the same pool share its capacity; by default each has its own
    max_parallel = 32  # in each lane of the pool

    def __init__(self, call: CheckCall) -> None:
        self.text = call.text
        node = self.read_arguments(call)
        self._target, self._is_literal = call.compiler.value(node), isinstance(node, ast.Constant)
        if isinstance(node, ast.Constant) and (error := self._error_in(node.value)):
            raise call.error(error, at=node)
        if isinstance(node, ast.Constant) and not self.expands_variables:
            self.warning = _variable_warning(call.name, str(node.value))
        poll = call.duration("poll").total if "poll" in call else self.poll
        timeout = call.duration("timeout").total if "timeout" in call else self.timeout
        self._blank = Probe(call.name, "", "", float(poll), float(timeout), call.text)._replace(
            is_about_files=self.is_about_files,
            needs_change=self.needs_change,
            uses_process=isinstance(self, ProcessCheck),
        )

    def read_arguments(self, call: CheckCall) -> ast.expr:
        """Returns the target."""
        call.bind((self.parameter,), self.options, required=1)
        return call.given[self.parameter]

    def target_error(self, target: str) -> str | None:
        return None

    def arguments(self, facts: Facts) -> str:
        return ""

    def settle(self, facts: Facts) -> float:
        return 0.0

    def holds(self, facts: Facts, probe: Probe, result: ProbeResult) -> bool | None:
        return bool(result.holds)

    def describe(self, facts: Facts, probe: Probe, result: ProbeResult) -> str:
        return self.notes[not result.holds]

    def answer(self, facts: Facts) -> Answer:
        target = self._target(facts)
        if error := self._error_in(target):
            raise EvaluationError(f"{self.text}: {error}")
        probe = self._blank._replace(target=target, arguments=self.arguments(facts), settle=self.settle(facts))
        result = facts.finding(probe)
        if result is None:
            return Answer(None, inf, (probe,), None, self.text, pending=True)
        if result.error is not None:
            return Answer(None, inf, (probe,), f"{self.text}: {result.error}", self.text)
        value = self.holds(facts, probe, result)
        return Answer(value, inf, (probe,), None, "" if value else self.text)

    def note(self, facts: Facts, answer: Answer) -> str:
        result = facts.finding(probe := answer.probes[0])
        return "it has not been checked" if result is None else self.describe(facts, probe, result)

    def _error_in(self, target: object) -> str | None:
        if not isinstance(target, str):
            return f"the {self.parameter} is {kind_of(target)}, not text"
        if not target.strip() or "\0" in target:
            return f"the {self.parameter} {'contains a null character' if target.strip() else 'is empty'}"
        return self.target_error(target)


class ThreadCheck(ExternalCheck):
    @staticmethod
    def probe(request: ProbeRequest) -> ProbeResult:
        """Runs on a thread, and may block."""
        raise NotImplementedError

    @classmethod
    def make_probe(cls) -> Callable[[ProbeRequest], ProbeResult]:
        """Called once for a pool. A probe that keeps state between polls overrides this instead."""
        return cls.probe


class ProcessCheck(ExternalCheck):
    pool = "processes"
    max_parallel = 64

    @staticmethod
    def launch(request: ProbeRequest, launch: Launch) -> Launch:
        """Add what to run to a launch that has its folder, environment and time limit."""
        raise NotImplementedError

    @staticmethod
    def result(end: Ended) -> ProbeResult:
        """Of a process that exited by itself."""
        raise NotImplementedError


def _variable_warning(check: str, target: str) -> tuple[str, str] | None:
    """For `$NAME`, which only a shell would fill in."""
    pieces, start = [], 0
    for found in _SHELL_VARIABLE.finditer(target):
        pieces += [repr(target[start : found.start()]), f"env.{found[found.lastindex or 0]}"]
        start = found.end()
    if not pieces:
        return None
    spelling = " + ".join(piece for piece in [*pieces, repr(target[start:])] if piece != "''")
    return f"{check}() does not fill in ${pieces[1].removeprefix('env.')}", f"write {check}({spelling})"
