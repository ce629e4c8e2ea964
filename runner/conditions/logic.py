"""Three-valued logic over checks and values, keeping track of what each answer depends on."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from runner.conditions.errors import EvaluationError
from runner.conditions.expressions.compiler import Value
from runner.conditions.facts import Answer, Explanation, Facts, Kind, Probe
from runner.conditions.values import as_text, kind_of
from runner.timing import RuleError

_MAX_SHOWN = 60


class Predicate:
    text: str
    paced = False  # starting a run makes it false
    is_about_files = False
    is_guard = False  # its negation only delays a start, as `not running(...)` does

    def evaluate(self, facts: Facts) -> Answer:
        """Until `changes_at`, the clock changes neither the value nor the probes that it depends on."""
        raise NotImplementedError

    def explain(self, facts: Facts) -> Explanation:
        raise NotImplementedError


class Check(Predicate):
    """A predicate without parts. Subclasses define `answer` and `note`, which may raise."""

    kind: Kind
    name: str  # in the registry
    period: float = inf  # about how often it becomes true, if the clock decides that
    warning: tuple[str, str] | None = None  # a likely mistake in it, and a hint

    def answer(self, facts: Facts) -> Answer:
        raise NotImplementedError

    def note(self, facts: Facts, answer: Answer) -> str:
        raise NotImplementedError

    def known(self, value: bool, changes_at: float = inf, probes: Sequence[Probe] = ()) -> Answer:
        return Answer(value, changes_at, probes, None, "" if value else self.text)

    def evaluate(self, facts: Facts) -> Answer:
        try:
            return self.answer(facts)
        except EvaluationError as error:
            reason = error.message
        except (RuleError, LookupError) as error:
            reason = f"{self.text}: {error}"
        except (OverflowError, RecursionError, ValueError):
            reason = f"{self.text}: a time or a value is out of range"
        return Answer(None, inf, (), reason, self.text)

    def explain(self, facts: Facts) -> Explanation:
        answer = self.evaluate(facts)
        note = answer.error.removeprefix(f"{self.text}: ") if answer.error else self.note(facts, answer)
        return Explanation(self.text, answer.value, note, self.kind)


class Test(Check):
    """A value taken as true or false. It may hold checks, as `running('a') == running('b')` does."""

    kind = "value"

    def __init__(self, text: str, value: Value, reads: Sequence[tuple[str, str, Value]], checks: list[Check]) -> None:
        self.text, self._value, self._reads, self._checks = text, value, reads, checks

    def answer(self, facts: Facts) -> Answer:
        return self.known(bool(self._value(facts)))

    def evaluate(self, facts: Facts) -> Answer:
        if not self._checks:
            return super().evaluate(facts)
        answers = [check.evaluate(facts) for check in self._checks]
        if any(answer.value is None for answer in answers):
            return depending_on(answers, None, self.text)
        own = super().evaluate(facts)
        return depending_on([own, *answers], own.value, own.holdup)

    def note(self, facts: Facts, answer: Answer) -> str:
        return ", ".join(dict.fromkeys(f"{text} {_shown(root, value, facts)}" for root, text, value in self._reads))

    def explain(self, facts: Facts) -> Explanation:
        return super().explain(facts)._replace(parts=tuple(check.explain(facts) for check in self._checks))


class Not(Predicate):
    def __init__(self, text: str, part: Predicate) -> None:
        self.text, self.part = text, part

    def evaluate(self, facts: Facts) -> Answer:
        value, changes_at, probes, error, _, pending = self.part.evaluate(facts)
        holdup = "" if value is False else self.text
        return Answer(None if value is None else not value, changes_at, probes, error, holdup, pending)

    def explain(self, facts: Facts) -> Explanation:
        return Explanation("not", self.evaluate(facts).value, "", "not", (self.part.explain(facts),))


class Junction(Predicate):
    """`and`, which one false part decides, or `or`, which one true part does."""

    def __init__(self, text: str, parts: Sequence[Predicate], *, decisive: bool, nested: bool) -> None:
        self.text, self.parts, self._decisive = text, parts, decisive
        self._word = " or " if decisive else " and "
        self._bracketed = decisive and nested

    def evaluate(self, facts: Facts) -> Answer:
        decisive = self._decisive
        answers = [part.evaluate(facts) for part in self.parts]
        deciders = [answer for answer in answers if answer.value is decisive]
        if not deciders:
            value = None if None in [answer.value for answer in answers] else not decisive
            return depending_on(answers, value, "" if value else self._holdup(answers))
        holdup = "" if decisive else self._holdup(deciders)
        if settled := [answer.changes_at for answer in deciders if not answer.probes]:
            return Answer(decisive, max(settled), (), None, holdup)
        # The other parts count too: when the clock makes one of them decide, the probing can stop.
        return Answer(decisive, min(answer.changes_at for answer in answers), deciders[0].probes, None, holdup)

    def _holdup(self, answers: Sequence[Answer]) -> str:
        holdups = [answer.holdup for answer in answers if answer.holdup]
        text = self._word.join(holdups)
        return f"({text})" if self._bracketed and len(holdups) > 1 else text

    def explain(self, facts: Facts) -> Explanation:
        parts = tuple(part.explain(facts) for part in self.parts)
        text = "any of" if self._decisive else "all of"
        return Explanation(text, self.evaluate(facts).value, "", "or" if self._decisive else "and", parts)


class Choice(Predicate):
    """`then if test else otherwise`."""

    def __init__(self, text: str, then: Predicate, test: Predicate, otherwise: Predicate) -> None:
        self.text, self.test, self.branches = text, test, {True: then, False: otherwise}

    def evaluate(self, facts: Facts) -> Answer:
        test = self.test.evaluate(facts)
        if test.value is None:
            return test
        chosen = self.branches[test.value].evaluate(facts)
        return depending_on([test, chosen], chosen.value, chosen.holdup)

    def explain(self, facts: Facts) -> Explanation:
        test = self.test.explain(facts)
        chosen = () if test.value is None else (self.branches[test.value].explain(facts),)
        return Explanation(self.text, self.evaluate(facts).value, "", "value", (test, *chosen))


def depending_on(answers: Sequence[Answer], value: bool | None, holdup: str) -> Answer:
    """An answer that depends on all of these."""
    changes_at, error, pending = inf, None, False
    probes: list[Probe] = []
    for answer in answers:
        if answer.changes_at < changes_at:
            changes_at = answer.changes_at
        probes += answer.probes
        error, pending = error or answer.error, pending or answer.pending
    return Answer(value, changes_at, tuple(dict.fromkeys(probes)) if probes else (), error, holdup, pending)


def _shown(root: str, read: Value, facts: Facts) -> str:
    """A named value in words. The environment and the text of outputs may hold secrets."""
    try:
        value = read(facts)
    except EvaluationError:
        return "has no value"
    if root == "env":
        return "is set" if value else "is empty or not set"
    is_plain = isinstance(value, int | float) or (root != "outputs" and not isinstance(value, list | tuple | dict))
    if value is None or not is_plain or len(text := as_text(value)) > _MAX_SHOWN:
        return f"is {kind_of(value)}"
    return f"is {text!r}" if isinstance(value, str) else f"is {text}"


class TrueCheck(NamedTuple):
    """A negation or a comparison counts as one check."""

    text: str
    paced: bool
    files: Probe | None
    is_guard: bool  # `not running(...)`


class Branches(NamedTuple):
    answer: Answer  # it depends on every branch that is not false
    true: list[TrueCheck]  # the checks of the branches that are true
    false: set[str]  # the checks that stand only in branches that are false, or that wait for a file to settle
    unknown: set[str]  # the rest


def follow_branches(root: Predicate, facts: Facts) -> Branches:
    """Evaluate a condition branch by branch, since each branch of an `or` starts a job by its own rule."""
    answer, true, not_false = _follow(root, facts)
    unknown = set(not_false).difference(check.text for check in true)
    return Branches(answer, true, {check.text for check in _checks(root)}.difference(not_false), unknown)


def _follow(predicate: Predicate, facts: Facts) -> tuple[Answer, list[TrueCheck], list[str]]:
    answer = predicate.evaluate(facts)
    if answer.value is False or answer.is_settling:
        return answer, [], []
    if isinstance(predicate, Junction):
        parts = predicate.parts
    elif isinstance(predicate, Choice) and (test := predicate.test.evaluate(facts).value) is not None:
        parts = [predicate.branches[test]]
    else:
        files = answer.probes[0] if answer.value and predicate.is_about_files else None
        is_guard = isinstance(predicate, Not) and all(each.is_guard for each in _checks(predicate.part))
        true_checks = [TrueCheck(predicate.text, predicate.paced, files, is_guard)] if answer.value else []
        return answer, true_checks, [each.text for each in _checks(predicate)]
    answers, true, not_false = zip(*(_follow(part, facts) for part in parts), strict=True)
    whole = depending_on([answer, *answers], answer.value, answer.holdup)
    return (
        answer._replace(changes_at=whole.changes_at, probes=whole.probes),
        [check for checks in true for check in checks] if answer.value else [],
        [text for texts in not_false for text in texts],
    )


def _checks(predicate: Predicate) -> Iterator[Predicate]:
    if isinstance(predicate, Junction | Choice):
        for part in predicate.parts if isinstance(predicate, Junction) else predicate.branches.values():
            yield from _checks(part)
    else:
        yield predicate
