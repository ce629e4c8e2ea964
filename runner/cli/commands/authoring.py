"""`init`, `validate`, `schema`, `graph` and `next`: help with writing workflows. Each imports what only it needs."""

import click

from runner.cli import exit_codes
from runner.cli.ansi import one_line, paint
from runner.cli.options import PATH, Invocation, command, complete_names, path_argument

MAX_TIMES = 1_000_000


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
    from runner.cli.render import formatting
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


@command(
    "next",
    """
    flowrun next "30 7 * * mon-fri"
    flowrun next "every 2 days at 07:30" --tz Europe/Berlin
    flowrun next "{business_days: last, calendar: NYSE, at: 17:00}" -n 12
    flowrun next sales --previous
    """,
)
@click.argument("target", metavar="RULE|NAME", shell_complete=complete_names)
@click.option("-n", "count", type=click.IntRange(1, MAX_TIMES), default=5, metavar="N", help="How many. [default: 5]")
@click.option("--from", "start", metavar="TIME", help="Count from this time. [default: now]")
@click.option("--tz", "timezone", metavar="ZONE", help="The zone of a RULE, or the one to show a job's times in.")
@click.option("--previous", is_flag=True, help="Go backwards.")
def next_command(
    cli: Invocation, target: str, count: int, start: str | None, timezone: str | None, previous: bool
) -> None:
    """Print the next times of a job, or of anything that `schedule` accepts, and say the rule in words."""
    from runner.operations.queries.next import upcoming

    view = upcoming(cli.workspace, target, count, start, timezone, previous=previous)
    if cli.as_json:
        cli.out.show_json(view)
        return
    for rule in view["rules"]:
        lead = f"{one_line(rule['name'])}: " if rule["name"] else ""
        cli.err.show(cli.err.wrap(f"{one_line(rule['rule'])} {paint('(' + rule['timezone'] + ')', 'dim')}", lead))
        for note in rule["notes"]:
            cli.err.show(cli.err.wrap(one_line(note), paint("note: ", "warn")))
    if view["times"]:
        cli.out.show(view["times"])
    if len(view["times"]) < count:
        cli.err.show([paint(f"There is no {'earlier' if previous else 'later'} time.", "dim")])
