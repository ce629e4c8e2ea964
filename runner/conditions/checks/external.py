"""Terms about the world outside. They only put the question; someone else finds the answer."""

import ast
import re
from collections.abc import Collection
from math import inf
from typing import Any, cast

from runner.conditions.checks.arguments import TermCall
from runner.conditions.datetimes import read_duration
from runner.conditions.errors import EvaluationError
from runner.conditions.expressions.operators import bounded
from runner.conditions.facts import Answer, Facts, FileMatch, Probe, ProbeResult
from runner.conditions.logic import Term
from runner.conditions.values import as_json, json_text, kind_of

_POLL = 5.0
_SETTLE = 2.0
_LIMITS = ("poll", "timeout")
_SHELL_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Z_][A-Z0-9_]*)\b|(?<![^/]\$)([a-z_]\w*)(?=/))")


class ExternalTerm(Term):
    parameter = "glob"
    options: tuple[str, ...] = _LIMITS
    timeout = 30.0
    notes = "", ""  # when it holds, and when not
    expands_variables = False

    def __init__(self, call: TermCall) -> None:
        self.text = call.text
        node = self.read_arguments(call)
        self._target, self._is_literal = call.compiler.value(node), isinstance(node, ast.Constant)
        if isinstance(node, ast.Constant) and (fault := self._fault(node.value)):
            raise call.error(fault, at=node)
        if isinstance(node, ast.Constant) and not self.expands_variables:
            self.warning = _variable_warning(call.name, str(node.value))
        poll = call.duration("poll").total if "poll" in call else _POLL
        timeout = call.duration("timeout").total if "timeout" in call else self.timeout
        self._blank = Probe(cast(Any, call.name), "", "", float(poll), float(timeout), call.text)

    def read_arguments(self, call: TermCall) -> ast.expr:
        """Returns the target."""
        call.bind((self.parameter,), self.options, required=1)
        return call.given[self.parameter]

    def flaw(self, target: str) -> str | None:
        return None

    def arguments(self, facts: Facts) -> str:
        return ""

    def settle(self, facts: Facts) -> float:
        return 0.0

    def holds(self, facts: Facts, probe: Probe, finding: ProbeResult) -> bool | None:
        return bool(finding.holds)

    def words(self, facts: Facts, probe: Probe, finding: ProbeResult) -> str:
        return self.notes[not finding.holds]

    def answer(self, facts: Facts) -> Answer:
        target = self._target(facts)
        if fault := self._fault(target):
            raise EvaluationError(f"{self.text}: {fault}")
        probe = self._blank._replace(target=target, arguments=self.arguments(facts), settle=self.settle(facts))
        finding = facts.finding(probe)
        if finding is None:
            return Answer(None, inf, (probe,), None, self.text, pending=True)
        if finding.error is not None:
            return Answer(None, inf, (probe,), f"{self.text}: {finding.error}", self.text)
        value = self.holds(facts, probe, finding)
        return Answer(value, inf, (probe,), None, "" if value else self.text)

    def note(self, facts: Facts, answer: Answer) -> str:
        finding = facts.finding(probe := answer.probes[0])
        return "it has not been checked" if finding is None else self.words(facts, probe, finding)

    def _fault(self, target: object) -> str | None:
        if not isinstance(target, str):
            return f"the {self.parameter} is {kind_of(target)}, not text"
        if not target.strip() or "\0" in target:
            return f"the {self.parameter} {'holds a null character' if target.strip() else 'is empty'}"
        return self.flaw(target)


def _variable_warning(term: str, target: str) -> tuple[str, str] | None:
    """For `$NAME`, which only a shell would fill in."""
    pieces, start = [], 0
    for found in _SHELL_VARIABLE.finditer(target):
        pieces += [repr(target[start : found.start()]), f"env.{found[found.lastindex or 0]}"]
        start = found.end()
    if not pieces:
        return None
    spelling = " + ".join(piece for piece in [*pieces, repr(target[start:])] if piece != "''")
    return f"{term}() does not fill in ${pieces[1].removeprefix('env.')}", f"write {term}({spelling})"


class FileTerm(ExternalTerm):
    """True once one of its files has settled, and unknown while there are only some that have not."""

    options = (*_LIMITS, "settle")
    verbs = "", ""  # for one file, and for several

    def __init__(self, call: TermCall) -> None:
        super().__init__(call)
        self._settle = float(call.read("settle", read_duration).total) if "settle" in call else None

    def matches(self, facts: Facts, probe: Probe, finding: ProbeResult) -> Collection[FileMatch]:
        raise NotImplementedError

    def settle(self, facts: Facts) -> float:
        return _SETTLE if self._settle is None else self._settle

    def holds(self, facts: Facts, probe: Probe, finding: ProbeResult) -> bool | None:
        matches = self.matches(facts, probe, finding)
        return any(match.is_settled for match in matches) or (None if matches else False)

    def words(self, facts: Facts, probe: Probe, finding: ProbeResult) -> str:
        matches = self.matches(facts, probe, finding)
        if settled := [match for match in matches if match.is_settled]:
            return f"{self._named(settled)} {self.verbs[len(settled) > 1]}"
        if not matches:
            return "no match has changed since it was last handled" if finding.files else "no file matches"
        doing = "still being written" if finding.settles_in else "still open for writing (settle=0 ignores that)"
        return f"{self._named(matches)} {'are' if len(matches) > 1 else 'is'} {doing}"

    def _named(self, matches: Collection[FileMatch]) -> str:
        """A path that is made from values may hold a secret."""
        first = repr(min(match.path for match in matches)) if self._is_literal else "a file"
        return first + (f" and {len(matches) - 1:,} more" if len(matches) > 1 else "")


class FileExists(FileTerm):
    verbs = "matches", "match"

    def matches(self, facts: Facts, probe: Probe, finding: ProbeResult) -> Collection[FileMatch]:
        return finding.files.values()

    def settle(self, facts: Facts) -> float:
        """`if` and `stop_when` ask whether it is there now."""
        return super().settle(facts) if facts.clause == "when" else self._settle or 0.0


class FileChanged(FileTerm):
    verbs = "has changed", "have changed"

    def matches(self, facts: Facts, probe: Probe, finding: ProbeResult) -> Collection[FileMatch]:
        return facts.new_files(probe, finding)


class Command(ExternalTerm):
    parameter = "command"
    notes = "the command succeeded", "the command failed"
    expands_variables = True

    def read_arguments(self, call: TermCall) -> ast.expr:
        node = super().read_arguments(call)
        if not isinstance(node, ast.Constant) or (isinstance(node.value, str) and "${{" in node.value):
            hint = """values are never put into shell code: set env: {NAME: ...} and write command('test -e "$NAME"')"""
            raise call.error("command() takes plain text, without values or ${{ }}", hint, node)
        return node


class HttpOk(ExternalTerm):
    parameter = "url"
    timeout = 10.0
    notes = "the server answered with success", "the server did not answer with success"

    def flaw(self, target: str) -> str | None:
        is_web = target.lower().startswith(("http://", "https://"))
        return None if is_web else "the url does not begin with http:// or https://"


class Python(ExternalTerm):
    parameter = "function"
    notes = "the function returned a true value", "the function returned a false value"

    def read_arguments(self, call: TermCall) -> ast.expr:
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
