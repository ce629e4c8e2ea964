"""A condition, check by check, and when the clock next allows it."""

from collections.abc import Callable, Iterator
from math import inf

from runner.conditions import parse_condition
from runner.conditions.facts import Explanation, Probe, ProbeResult
from runner.engine import ConditionFacts
from runner.execution.launch.launcher import process_context
from runner.external_checks.files import FileProbes
from runner.operations.why.context import WhyContext
from runner.operations.why.types import Mark, WhyReason, reason

MAX_CLOCK_CHANGES = 5000
MARKS: dict[bool | None, Mark] = {True: "true", False: "false", None: "unknown"}


class ConditionExplainer:
    """`watched` says whether a live process is probing this condition, so that stored results are current."""

    def __init__(self, context: WhyContext, text: str, facts: ConditionFacts, *, watched: bool) -> None:
        self.context, self.facts, self.watched = context, facts, watched
        self._stored = context.store.findings(facts.key) if context.store else {}
        self._notes: dict[str, str] = {}
        condition = parse_condition(text)
        unknown = [parse_condition(check.text) for check in _leaves(condition.explain(facts)) if check.value is None]
        for probe in [probe for check in unknown for probe in check.evaluate(facts).probes]:
            if probe.is_about_files:
                facts.findings[probe] = self._look_at_files(probe)
            else:
                self._notes[probe.text] = "not checked, because the rest of the condition decides it"
        self.answer = condition.evaluate(facts)
        asked = set(facts.findings)
        while fresh := [probe for probe in self.answer.probes if probe not in asked]:
            asked.update(fresh)
            facts.findings.update({probe: result for probe in fresh if (result := self._look_up(probe))})
            self.answer = condition.evaluate(facts)
        self.tree = condition.explain(facts)

    def reason(self) -> WhyReason:
        return {**self._check(self.tree), "text": f"{self.facts.clause}: {self.tree.text}"}

    def next_chance(self) -> WhyReason:
        """For a condition that is not true: when its clock checks allow it, and what must happen besides."""
        facts, now = self.facts, self.context.now
        clocks = {check.text: parse_condition(check.text) for check in _leaves(self.tree) if check.kind == "clock"}
        moment = now
        try:
            for _ in range(MAX_CLOCK_CHANGES):
                facts.now = moment
                answers = {text: condition.evaluate(facts) for text, condition in clocks.items()}
                values = {text: answer.value for text, answer in answers.items()}
                if (missing := _missing(self.tree, True, values.get)) is not None:
                    return self._chance(moment, missing)
                moment = min(answer.changes_at for answer in answers.values())
                if moment == inf:
                    break
        finally:
            facts.now = now
        return reason("next", None, "next chance: none found", "the times in it never match")

    def _chance(self, moment: float, missing: str) -> WhyReason:
        if moment == self.context.now:
            return reason("next", None, f"next chance: as soon as {missing}")
        note = f"provided that {missing}" if missing else ""
        return self.context.dated("next", None, "next chance:", moment, self.facts.timezone, note)

    def _look_at_files(self, probe: Probe) -> ProbeResult:
        return FileProbes().look(probe, process_context(self.facts.workflow, self.facts.definition).cwd)

    def _look_up(self, probe: Probe) -> ProbeResult | None:
        if probe.is_about_files:
            return self._look_at_files(probe)
        since, result = self._stored.get(probe.text, (0.0, None))
        when = self.context.when(since, self.facts.timezone)
        if result and self.watched:
            self._notes[probe.text] = f"the same answer since {when}"
            return result
        self._notes[probe.text] = (
            "no answer yet" if self.watched else "not checked, because no scheduler or run is watching it"
        )
        if result:
            self._notes[probe.text] += f"; last answer, from {when}: {result.error or MARKS[result.holds]}"
        return None

    def _check(self, check: Explanation) -> WhyReason:
        note = check.note
        if probe_note := self._notes.get(check.text):
            is_answered = any(probe.text == check.text for probe in self.facts.findings)
            note = f"{note}; {probe_note}" if note and is_answered else probe_note
        return reason("term", MARKS[check.value], check.text, note, map(self._check, check.parts))


def _leaves(check: Explanation) -> Iterator[Explanation]:
    if not check.parts:
        yield check
    for part in check.parts:
        yield from _leaves(part)


def _missing(check: Explanation, wanted: bool, clock: Callable[[str], bool | None]) -> str | None:
    """What must happen for it to have the wanted value: empty if nothing, None if the clock rules it out."""
    if check.kind == "clock":
        return "" if clock(check.text) == wanted else None
    if check.kind not in ("and", "or", "not"):
        if check.value == wanted:
            return ""
        return check.text if wanted else f"not {check.text}"
    if check.kind == "not":
        return _missing(check.parts[0], not wanted, clock)
    parts = [_missing(part, wanted, clock) for part in check.parts]
    open_parts = [part for part in parts if part]
    if (check.kind == "and") == wanted:
        if None in parts:
            return None
        return " and ".join(f"({part})" if " or " in part and len(open_parts) > 1 else part for part in open_parts)
    return "" if "" in parts else " or ".join(open_parts) or None
