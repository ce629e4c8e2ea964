"""`up`: the scheduler."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import click

from runner.cli import exit_codes
from runner.cli.live.console import OutputStream, channels
from runner.cli.live.up_report import JsonReport, UpReport
from runner.cli.options import PATH, command, duration_option, jobs_option, json_option, one_path, project_options
from runner.cli.pid1 import leave_reaper_behind
from runner.cli.render.formatting import project_flags
from runner.cli.render.status import fact
from runner.operations.commands.up import up
from runner.operations.project.open_files import SchedulerWorkspace
from runner.operations.runtime.events import Event, Observer, SchedulerStarted
from runner.operations.runtime.preload import preload_soon

if TYPE_CHECKING:
    from runner.web.process import ServerProcess
    from runner.web.site import Site


@command(
    "up",
    """
    flowrun up workflows/
    flowrun up workflows/ --web           # and print a link to the web page
    flowrun up -j 4 --for 10m
    flowrun up --json >> events.jsonl     # one object an event
    """,
)
@click.argument("path", metavar="[DIR]", type=PATH, required=False)
@jobs_option
@duration_option("Stop after this long, such as 30s or 8h.")
@click.option("--keep-tasks", is_flag=True, help="On stopping, leave tasks running for the next start to adopt.")
@click.option(
    "--web",
    is_flag=False,
    flag_value="",
    metavar="[ADDR]",
    help="Serve the web page too, at HOST:PORT. [default: 'web.address' in flowrun.yaml, or 127.0.0.1:8480]",
)
@project_options
@json_option
def up_command(
    path: str | None,
    jobs: int | None,
    duration: float | None,
    keep_tasks: bool,
    web: str | None,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> int:
    """Run the scheduler in the foreground, and print a line for each thing that happens.

    Edits are picked up as they are saved, and a broken file keeps its last good version.

    On Ctrl-C or TERM it starts nothing new and waits up to 30 s for running tasks; a second signal ends the wait.
    Unfinished runs continue at the next start.
    """
    leave_reaper_behind()
    preload_soon()
    if web and path is None and ":" not in web and not web.isdigit() and os.path.exists(web):  # `up --web DIR`
        path, web = web, ""
    workspace = SchedulerWorkspace(one_path(path, folder), state)
    timezone = workspace.catalog.settings.timezone
    with channels(as_json=as_json) as (out, err), ExitStack() as stack:
        report: Observer = (
            JsonReport(out, timezone) if as_json else UpReport(out, err, timezone, project_flags(path or folder, state))
        )
        server = None
        if web is not None:
            from runner.web.process import ServerProcess
            from runner.web.site import Site

            site = stack.enter_context(closing(Site(workspace, one_path(path, folder), web)))
            server = stack.enter_context(closing(ServerProcess(site, report)))
            report = _with_site(report, site, server, err if as_json else out, err)

        def check_server() -> None:
            if server:
                server.keep_running(time.monotonic())

        interrupted = up(
            workspace, jobs=jobs, duration=duration, observer=report, keep_tasks=keep_tasks, on_pass=check_server
        )
    return exit_codes.INTERRUPTED if interrupted else exit_codes.FINE


def _with_site(
    report: Observer, site: "Site", server: "ServerProcess", out: OutputStream, err: OutputStream
) -> Observer:
    """The server starts only once this process is sure to be the scheduler."""
    from runner.cli.commands.web import warning_lines

    def observe(events: Sequence[Event]) -> None:
        if events and isinstance(events[0], SchedulerStarted):
            server.start(time.monotonic())
            err.show(warning_lines(site))
            out.show([fact("Web", site.link())])
        report(events)

    return observe
