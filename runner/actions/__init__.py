"""What a task does. Each action is a module that defines `ACTION`, and has a line in `_MODULES`. No I/O."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, NoReturn, Protocol

from runner.conditions import Expression
from runner.model.definitions import Task, Workflow
from runner.model.launch import Call, LaunchRefused
from runner.model.text import listed

# By the key that selects the action. A module is imported only when it is needed.
_MODULES = {
    "run": "runner.actions.shell",
    "call": "runner.actions.python",
    "http": "runner.actions.http",
    "workflow": "runner.actions.workflow",
}

Path = Sequence[str | int]


class Report(Protocol):
    """The file that is being loaded."""

    def error(self, path: Path, message: str, hint: str, *, key: bool = False) -> None: ...

    def warn(self, path: Path, message: str, hint: str) -> None: ...

    def has_comment_after(self, path: Path) -> bool: ...


class Values(Protocol):
    """Fills in `${{ }}`, or raises LaunchRefused with a message that names `place`."""

    def fill(self, value: Any, place: str) -> Any: ...

    def text(self, template: str, place: str) -> str: ...

    def part(self, expression: Expression, place: str) -> str: ...


class ActionCommand(NamedTuple):
    # Shell text, a program and its arguments, or a call. A call that must hide secrets itself is given as a
    # function of the attempt's masks and of a function that hides them in a text.
    work: str | list[str] | Call | Callable[[Sequence[bytes], Callable[[str], str]], Call]
    inputs: Sequence[tuple[str, str]]  # its texts, each after its name if it has one, to be searched for secrets


class Action(NamedTuple):
    """The parts without a default must be given, so an action that lacks one cannot be imported."""

    keys: Sequence[str]  # the one that selects it, then those that go only with it; read them with `Task.get`
    template_keys: Sequence[str]  # those that may hold `${{ }}`
    check: Callable[[Task, Workflow, Report], None] | None  # for what the schema cannot say
    # Each kind of credential with its values, as far as they can be filled in. They are masked everywhere.
    credentials: Callable[[Task, Values], Iterable[tuple[str, Iterable[str]]]] | None
    launch: Callable[[Task, Values], ActionCommand]  # raises LaunchRefused
    describe: Callable[[Task], str]
    output: Literal["printed", "returned"]  # by a program or shell text; as JSON, by a call or a run
    schema: Mapping[str, Any] = {}  # the JSON Schema of each key that is not in workflow.schema.json
    normalize: Callable[[dict[str, Any], Path, Report], None] | None = None  # turns short forms into long ones
    shared_keys: Sequence[str] = ("foreach", "output", "pool", "queue")  # which of these go with it
    output_kinds: Sequence[str] = ("text", "lines", "json", "secret")
    hints: Mapping[str, str] = {}  # for keys that do not go with it
    # The file that it runs, if the loader should look for it, with the warning and hint in place of the usual ones.
    program: Callable[[Task], tuple[str, tuple[str, str] | None] | None] | None = None
    may_write_files: bool = True


def no_process(task: Task, values: Values) -> NoReturn:
    raise LaunchRefused("it has no command to run")


def _refuse_unknown(task: Task, values: Values) -> NoReturn:
    raise LaunchRefused(f"it uses {listed(list(task.extra))}, which this flowrun does not know; upgrade flowrun")


JOIN = Action((), (), None, None, no_process, lambda task: "", "returned", shared_keys=(), may_write_files=False)
_UNKNOWN = Action((), (), None, None, _refuse_unknown, lambda task: "an unknown action", "returned")


def action_of(task: Task) -> Action:
    """JOIN only if it has no action at all. A stored task with a key from a newer flowrun fails when it starts."""
    for key in _MODULES:
        if task.get(key) not in (None, ()):
            action = _load(key)
            return _UNKNOWN if task.extra and task.extra.keys() - action.keys else action
    return _UNKNOWN if task.extra else JOIN


def all_actions() -> dict[str, Action]:
    return {key: _load(key) for key in _MODULES}


@cache
def _load(key: str) -> Action:
    action: Action = import_module(_MODULES[key]).ACTION
    if action.keys[0] != key:
        raise TypeError(f"{_MODULES[key]} is registered for {key!r}, but its first key is {action.keys[0]!r}")
    return action


def is_join(task: Task) -> bool:
    return action_of(task) is JOIN


def has_output(task: Task) -> bool:
    return task.output != "secret" and (task.output is not None or action_of(task).output == "returned")
