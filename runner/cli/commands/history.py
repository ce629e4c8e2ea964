"""`history` and `show`: past runs."""

import click

from runner.cli.options import Invocation, command, complete_names, complete_runs
from runner.cli.render.runs import failed_names, history_lines, run_lines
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
def history_command(cli: Invocation, name: str | None, limit: int) -> None:
    """List past runs, newest first, with the slots that were skipped or missed and why."""
    runs = history(cli.workspace, name, limit, with_tasks=cli.as_json)
    cli.answer(runs, history_lines(cli.out, runs))
    if not (runs or cli.as_json):
        cli.err.show(["There are no runs yet."])


@command(
    "show",
    """
    flowrun show 42
    flowrun show sales     # its latest run
    flowrun show 42 --items
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=complete_runs)
@click.option("--items", "all_items", is_flag=True, help="List every item of a foreach, not just those that failed.")
def show_command(cli: Invocation, target: str, all_items: bool) -> None:
    """Show one run: how each task ended, and why."""
    run = show(cli.workspace, target)
    logged = [] if cli.as_json else with_logs(cli.workspace, run["id"], failed_names(run))
    cli.answer(run, run_lines(cli.out, run, logged, cli.flags, all_items=all_items))
