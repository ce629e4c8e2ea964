"""Judge a statement branch by branch, since each branch of an `or` starts a job by its own rule."""

from collections.abc import Iterator
from typing import NamedTuple

from runner.statements.facts import Answer, Facts, Probe
from runner.statements.logic import Choice, Condition, Junction, Not, Term, resting_on
from runner.statements.terms.external import FileTerm
from runner.statements.terms.history import Running


class TrueTerm(NamedTuple):
    """A negation or a comparison counts as one term."""

    text: str
    paced: bool
    files: Probe | None
    is_guard: bool  # `not running(...)`


class Branches(NamedTuple):
    answer: Answer  # it rests on every branch that is not false
    true: list[TrueTerm]  # the terms of the branches that are true
    false: set[str]  # the terms that stand only in branches that are false, or that wait for a file to settle
    unknown: set[str]  # the rest


def follow_branches(root: Condition, facts: Facts) -> Branches:
    answer, true, not_false = _follow(root, facts)
    unknown = set(not_false).difference(term.text for term in true)
    return Branches(answer, true, {term.text for term in _terms(root)}.difference(not_false), unknown)


def _follow(condition: Condition, facts: Facts) -> tuple[Answer, list[TrueTerm], list[str]]:
    answer = condition.judge(facts)
    if answer.value is False or answer.is_settling:
        return answer, [], []
    if isinstance(condition, Junction):
        parts = condition.parts
    elif isinstance(condition, Choice) and (test := condition.test.judge(facts).value) is not None:
        parts = [condition.branches[test]]
    else:
        paced = isinstance(condition, Term) and condition.paced
        files = answer.probes[0] if answer.value and isinstance(condition, FileTerm) else None
        is_guard = isinstance(condition, Not) and all(isinstance(each, Running) for each in _terms(condition.part))
        true_terms = [TrueTerm(condition.text, paced, files, is_guard)] if answer.value else []
        return answer, true_terms, [each.text for each in _terms(condition)]
    answers, true, not_false = zip(*(_follow(part, facts) for part in parts), strict=True)
    whole = resting_on([answer, *answers], answer.value, answer.holdup)
    return (
        answer._replace(changes_at=whole.changes_at, probes=whole.probes),
        [term for terms in true for term in terms] if answer.value else [],
        [text for texts in not_false for text in texts],
    )


def _terms(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Junction | Choice):
        for part in condition.parts if isinstance(condition, Junction) else condition.branches.values():
            yield from _terms(part)
    else:
        yield condition
