"""`migrate`: move a state from SQLite to PostgreSQL."""

import sys

from runner.cli.ansi import printable
from runner.cli.options import command, json_option, project_options
from runner.cli.terminal import Terminal
from runner.model.text import counted
from runner.operations.commands.migrate import move_state
from runner.operations.project.workspace import Workspace


@command(
    "migrate",
    """
    export FLOWRUN_DATABASE=postgresql://flowrun@db.example.com/flowrun
    flowrun migrate
    """,
)
@project_options
@json_option
def migrate_command(folder: str | None, state: str | None, as_json: bool) -> None:
    """Copy the project's SQLite state into the empty PostgreSQL database that $FLOWRUN_DATABASE names.

    History, logs, each job's place in its schedule, pauses and unsent notifications are copied whole, or not at all.
    Stop the scheduler first. The SQLite state can still be read afterwards, but refuses to make runs.
    """
    view = move_state(Workspace(folder, state))
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(view)
        return
    moved = f"{counted(view['jobs'], 'job')}, {counted(view['runs'], 'run')} and {counted(view['logs'], 'log')}"
    screen.show([printable(f"Copied {moved} into {view['target']}.")])
    advice = "Set $FLOWRUN_DATABASE for every command from now on. Without it, they can only read the old state in"
    Terminal(sys.stderr).show([printable(f"{advice} {view['source']}.")])
