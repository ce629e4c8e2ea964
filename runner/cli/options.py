"""What the commands share: options, value types, examples in `--help` and completion."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, TypeVar

import click

from runner.cli.terminal import Terminal
from runner.model.errors import FlowrunError

if TYPE_CHECKING:
    from runner.operations.project.workspace import Workspace

Function = TypeVar("Function", bound=Callable[..., Any])

COMPLETED_RUNS = 30


class Examples(click.Command):
    """A command whose epilog is a block of examples, printed as written."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in cleandoc(self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


class Group(Examples, click.Group):
    pass


class Invocation:
    """The options that every command takes, and its two streams."""

    def __init__(self, folder: str | None, state: str | None, as_json: bool = False) -> None:
        self.folder, self.state, self.as_json = folder, state, as_json
        self.out, self.err = Terminal(sys.stdout), Terminal(sys.stderr)

    @cached_property
    def workspace(self) -> "Workspace":
        from runner.operations.project.workspace import Workspace

        return Workspace(self.folder, self.state)

    @property
    def flags(self) -> list[str]:
        """The options that lead a suggested command to the same project and state."""
        return [*(["-d", self.folder] if self.folder else []), *(["--state", self.state] if self.state else [])]

    def use_path(self, path: str | None) -> None:
        """For a command that also takes the project as an argument."""
        if path is not None:
            if self.folder not in (None, path):
                raise click.UsageError("give the project either as an argument or with -d, not both")
            self.folder = path

    def answer(self, value: object, lines: Iterable[str]) -> None:
        """Print `value` with --json, and `lines` without it."""
        self.out.write(self.out.encode_json(value) if self.as_json else self.out.encode(lines))


def command(name: str, examples: str) -> Callable[[Callable[..., int | None]], click.Command]:
    """A command with -d, --state and --json. Its function gets them first, as an `Invocation`."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @click.command(name, cls=Examples, epilog=examples)
        @wraps(function)
        def invoke(folder: str | None, state: str | None, as_json: bool, **arguments: object) -> int | None:
            return function(Invocation(folder, state, as_json), **arguments)

        return _json_option(_state_option(_folder_option(invoke)))

    return decorate


# Checked by the operations, which know what a good path is; the type is here for completion.
PATH = click.Path(readable=False)

_folder_option = click.option(
    "-d", "--dir", "folder", type=PATH, metavar="DIR", help="The project. [default: $FLOWRUN_DIR, ./workflows or .]"
)
_state_option = click.option(
    "--state", type=PATH, metavar="DIR", help="Where history and logs are kept. [env: FLOWRUN_STATE]"
)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
path_argument = click.argument("path", metavar="[DIR]", type=PATH, required=False)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Most tasks to run at once. [default: 'jobs' in flowrun.yaml, or 32]",
)


def duration_option(help: str) -> Callable[[Function], Function]:
    return click.option("--for", "duration", metavar="DURATION", callback=_to_seconds, help=help)


def _to_seconds(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    from runner.operations.project.time_options import read_duration

    return None if text is None else read_duration(text, param.opts[0])


def path_and_address(path: str | None, web: str | None) -> tuple[str | None, str | None]:
    """In `--web DIR`, click takes the folder for the option's address."""
    if web and path is None and ":" not in web and not web.isdigit() and os.path.exists(web):
        return web, ""
    return path, web


def complete_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _complete(ctx, typed, lambda ws: list(ws.catalog.workflows))


def complete_runs(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from runner.operations.queries.runs import history

    ids = _complete(ctx, typed, lambda ws: [run["id"] for run in history(ws, None, COMPLETED_RUNS, with_tasks=False)])
    return ids + complete_names(ctx, param, typed)


def complete_tasks(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from runner.operations.queries.runs import show

    return _complete(ctx, typed, lambda ws: [task["name"] for task in show(ws, _target(ctx))["tasks"]])


def complete_unfinished(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from runner.operations.queries.status import status

    return _complete(ctx, typed, lambda ws: [run["id"] for run in status(ws)["unfinished"]])


def complete_approvals(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from runner.operations.queries.runs import show

    def look_up(workspace: "Workspace") -> list[str]:
        return [task["name"] for task in show(workspace, ctx.params["target"])["tasks"] if task["approval"] is not None]

    return _complete(ctx, typed, look_up)


def complete_defined_tasks(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _complete(ctx, typed, lambda ws: list(ws.locate(_target(ctx))[0].tasks))


def complete_params(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _complete(ctx, typed, lambda ws: [f"{name}=" for name in ws.locate(_target(ctx))[0].params])


def _target(ctx: click.Context) -> str:
    """While an option lacks its value, click leaves the arguments unparsed."""
    target = ctx.params.get("target")
    return target if isinstance(target, str) else next(iter(ctx.args), "")


def _complete(ctx: click.Context, typed: str, look_up: Callable[["Workspace"], list[str]]) -> list[str]:
    try:
        words = look_up(Invocation(ctx.params.get("folder"), ctx.params.get("state")).workspace)
    except (FlowrunError, OSError):
        return []  # An error would land in the middle of the line being typed.
    return [word for word in words if word.startswith(typed) and word.isprintable()]
