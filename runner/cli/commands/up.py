"""`up`, `worker` and `web`: the commands that run until they are stopped. Each imports what only it needs."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

import click

from runner.cli import exit_codes
from runner.cli.ansi import one_line, warning_line
from runner.cli.live.console import Console
from runner.cli.live.up_report import JsonReport, UpReport
from runner.cli.options import Invocation, command, duration_option, jobs_option, path_and_address, path_argument
from runner.cli.render.status import fact
from runner.operations.project.open_files import SchedulerWorkspace
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Event, Observer, SchedulerStarted
from runner.operations.runtime.preload import preload_soon
from runner.operations.runtime.signals import STOP_SIGNALS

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
@path_argument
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
def up_command(
    cli: Invocation, path: str | None, jobs: int | None, duration: float | None, keep_tasks: bool, web: str | None
) -> int:
    """Run the scheduler in the foreground, and print a line for each thing that happens.

    Edits are picked up as they are saved, and a broken file keeps its last good version.

    On Ctrl-C or TERM it starts nothing new and waits up to 30 s for running tasks; a second signal ends the wait.
    Unfinished runs continue at the next start.
    """
    from runner.operations.commands.up import up

    path, web = path_and_address(path, web)
    _fork_reaper()
    preload_soon()
    cli.use_path(path)
    workspace = SchedulerWorkspace(cli.folder, cli.state)
    with ExitStack() as stack:
        console = stack.enter_context(closing(Console(cli.as_json)))
        report = _report(cli, console, workspace)
        server = None
        if web is not None:
            from runner.web.process import ServerProcess
            from runner.web.site import Site

            site = stack.enter_context(closing(Site(workspace, cli.folder, web)))
            server = stack.enter_context(closing(ServerProcess(site, report)))
            report = _with_site(report, site, server, console)

        def check_server() -> None:
            if server:
                server.keep_running(time.monotonic())

        interrupted = up(
            workspace, jobs=jobs, duration=duration, observer=report, keep_tasks=keep_tasks, on_pass=check_server
        )
    return exit_codes.INTERRUPTED if interrupted else exit_codes.FINE


def _with_site(report: Observer, site: "Site", server: "ServerProcess", console: Console) -> Observer:
    """The server starts only once this process is sure to be the scheduler."""

    def observe(events: Sequence[Event]) -> None:
        if events and isinstance(events[0], SchedulerStarted):
            server.start(time.monotonic())
            console.messages.show(map(warning_line, site.warnings()))
            console.results.show([fact("Web", site.link())])
        report(events)

    return observe


@command(
    "worker",
    """
    flowrun worker workflows/                  # every queue
    flowrun worker workflows/ -q gpu -j 1
    flowrun worker -q small -q big --json
    """,
)
@path_argument
@click.option("-q", "--queue", "queues", multiple=True, metavar="QUEUE", help="A queue to serve. [default: all]")
@jobs_option
def worker_command(cli: Invocation, path: str | None, queues: tuple[str, ...], jobs: int | None) -> int:
    """Run tasks that have a 'queue', for any scheduler or command with the same $FLOWRUN_DATABASE.

    A task finds its folder, env files and secrets in this worker's checkout and environment.

    On Ctrl-C or TERM it takes nothing new and waits for its tasks; a second signal stops them.
    """
    from runner.operations.commands.worker import work

    _fork_reaper()
    preload_soon()
    cli.use_path(path)
    with closing(Console(cli.as_json)) as console:
        interrupted = work(cli.workspace, queues, jobs, observer=_report(cli, console, cli.workspace))
    return exit_codes.INTERRUPTED if interrupted else exit_codes.FINE


def _report(cli: Invocation, console: Console, workspace: Workspace) -> Observer:
    timezone = workspace.catalog.settings.timezone
    return JsonReport(console, timezone) if cli.as_json else UpReport(console, timezone, cli.flags)


@command(
    "web",
    """
    flowrun web
    flowrun web 127.0.0.1:9000 -d workflows/
    """,
)
@click.argument("address", metavar="[ADDR]", required=False)
def web_command(cli: Invocation, address: str | None) -> None:
    """Serve the web page and the HTTP API, and print a link that signs in.

    ADDR is HOST:PORT; by default 'web.address' in flowrun.yaml, or 127.0.0.1:8480. Runs that are started here wait
    for a scheduler: 'flowrun up --web' is both in one.
    """
    from runner.web.server import serve
    from runner.web.site import Site

    workspace = cli.workspace
    if not workspace.is_project():
        workspace.require_workflows()
    with closing(Site(workspace, cli.folder, address)) as site:
        facts = {"Project": workspace.root, "State": workspace.state_dir, "Web": site.link()}
        lines = (fact(name, one_line(text)) for name, text in facts.items())
        cli.answer({name.lower(): text for name, text in facts.items()}, lines)
        cli.err.show(map(warning_line, site.warnings()))
        serve(site.listener, site.config())


def _fork_reaper() -> None:
    """As process 1, which inherits every orphan in a container, fork and return in the child.

    Call it before any thread or other child is started.
    Reaping in the scheduler itself would take exit statuses from the code that waits for them.
    """
    if os.getpid() != 1:
        return
    awaited = {signal.SIGCHLD, *STOP_SIGNALS}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if (child := os.fork()) == 0:
        os.setsid()  # or Ctrl-C would come twice: from the terminal, and passed on
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    while True:
        if (number := signal.sigwait(awaited)) != signal.SIGCHLD:
            os.kill(child, number)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    os._exit(code if code >= 0 else 128 - code)
