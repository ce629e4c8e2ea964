"""`up`: the scheduler."""

import click

from runner.cli import exits
from runner.cli.live.console import channels
from runner.cli.live.up_report import JsonReport, UpReport
from runner.cli.options import PATH, command, duration_option, jobs_option, json_option, one_path, project_options
from runner.cli.reaper import leave_reaper_behind
from runner.cli.render.words import project_flags
from runner.operations.serving import up
from runner.operations.workspace import Workspace


@command(
    "up",
    """
    flowrun up workflows/
    flowrun up -j 4 --for 10m
    flowrun up --json >> events.jsonl     # one object an event
    """,
)
@click.argument("path", metavar="[DIR]", type=PATH, required=False)
@jobs_option
@duration_option("Stop after this long, such as 30s or 8h.")
@click.option("--keep-tasks", is_flag=True, help="On stopping, leave tasks running for the next start to adopt.")
@project_options
@json_option
def up_command(
    path: str | None,
    jobs: int | None,
    duration: float | None,
    keep_tasks: bool,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> int:
    """Run the scheduler in the foreground, and print a line for each thing that happens.

    Edits are picked up as they are saved, and a broken file keeps its last good version.

    On Ctrl-C or TERM it starts nothing new and waits up to 30 s for running tasks; a second signal ends the wait.
    Unfinished runs go on at the next start.
    """
    leave_reaper_behind()
    workspace = Workspace(one_path(path, folder), state)
    timezone = workspace.catalog.settings.timezone
    with channels(as_json=as_json) as (out, err):
        report = (
            JsonReport(out, timezone) if as_json else UpReport(out, err, timezone, project_flags(path or folder, state))
        )
        interrupted = up(workspace, jobs=jobs, duration=duration, observer=report, keep_tasks=keep_tasks)
    return exits.INTERRUPTED if interrupted else exits.FINE
