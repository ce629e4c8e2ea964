"""`history` and `show`: past runs."""

import sys

import click

from runner.cli.options import command, complete_names, complete_runs, json_option, project_options
from runner.cli.render.runs import history_lines, run_lines
from runner.cli.render.words import project_flags
from runner.cli.screen import Screen
from runner.operations.runs import history, show
from runner.operations.workspace import Workspace


@command(
    "history",
    """
    flowrun history
    flowrun history sales -n 100
    flowrun history --json | jq '.[] | select(.state == "failed") | .id'
    """,
)
@click.argument("name", required=False, shell_complete=complete_names)
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**9), default=20, metavar="N", help="How many runs. [default: 20]"
)
@project_options
@json_option
def history_command(name: str | None, limit: int, folder: str | None, state: str | None, as_json: bool) -> None:
    """List past runs, newest first, with the slots that were skipped or missed and why."""
    runs = history(Workspace(folder, state), name, limit, with_tasks=as_json)
    screen = Screen(sys.stdout)
    if as_json:
        screen.show_json(runs)
    elif runs:
        screen.show(history_lines(screen, runs))
    else:
        Screen(sys.stderr).show(["There are no runs yet."])


@command(
    "show",
    """
    flowrun show 42
    flowrun show sales     # its latest run
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=complete_runs)
@project_options
@json_option
def show_command(target: str, folder: str | None, state: str | None, as_json: bool) -> None:
    """Show one run: what became of each task, and why."""
    run = show(Workspace(folder, state), target)
    screen = Screen(sys.stdout)
    if as_json:
        screen.show_json(run)
    else:
        screen.show(run_lines(screen, run, project_flags(folder, state)))
