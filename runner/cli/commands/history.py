"""`history` and `show`: past runs."""

import sys

import click

from runner.cli.options import command, complete_names, complete_runs, json_option, project_options
from runner.cli.render.formatting import project_flags
from runner.cli.render.runs import failed_names, history_lines, run_lines
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
from runner.operations.queries.logs import with_logs
from runner.operations.queries.runs import history, show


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
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(runs)
    elif runs:
        screen.show(history_lines(screen, runs))
    else:
        Terminal(sys.stderr).show(["There are no runs yet."])


@command(
    "show",
    """
    flowrun show 42
    flowrun show sales     # its latest run
    flowrun show 42 --items
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=complete_runs)
@click.option("--items", "all_items", is_flag=True, help="List every item of a foreach, not just those in trouble.")
@project_options
@json_option
def show_command(target: str, all_items: bool, folder: str | None, state: str | None, as_json: bool) -> None:
    """Show one run: what became of each task, and why."""
    workspace = Workspace(folder, state)
    run = show(workspace, target)
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(run)
    else:
        logged = with_logs(workspace, run["id"], failed_names(run))
        screen.show(run_lines(screen, run, logged, project_flags(folder, state), all_items=all_items))
