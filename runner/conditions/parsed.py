"""What parsing gives: conditions to evaluate and templates to fill in."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.conditions.facts import Facts, Reference
from runner.conditions.values import as_text

if TYPE_CHECKING:
    from runner.conditions.logic import Branches, Check, Predicate


class Condition:
    def __init__(self, root: "Predicate", references: tuple[Reference, ...], checks: Sequence["Check"]) -> None:
        self._root = root
        self.evaluate = root.evaluate  # never raises: what cannot be computed is unknown
        self.explain = root.explain
        self.references = references
        self.checks = checks
        self.warnings = [check.warning for check in checks if check.warning]  # each with its hint
        self.file_checks = sum(check.is_about_files for check in checks)
        self.can_change = bool(checks) or any(kind == "states" for kind, _ in references)  # while a run lasts

    def branches(self, facts: Facts) -> "Branches":
        """Like `evaluate`, for a condition that starts a job."""
        from runner.conditions.logic import follow_branches

        return follow_branches(self._root, facts)


class Expression(NamedTuple):
    """What stands between `${{` and `}}`. `value` raises EvaluationError."""

    text: str
    value: Callable[[Facts], Any]


class Template(NamedTuple):
    parts: Sequence[str | Expression]
    references: tuple[Reference, ...]

    def render(self, facts: Facts) -> Any:
        """The value of a lone `${{ }}`, else text. Raises EvaluationError."""
        values = [part if isinstance(part, str) else part.value(facts) for part in self.parts]
        return values[0] if len(values) == 1 else "".join(map(as_text, values))
