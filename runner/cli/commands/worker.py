"""`worker`: run the tasks of some queues."""

import click

from runner.cli import exit_codes
from runner.cli.live.console import channels
from runner.cli.live.up_report import JsonReport, UpReport
from runner.cli.options import PATH, command, jobs_option, json_option, one_path, project_options
from runner.cli.pid1 import leave_reaper_behind
from runner.operations.commands.worker import work
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.preload import preload_soon


@command(
    "worker",
    """
    flowrun worker workflows/                  # every queue
    flowrun worker workflows/ -q gpu -j 1
    flowrun worker -q small -q big --json
    """,
)
@click.argument("path", metavar="[DIR]", type=PATH, required=False)
@click.option("-q", "--queue", "queues", multiple=True, metavar="QUEUE", help="A queue to serve. [default: all]")
@jobs_option
@project_options
@json_option
def worker_command(
    path: str | None, queues: tuple[str, ...], jobs: int | None, folder: str | None, state: str | None, as_json: bool
) -> int:
    """Run tasks that have a 'queue', for any scheduler or command with the same $FLOWRUN_DATABASE.

    A task finds its folder, env files and secrets in this worker's checkout and environment.

    On Ctrl-C or TERM it takes nothing new and waits for its tasks; a second signal stops them.
    """
    leave_reaper_behind()
    preload_soon()
    workspace = Workspace(one_path(path, folder), state)
    timezone = workspace.catalog.settings.timezone
    with channels(as_json=as_json) as (out, err):
        report = JsonReport(out, timezone) if as_json else UpReport(out, err, timezone, ())
        interrupted = work(workspace, queues, jobs, observer=report)
    return exit_codes.INTERRUPTED if interrupted else exit_codes.FINE
