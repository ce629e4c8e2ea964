"""flowrun: a declarative YAML workflow runner.

Its names load on first use, so that importing the package costs nothing.
"""

from typing import TYPE_CHECKING

__all__ = ["FlowrunError", "InvalidProjectError", "NotFoundError", "Project", "RuleError", "Schedule"]

if TYPE_CHECKING:
    from runner.api import Project
    from runner.model.errors import FlowrunError, InvalidProjectError, NotFoundError
    from runner.timing import RuleError, Schedule
else:
    _HOMES = {
        "FlowrunError": "runner.model.errors",
        "InvalidProjectError": "runner.model.errors",
        "NotFoundError": "runner.model.errors",
        "Project": "runner.api",
        "RuleError": "runner.timing",
        "Schedule": "runner.timing",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
