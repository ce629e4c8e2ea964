"""Evaluate a condition branch by branch, since each branch of an `or` starts a job by its own rule."""

from collections.abc import Iterator
from typing import NamedTuple

from runner.conditions.facts import Answer, Facts, Probe
from runner.conditions.logic import Choice, Junction, Not, Predicate, depending_on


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
