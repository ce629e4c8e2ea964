"""Judge a condition branch by branch, since each branch of an `or` starts a job by its own rule."""

from collections.abc import Iterator
from typing import NamedTuple

from runner.conditions.checks.external import FileTerm
from runner.conditions.checks.history import Running
from runner.conditions.facts import Answer, Facts, Probe
from runner.conditions.logic import Choice, Junction, Not, Predicate, Term, resting_on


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


def follow_branches(root: Predicate, facts: Facts) -> Branches:
    answer, true, not_false = _follow(root, facts)
    unknown = set(not_false).difference(term.text for term in true)
    return Branches(answer, true, {term.text for term in _terms(root)}.difference(not_false), unknown)


def _follow(predicate: Predicate, facts: Facts) -> tuple[Answer, list[TrueTerm], list[str]]:
    answer = predicate.judge(facts)
    if answer.value is False or answer.is_settling:
        return answer, [], []
    if isinstance(predicate, Junction):
        parts = predicate.parts
    elif isinstance(predicate, Choice) and (test := predicate.test.judge(facts).value) is not None:
        parts = [predicate.branches[test]]
    else:
        paced = isinstance(predicate, Term) and predicate.paced
        files = answer.probes[0] if answer.value and isinstance(predicate, FileTerm) else None
        is_guard = isinstance(predicate, Not) and all(isinstance(each, Running) for each in _terms(predicate.part))
        true_terms = [TrueTerm(predicate.text, paced, files, is_guard)] if answer.value else []
        return answer, true_terms, [each.text for each in _terms(predicate)]
    answers, true, not_false = zip(*(_follow(part, facts) for part in parts), strict=True)
    whole = resting_on([answer, *answers], answer.value, answer.holdup)
    return (
        answer._replace(changes_at=whole.changes_at, probes=whole.probes),
        [term for terms in true for term in terms] if answer.value else [],
        [text for texts in not_false for text in texts],
    )


def _terms(predicate: Predicate) -> Iterator[Predicate]:
    if isinstance(predicate, Junction | Choice):
        for part in predicate.parts if isinstance(predicate, Junction) else predicate.branches.values():
            yield from _terms(part)
    else:
        yield predicate
