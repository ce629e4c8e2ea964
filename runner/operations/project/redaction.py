"""Everything that an operation gives a front passes the redactor: its result, its events and its errors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from runner.model.errors import Argument, Command, FlowrunError, Text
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
        hide = workspace.secrets.redactor().hide_text
        error.message, error.hint = _hide_parts(error.message, hide), _hide_parts(error.hint, hide)
        error.args = (error.message,)
        raise


def _hide_parts(text: str, hide: Callable[[str], str]) -> str:
    """An argument or a command that holds a secret becomes plain text, so that no front can spell the secret out."""
    if not isinstance(text, Text):
        return hide(text)

    def hide_part(part: str | Argument | Command) -> str | Argument | Command:
        if isinstance(part, str):
            return _hide_parts(part, hide)
        if isinstance(part, Argument) and isinstance(part.value, Mapping) and not any(part.value.values()):
            return part  # `-p token=VALUE` only looks like a secret
        return part if (shown := hide(str(part))) == str(part) else shown

    return Text(*map(hide_part, text.parts))
