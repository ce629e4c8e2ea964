"""`list` and `status`: the project at a glance."""

import sys
import time

from runner.cli import exit_codes
from runner.cli.options import command, json_option, project_options
from runner.cli.render.formatting import project_flags
from runner.cli.render.status import job_lines, status_lines
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
from runner.operations.queries.status import list_jobs, status


@command(
    "list",
    """
    flowrun list
    flowrun list --json | jq -r '.[] | select(.last.state == "failed") | .name'
    """,
)
@project_options
@json_option
def list_command(folder: str | None, state: str | None, as_json: bool) -> None:
    """List the jobs, each with its rule, its last run and its next."""
    workspace = Workspace(folder, state)
    jobs = list_jobs(workspace)
    screen, messages = Terminal(sys.stdout), Terminal(sys.stderr)
    if as_json:
        screen.show_json(jobs)
    else:
        screen.show(job_lines(screen, jobs, time.time()))
    if any(problem.severity == "error" for problem in workspace.problems()):
        messages.show(["Some files have errors. 'flowrun validate' shows them."])
    elif not jobs:
        messages.show(["There are no workflows. 'flowrun init' writes a starter project."])


@command(
    "status",
    """
    flowrun status
    flowrun status > /dev/null || echo "flowrun needs attention"
    """,
)
@project_options
@json_option
def status_command(folder: str | None, state: str | None, as_json: bool) -> int:
    """Say whether all is well, what is running, what is failing and what comes next.

    The exit status is 1 if no 'up' is making progress and no 'tick' has run lately, a file is broken, a run is
    late, or work is held up by a lock, a worker or an unreadable folder.
    """
    view = status(Workspace(folder, state))
    screen = Terminal(sys.stdout)
    if as_json:
        screen.show_json(view)
    else:
        screen.show(status_lines(screen, view, time.time(), project_flags(folder, state)))
    return exit_codes.FINE if view["healthy"] else exit_codes.FAILED
