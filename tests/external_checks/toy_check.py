"""`has_lines(path, at_least=N)`: a whole external check, as it would be added to runner/external_checks."""

from pathlib import Path

from runner.conditions.facts import ProbeResult
from runner.external_checks.base import ThreadCheck


class HasLines(ThreadCheck):
    parameter = "path"
    options = (*ThreadCheck.options, "at_least")
    notes = "it has enough lines", "it has too few lines"
    poll = 0.05

    def __init__(self, call):
        super().__init__(call)
        self._count = call.read("at_least", str) if "at_least" in call else "1"
        if not self._count.isdecimal():
            raise call.error("at_least is not a whole number", at=call.given["at_least"])

    def arguments(self, facts):
        return self._count

    @staticmethod
    def probe(request):
        lines = Path(request.context.cwd, request.probe.target).read_text().splitlines()
        return ProbeResult(len(lines) >= int(request.probe.arguments))
