"""`graph`: which tasks wait on which."""

import sys

import click

from runner.cli.options import command, complete_names, json_option, project_options
from runner.cli.render.graphs import dot_lines, mermaid_lines, text_lines
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
from runner.operations.queries.status import graph


@command(
    "graph",
    """
    flowrun graph sales
    flowrun graph sales --format mermaid
    flowrun graph --format dot | dot -Tsvg > workflows.svg
    """,
)
@click.argument("name", required=False, shell_complete=complete_names)
@click.option(
    "--format",
    "notation",
    type=click.Choice(["text", "mermaid", "dot"], case_sensitive=False),
    default="text",
    help="How to write it. [default: text]",
)
@project_options
@json_option
def graph_command(name: str | None, notation: str, folder: str | None, state: str | None, as_json: bool) -> None:
    """Show the dependency graph of one workflow, or of all."""
    graphs = graph(Workspace(folder, state), name)
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(graphs)
    elif notation == "text":
        screen.show(text_lines(screen, graphs))
    else:
        screen.show(mermaid_lines(graphs) if notation == "mermaid" else dot_lines(graphs))
