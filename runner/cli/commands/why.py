"""`why`: what something is waiting for, or what became of a slot."""

import sys
import time

import click

from runner.cli.options import command, complete_names, json_option, project_options
from runner.cli.render.formatting import project_flags
from runner.cli.render.why import why_lines
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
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
@click.option("--at", metavar="TIME", help="Tell what became of the slot at or before this time.")
@project_options
@json_option
def why_command(target: str, at: str | None, folder: str | None, state: str | None, as_json: bool) -> None:
    """Say why a workflow or task is not running now, or what became of a slot.

    It works with or without a scheduler, runs nothing and changes nothing.
    """
    view = why(Workspace(folder, state), target, at)
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(view)
    else:
        screen.show(why_lines(screen, view, time.time(), project_flags(folder, state)))
