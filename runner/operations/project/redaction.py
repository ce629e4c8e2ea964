"""Everything that an operation gives a front passes the redactor: its result, its events and its errors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from runner.model.errors import FlowrunError
from runner.operations.project.workspace import Workspace

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Project = TypeVar("Project", bound=Workspace)


def redacted(
    operation: Callable[Concatenate[Project, Arguments], Result],
) -> Callable[Concatenate[Project, Arguments], Result]:
    """For each operation that a front calls. Its `observer`, if it has one, is given by name."""

    @wraps(operation)
    def call(workspace: Project, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        observer: Any = kwargs.get("observer")

        def observe(events: Sequence[object]) -> None:
            observer(workspace.secrets.redactor().hide(events))

        if observer:
            kwargs["observer"] = observe
        with redacted_errors(workspace):
            result = operation(workspace, *args, **kwargs)
        return workspace.secrets.redactor().hide(result)

    return call


@contextmanager
def redacted_errors(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except FlowrunError as error:
        error.message, error.hint = workspace.secrets.redactor().hide((error.message, error.hint))
        error.args = (error.message,)
        raise
