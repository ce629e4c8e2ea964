"""`list`, `status` and `why`: what the project is doing now."""

import time

import click

from runner.cli import exit_codes
from runner.cli.options import Invocation, command, complete_names
from runner.cli.render.status import job_lines, status_lines
from runner.operations.queries.status import list_jobs, status


@command(
    "list",
    """
    flowrun list
    flowrun list --json | jq -r '.[] | select(.last.state == "failed") | .name'
    """,
)
def list_command(cli: Invocation) -> None:
    """List the jobs, each with its rule, its last run and its next."""
    jobs = list_jobs(cli.workspace)
    cli.answer(jobs, job_lines(cli.out, jobs, time.time()))
    if any(problem.severity == "error" for problem in cli.workspace.problems()):
        cli.err.show(["Some files have errors. 'flowrun validate' shows them."])
    elif not jobs:
        cli.err.show(["There are no workflows. 'flowrun init' writes a starter project."])


@command(
    "status",
    """
    flowrun status
    flowrun status > /dev/null || echo "flowrun needs attention"
    """,
)
def status_command(cli: Invocation) -> int:
    """Say whether all is well, what is running, what is failing and what comes next.

    The exit status is 1 if no 'up' is making progress and no 'tick' has run lately, a file is broken, a run is
    late, or work is held up by a lock, a worker or an unreadable folder.
    """
    view = status(cli.workspace)
    cli.answer(view, status_lines(cli.out, view, time.time(), cli.flags))
    return exit_codes.FINE if view["healthy"] else exit_codes.FAILED


@command(
    "why",
    """
    flowrun why sales
    flowrun why sales/report
    flowrun why sales --at 2027-03-01T02:00
    """,
)
@click.argument("target", metavar="NAME[/TASK]", shell_complete=complete_names)
@click.option("--at", metavar="TIME", help="Tell what happened to the slot at or before this time.")
def why_command(cli: Invocation, target: str, at: str | None) -> None:
    """Say why a workflow or task is not running now, or what happened to a slot.

    It works with or without a scheduler, runs nothing and changes nothing.
    """
    from runner.cli.render.why import why_lines
    from runner.operations.why.explain import why

    view = why(cli.workspace, target, at)
    cli.answer(view, why_lines(cli.out, view, time.time(), cli.flags))
