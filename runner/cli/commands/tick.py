"""`tick`: the scheduler, for as long as something is due."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing

import click

from runner.cli import exit_codes
from runner.cli.options import Invocation, command, jobs_option, path_argument
from runner.model.states import RUN_UNFINISHED
from runner.operations.commands.tick import tick
from runner.operations.project.open_files import SchedulerWorkspace
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Event, Observer, ProblemsFound, RunChanged, TaskChanged


@command(
    "tick",
    """
    * * * * * flowrun tick /srv/app/workflows     # in a crontab
    flowrun tick --limit 10
    flowrun tick --now 2027-03-01T02:00 --state /tmp/trial
    """,
)
@path_argument
@click.option("--now", metavar="TIME", help="Start the clock at this time. Needs --state or $FLOWRUN_STATE.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Start at most N tasks, and keep the rest.")
@jobs_option
def tick_command(cli: Invocation, path: str | None, now: str | None, limit: int | None, jobs: int | None) -> int:
    """Start what is due, wait for it and its notifications, and exit.

    It prints nothing if nothing is due, and returns at once if 'up' is running. An earlier tick that still has tasks
    running does not hold it up. The exit status is 1 if a run that it finished failed.
    """
    cli.use_path(path)
    workspace = SchedulerWorkspace(cli.folder, cli.state)
    with ExitStack() as stack:
        report: Observer | None = None

        def observe(events: Sequence[Event]) -> None:
            nonlocal report
            if news := _news(events):
                report = report or _open_report(stack, cli, workspace)
                report(news)

        result = tick(workspace, now=now, limit=limit, jobs=jobs, observer=observe, with_tasks=cli.as_json)
    if cli.as_json:
        cli.out.show_json(result.runs)
    elif result.busy and sys.stderr.isatty():
        cli.err.show(["Another scheduler is running, so there is nothing to do."])
    return exit_codes.after_runs(all(run["state"] != "failed" for run in result.runs), result.interrupted)


def _news(events: Sequence[Event]) -> list[Event]:
    """Cron mails all that is printed, so warnings about files, and waits that simply continue, are left out."""
    adopted = {event.run for event in events if isinstance(event, RunChanged) and event.adopted}
    news: list[Event] = []
    for event in events:
        if isinstance(event, ProblemsFound):
            if errors := [problem for problem in event.problems if problem.severity == "error"]:
                news.append(ProblemsFound(errors))
        elif isinstance(event, RunChanged):
            if event.run not in adopted or event.state not in RUN_UNFINISHED:
                news.append(event)
        elif not (isinstance(event, TaskChanged) and event.run in adopted and event.state == "waiting"):
            news.append(event)
    return news


def _open_report(stack: ExitStack, cli: Invocation, workspace: Workspace) -> Observer:
    """Only once there is something to say, which spares an idle tick the imports and the threads."""
    from runner.cli.live.console import Console
    from runner.cli.live.up_report import UpReport

    console = stack.enter_context(closing(Console(cli.as_json)))
    return UpReport(console, workspace.catalog.settings.timezone, cli.flags)
