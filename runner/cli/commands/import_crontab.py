"""`import`: turn another scheduler's jobs into a workflow."""

import sys

import click

from runner.cli import exit_codes
from runner.cli.ansi import one_line, paint
from runner.cli.options import Group, command, json_option, project_options
from runner.cli.terminal import Terminal
from runner.model.errors import FlowrunError


@command(
    "crontab",
    """
    crontab -l | flowrun import crontab - > workflows/cron.yaml
    flowrun import crontab /etc/cron.d/backup --system > workflows/backup.yaml
    """,
)
@click.argument("file", metavar="FILE|-", type=click.Path(readable=False, allow_dash=True))
@click.option("--system", is_flag=True, help="Each line names an account, as in /etc/crontab and /etc/cron.d.")
@project_options
@json_option
def crontab_command(file: str, system: bool, folder: str | None, state: str | None, as_json: bool) -> int:
    """Print a workflow that behaves as a crontab does.

    What cannot be carried over is named on standard error. The exit status is 1 if a line was left out,
    and 2 if there is no job that cron would run.
    """
    from runner.operations.commands.import_crontab import import_crontab

    with open(0 if file == "-" else file, "rb", closefd=file != "-") as stream:
        result = import_crontab(stream, system)
    source = "<stdin>" if file == "-" else one_line(file)
    messages = []
    for note in result.notes:
        place = "" if note.line is None else f"{source}:{note.line}: "
        messages.append(f"{place}{paint('warning:', 'warn')} {one_line(note.message)}")
        if note.hint:
            messages.append(f"  {paint('hint:', 'accent')} {one_line(note.hint)}")
    Terminal(sys.stderr).show(messages)
    if result.workflow is None:
        raise FlowrunError(f"{source} has no job to import", "a job looks like this: 30 2 * * * ./backup.sh")
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json({**result._asdict(), "notes": [note._asdict() for note in result.notes]})
    else:
        screen.write(result.workflow.encode())
    return exit_codes.FAILED if result.left_out else exit_codes.FINE


import_command = Group(
    "import", [crontab_command], help="Turn another scheduler's jobs into a workflow.", epilog=crontab_command.epilog
)
