"""Terms about the world outside. They only put the question; someone else finds the answer."""

import ast
from math import inf
from typing import Any, cast

from runner.statements.arguments import Call
from runner.statements.errors import EvaluationError
from runner.statements.facts import Answer, Facts, Finding, Probe
from runner.statements.logic import Term
from runner.statements.operations import bounded
from runner.statements.times import spoken
from runner.statements.values import as_json, json_text, kind_of
from runner.timing import find_zone

_POLL = 5.0
_LIMITS = ("poll", "timeout")


class World(Term):
    parameter = "glob"
    timeout = 30.0
    notes = "", ""  # when it holds, and when not

    def __init__(self, call: Call) -> None:
        self.text = call.text
        node = self.read_arguments(call)
        self._target = call.compiler.value(node)
        if isinstance(node, ast.Constant) and (fault := self._fault(node.value)):
            raise call.error(fault, at=node)
        poll = call.duration("poll").total if "poll" in call else _POLL
        timeout = call.duration("timeout").total if "timeout" in call else self.timeout
        self._blank = Probe(cast(Any, call.name), "", "", float(poll), float(timeout), call.text)

    def read_arguments(self, call: Call) -> ast.expr:
        """Returns the target."""
        call.bind((self.parameter,), _LIMITS, required=1)
        return call.given[self.parameter]

    def flaw(self, target: str) -> str | None:
        return None

    def arguments(self, facts: Facts) -> str:
        return ""

    def holds(self, facts: Facts, finding: Finding) -> bool:
        return bool(finding.holds)

    def words(self, facts: Facts, finding: Finding) -> str:
        return self.notes[not finding.holds]

    def answer(self, facts: Facts) -> Answer:
        target = self._target(facts)
        if fault := self._fault(target):
            raise EvaluationError(f"{self.text}: {fault}")
        probe = Probe(self._blank.kind, target, self.arguments(facts), *self._blank[3:])
        finding = facts.finding(probe)
        if finding is None:
            return Answer(None, inf, (probe,), None, self.text, pending=True)
        if finding.error is not None:
            return Answer(None, inf, (probe,), f"{self.text}: {finding.error}", self.text)
        return self.known(self.holds(facts, finding), inf, (probe,))

    def note(self, facts: Facts, answer: Answer) -> str:
        finding = facts.finding(answer.probes[0])
        return "it has not been checked" if finding is None else self.words(facts, finding)

    def _fault(self, target: object) -> str | None:
        if not isinstance(target, str):
            return f"the {self.parameter} is {kind_of(target)}, not text"
        if not target.strip() or "\0" in target:
            return f"the {self.parameter} {'holds a null character' if target.strip() else 'is empty'}"
        return self.flaw(target)


class FileExists(World):
    notes = "a file matches", "no file matches"


class FileChanged(World):
    paced = True

    def holds(self, facts: Facts, finding: Finding) -> bool:
        return finding.changed is not None and finding.changed > max(facts.own().started or -inf, facts.first_seen)

    def words(self, facts: Facts, finding: Finding) -> str:
        if finding.changed is None:
            return "no file matches, or one is still changing"
        order = "after" if self.holds(facts, finding) else "before"
        since = "was first seen" if facts.own().started is None else "last started"
        moment = spoken(finding.changed, facts.now, find_zone(facts.timezone))
        return f"the last change was at {moment}, {order} this {since}"


class Command(World):
    parameter = "command"
    notes = "the command succeeded", "the command failed"

    def read_arguments(self, call: Call) -> ast.expr:
        node = super().read_arguments(call)
        if not isinstance(node, ast.Constant) or (isinstance(node.value, str) and "${{" in node.value):
            hint = """values are never put into shell code: set env: {NAME: ...} and write command('test -e "$NAME"')"""
            raise call.error("command() takes plain text, without values or ${{ }}", hint, node)
        return node


class HttpOk(World):
    parameter = "url"
    timeout = 10.0
    notes = "the server answered with success", "the server did not answer with success"

    def flaw(self, target: str) -> str | None:
        is_web = target.lower().startswith(("http://", "https://"))
        return None if is_web else "the url does not begin with http:// or https://"


class Python(World):
    parameter = "function"
    notes = "the function returned a true value", "the function returned a false value"

    def read_arguments(self, call: Call) -> ast.expr:
        named = call.take(*_LIMITS)
        if not call.node.args or not isinstance(call.node.args[0], ast.Constant):
            raise call.error("python() needs 'module:function' first, written out")
        self._positional = [call.compiler.value(node) for node in call.node.args[1:]]
        self._named = {name: call.compiler.value(node) for name, node in named.items()}
        return call.node.args[0]

    def flaw(self, target: str) -> str | None:
        module, _, function = target.partition(":")
        is_named = all(name.isidentifier() for name in (*module.split("."), *function.split(".")))
        return None if is_named else "the function is not named as 'module:function'"

    def arguments(self, facts: Facts) -> str:
        named = {name: value(facts) for name, value in self._named.items()}
        return json_text(as_json(bounded([[value(facts) for value in self._positional], named])))
