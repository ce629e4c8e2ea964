"""`why`: what something is waiting for, or what happened to a slot."""

import time

import click

from runner.cli.options import Invocation, command, complete_names
from runner.cli.render.why import why_lines
from runner.operations.why.explain import why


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
    view = why(cli.workspace, target, at)
    cli.answer(view, why_lines(cli.out, view, time.time(), cli.flags))
