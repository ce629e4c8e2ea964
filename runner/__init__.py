"""flowrun: a declarative YAML workflow runner.

Its names load on first use, so that importing the package costs nothing.
"""

from typing import TYPE_CHECKING

__all__ = ["Schedule"]

if TYPE_CHECKING:
    from runner.timing import Schedule
else:

    def __getattr__(name: str) -> object:
        if name != "Schedule":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from runner.timing import Schedule

        return Schedule
