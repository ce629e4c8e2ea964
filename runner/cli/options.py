"""What the commands share: options, value types, examples in `--help` and completion."""

from collections.abc import Callable
from inspect import cleandoc
from typing import Any, TypeVar

import click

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


def command(name: str, examples: str) -> Callable[[Callable[..., int | None]], click.Command]:
    return click.command(name, cls=Examples, epilog=examples)


# Checked by the operations, which know what a good path is; the type is here for completion.
PATH = click.Path(readable=False)


def project_options(function: Function) -> Function:
    folder = click.option(
        "-d", "--dir", "folder", type=PATH, metavar="DIR", help="The project. [default: $FLOWRUN_DIR, ./workflows or .]"
    )
    state = click.option(
        "--state", type=PATH, metavar="DIR", help="Where history and logs are kept. [env: FLOWRUN_STATE]"
    )
    return folder(state(function))


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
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
    from runner.model.errors import FlowrunError
    from runner.timing import RuleError, parse_duration

    if text is None:
        return None
    try:
        return parse_duration(text)
    except RuleError as error:
        raise FlowrunError(f"{param.opts[0]}: {error.message}", error.hint) from error


def one_path(argument: str | None, folder: str | None) -> str | None:
    if argument is not None and folder is not None and argument != folder:
        raise click.UsageError("give the project either as an argument or with -d, not both")
    return folder if argument is None else argument


def complete_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from runner.operations.queries.status import names

    return _complete(ctx, typed, names)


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

    def look_up(workspace: Any) -> list[str]:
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


def _complete(ctx: click.Context, typed: str, look_up: Callable[[Any], list[str]]) -> list[str]:
    from runner.model.errors import FlowrunError
    from runner.operations.project.workspace import Workspace

    try:
        words = look_up(Workspace(ctx.params.get("folder"), ctx.params.get("state")))
    except (FlowrunError, OSError):
        return []  # An error would land in the middle of the line being typed.
    return [word for word in words if word.startswith(typed) and word.isprintable()]
