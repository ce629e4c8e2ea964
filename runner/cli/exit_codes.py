"""Exit statuses. A command returns one, or None for FINE."""

from collections.abc import Iterable

from runner.model.errors import Problem

FINE = 0
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def after_runs(went_well: bool, interrupted: bool) -> int:
    return INTERRUPTED if interrupted else FINE if went_well else FAILED


def after_check(problems: Iterable[Problem]) -> int:
    return BAD_INPUT if any(problem.severity == "error" for problem in problems) else FINE
