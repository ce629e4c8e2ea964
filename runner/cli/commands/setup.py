"""`import`, `service`, `migrate` and `completion`: commands that are run once. Each imports what only it needs."""

import os
import sys

import click

from runner.cli import exit_codes
from runner.cli.ansi import one_line, paint, printable
from runner.cli.options import Examples, Group, Invocation, command, jobs_option, path_and_address, path_argument
from runner.cli.terminal import Terminal
from runner.model.errors import FlowrunError
from runner.model.text import counted


@command(
    "crontab",
    """
    crontab -l | flowrun import crontab - > workflows/cron.yaml
    flowrun import crontab /etc/cron.d/backup --system > workflows/backup.yaml
    """,
)
@click.argument("file", metavar="FILE|-", type=click.Path(readable=False, allow_dash=True))
@click.option("--system", is_flag=True, help="Each line names an account, as in /etc/crontab and /etc/cron.d.")
def crontab_command(cli: Invocation, file: str, system: bool) -> int:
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
    cli.err.show(messages)
    if result.workflow is None:
        raise FlowrunError(f"{source} has no job to import", "a job looks like this: 30 2 * * * ./backup.sh")
    if cli.as_json:
        cli.out.show_json({**result._asdict(), "notes": [note._asdict() for note in result.notes]})
    else:
        cli.out.write(result.workflow.encode())
    return exit_codes.FAILED if result.left_out else exit_codes.FINE


import_command = Group(
    "import", [crontab_command], help="Turn another scheduler's jobs into a workflow.", epilog=crontab_command.epilog
)


@command(
    "service",
    """
    flowrun service workflows/ > ~/.config/systemd/user/flowrun.service
    flowrun service workflows/ --system | sudo tee /etc/systemd/system/flowrun.service
    """,
)
@path_argument
@click.option(
    "--system/--user",
    default=None,
    help="A unit for the system's manager, or for your own. Both run as you. [default: --user, but --system for root]",
)
@jobs_option
@click.option("--web", is_flag=False, flag_value="", metavar="[ADDR]", help="Serve the web page too, as `up` does.")
def service_command(cli: Invocation, path: str | None, system: bool | None, jobs: int | None, web: str | None) -> None:
    """Print a systemd unit that keeps the scheduler running, with your state and your PATH.

    It installs nothing, and says on standard error how to. Tasks keep running while the service restarts.
    """
    from runner.operations.commands.systemd import systemd_unit

    path, web = path_and_address(path, web)
    if web:
        from runner.web.site import parse_address

        parse_address(web)  # A unit with a wrong one would restart without end.
    cli.use_path(path)
    system = os.geteuid() == 0 if system is None else system
    unit = systemd_unit(cli.workspace, cli.folder, jobs, system=system, web=web)
    if cli.as_json:
        cli.out.show_json(unit._asdict())
        return
    cli.out.write(os.fsencode(unit.text))
    advice = [f"save this as {unit.name}, then:", *(f"  {step}" for step in unit.install)]
    if unit.secrets:
        names = ", ".join(unit.secrets)
        advice.append(one_line(f"unless an env_file sets them, put {names} in {unit.environment_file}, with mode 600"))
    cli.err.show(advice)


@command(
    "migrate",
    """
    export FLOWRUN_DATABASE=postgresql://flowrun@db.example.com/flowrun
    flowrun migrate
    """,
)
def migrate_command(cli: Invocation) -> None:
    """Copy the project's SQLite state into the empty PostgreSQL database that $FLOWRUN_DATABASE names.

    History, logs, each job's place in its schedule, pauses and unsent notifications are copied whole, or not at all.
    Stop the scheduler first. The SQLite state can still be read afterwards, but refuses to make runs.
    """
    from runner.operations.commands.migrate import move_state

    view = move_state(cli.workspace)
    moved = f"{counted(view['jobs'], 'job')}, {counted(view['runs'], 'run')} and {counted(view['logs'], 'log')}"
    cli.answer(view, [printable(f"Copied {moved} into {view['target']}.")])
    advice = "Set $FLOWRUN_DATABASE for every command from now on. Without it, they can only read the old state in"
    if not cli.as_json:
        cli.err.show([printable(f"{advice} {view['source']}.")])


@click.command(
    "completion",
    cls=Examples,
    epilog="""
    eval "$(flowrun completion bash)"     # in ~/.bashrc
    eval "$(flowrun completion zsh)"      # in ~/.zshrc
    flowrun completion fish > ~/.config/fish/completions/flowrun.fish
    """,
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion_command(shell: str) -> None:
    """Print the script that completes commands, options, workflow names and run ids."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    Terminal(sys.stdout).show([completer(root, {}, "flowrun", "_FLOWRUN_COMPLETE").source()])
