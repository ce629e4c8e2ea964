"""`init`, `validate` and `schema`: help with writing workflow files."""

import sys

import click

from runner.cli import exit_codes
from runner.cli.ansi import paint
from runner.cli.options import PATH, command, json_option, one_path, project_options
from runner.cli.render import formatting
from runner.cli.render.problems import problem_lines, verdict
from runner.cli.terminal import Terminal


@command(
    "init",
    """
    flowrun init
    flowrun init ops/workflows
    """,
)
@click.argument("path", metavar="[DIR]", type=PATH, required=False)
@project_options
@json_option
def init_command(path: str | None, folder: str | None, state: str | None, as_json: bool) -> None:
    """Write a starter project in DIR, or in ./workflows."""
    from runner.operations.commands.init import write_starter

    target = one_path(path, folder)
    files = write_starter(target)
    screen = Terminal(sys.stdout)
    if as_json:
        return screen.show_json({"files": files})
    where = [target] if target else []
    steps = [
        (formatting.command_line("plan", *where), paint("see what would run, and when", "dim")),
        (formatting.command_line("up", *where), paint("run it", "dim")),
    ]
    written = (f"{formatting.SIGNS['success']} wrote {formatting.path(file)}" for file in files)
    return screen.show([*written, "", paint("Next", "bold"), *screen.table(steps, indent="  ")])


@command(
    "validate",
    """
    flowrun validate
    flowrun validate workflows/sales.yaml workflows/backup.yaml
    flowrun validate --json | jq '.problems[].message'
    """,
)
@click.argument("paths", metavar="[PATH]...", type=PATH, nargs=-1)
@project_options
@json_option
def validate_command(paths: tuple[str, ...], folder: str | None, state: str | None, as_json: bool) -> int:
    """Check workflow files, and report every mistake with its place and a hint.

    Nothing is run. The exit status is 2 if there is an error; warnings leave it 0.
    """
    from runner.operations.project.workspace import Workspace
    from runner.operations.queries.validate import validate

    named = [*paths, folder] if folder else paths
    workspaces = [Workspace(path) for path in named] or [Workspace()]
    result, screen = validate(workspaces), Terminal(sys.stdout)
    if not (named or result.problems):
        workspaces[0].require_workflows()
    if as_json:
        screen.show_json(result.view())
    else:
        screen.show([*problem_lines(screen, result.problems), verdict(*result)])
    return exit_codes.after_check(result.problems)


@command(
    "schema",
    """
    flowrun schema > workflow.schema.json
    flowrun schema --settings > settings.schema.json
    """,
)
@click.option("--settings", is_flag=True, help="The schema of flowrun.yaml instead.")
@project_options
@json_option
def schema_command(settings: bool, folder: str | None, state: str | None, as_json: bool) -> None:
    """Print the JSON Schema of a workflow file, which gives an editor completion and checks."""
    from runner.operations.queries.validate import schema_text

    Terminal(sys.stdout).write(schema_text("settings" if settings else "workflow").rstrip().encode() + b"\n")
