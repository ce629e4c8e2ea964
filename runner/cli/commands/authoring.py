"""`init`, `validate`, `schema` and `graph`: help with writing workflow files."""

import click

from runner.cli import exit_codes
from runner.cli.ansi import paint
from runner.cli.options import PATH, Invocation, command, complete_names, path_argument
from runner.cli.render import formatting


@command(
    "init",
    """
    flowrun init
    flowrun init ops/workflows
    """,
)
@path_argument
def init_command(cli: Invocation, path: str | None) -> None:
    """Write a starter project in DIR, or in ./workflows."""
    from runner.operations.commands.init import write_starter

    cli.use_path(path)
    files = write_starter(cli.folder)
    where = [cli.folder] if cli.folder else []
    steps = [
        (formatting.command_line("plan", *where), paint("see what would run, and when", "dim")),
        (formatting.command_line("up", *where), paint("run it", "dim")),
    ]
    written = (f"{formatting.SIGNS['success']} wrote {formatting.path(file)}" for file in files)
    cli.answer({"files": files}, [*written, "", paint("Next", "bold"), *cli.out.table(steps, indent="  ")])


@command(
    "validate",
    """
    flowrun validate
    flowrun validate workflows/sales.yaml workflows/backup.yaml
    flowrun validate --json | jq '.problems[].message'
    """,
)
@click.argument("paths", metavar="[PATH]...", type=PATH, nargs=-1)
def validate_command(cli: Invocation, paths: tuple[str, ...]) -> int:
    """Check workflow files, and report every mistake with its place and a hint.

    Nothing is run. The exit status is 2 if there is an error; warnings leave it 0.
    """
    from runner.cli.render.problems import problem_lines, verdict
    from runner.operations.project.workspace import Workspace
    from runner.operations.queries.validate import validate

    named = [*paths, cli.folder] if cli.folder else paths
    workspaces = [Workspace(path) for path in named] or [Workspace()]
    result = validate(workspaces)
    if not (named or result.problems):
        workspaces[0].require_workflows()
    cli.answer(result.view(), [*problem_lines(cli.out, result.problems), verdict(*result)])
    return exit_codes.after_check(result.problems)


@command(
    "schema",
    """
    flowrun schema > workflow.schema.json
    flowrun schema --settings > settings.schema.json
    """,
)
@click.option("--settings", is_flag=True, help="The schema of flowrun.yaml instead.")
def schema_command(cli: Invocation, settings: bool) -> None:
    """Print the JSON Schema of a workflow file, which gives an editor completion and checks."""
    from runner.operations.queries.validate import schema_text

    cli.out.write(schema_text("settings" if settings else "workflow").rstrip().encode() + b"\n")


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
def graph_command(cli: Invocation, name: str | None, notation: str) -> None:
    """Show the dependency graph of one workflow, or of all."""
    from runner.cli.render.graphs import dot_lines, mermaid_lines, text_lines
    from runner.operations.queries.status import graph

    graphs = graph(cli.workspace, name)
    drawings = {"text": text_lines(cli.out, graphs), "mermaid": mermaid_lines(graphs), "dot": dot_lines(graphs)}
    cli.answer(graphs, drawings[notation])
