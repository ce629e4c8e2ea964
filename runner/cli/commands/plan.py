"""`plan`: the dry run."""

import sys

import click

from runner.cli import exits
from runner.cli.options import PATH, command, duration_option, json_option, one_path, project_options
from runner.cli.render.plan import plan_lines
from runner.cli.render.problems import problem_lines
from runner.cli.screen import Screen
from runner.operations.planning import plan
from runner.operations.workspace import Workspace


@command(
    "plan",
    """
    flowrun plan
    flowrun plan workflows/sales.yaml --for 7d
    flowrun plan --from 2027-03-27 --to 2027-03-30
    flowrun plan --json | jq -r '.runs[] | .slot + " " + .job'
    """,
)
@click.argument("path", type=PATH, required=False)
@click.option("--from", "start", metavar="TIME", help="Plan the slots after this time. [default: now]")
@click.option("--to", "end", metavar="TIME", help="Up to and including this time.")
@duration_option("Or for this long, such as 90m or 7d. [default: 24h]")
@project_options
@json_option
def plan_command(
    path: str | None,
    start: str | None,
    end: str | None,
    duration: float | None,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> int:
    """Show what would run, when, and in which order, for a project or one file of it.

    This is the real scheduler on a simulated clock: it runs no command and changes nothing. Tasks succeed and take
    their usual time. A TIME without an offset is in the rules' zone if they share one, else the project's.
    """
    if end is not None and duration is not None:
        raise click.UsageError("give either --to or --for, not both")
    workspace = Workspace(one_path(path, folder), state)
    view = plan(workspace, start, end, duration, with_tasks=as_json)
    problems = workspace.problems()
    messages, screen = Screen(sys.stderr), Screen(sys.stdout)
    messages.show(problem_lines(messages, problems))
    if as_json:
        screen.show_json(view)
    else:
        screen.show(plan_lines(screen, view))
    return exits.after_check(problems)
