"""`cancel`, `approve`, `pause` and `resume`: stepping in."""

import sys
from collections.abc import Sequence

import click

from runner.cli import exit_codes, options
from runner.cli.ansi import one_line
from runner.cli.live.event_lines import describe_notice
from runner.cli.options import command, json_option, project_options
from runner.cli.render import formatting
from runner.cli.render.runs import headline
from runner.cli.terminal import Terminal
from runner.operations.commands.control import approve, cancel, set_paused
from runner.operations.project.workspace import Workspace
from runner.operations.runtime.events import Event, Notice

MAX_JOBS = 8


@command(
    "cancel",
    """
    flowrun cancel 42
    flowrun cancel sales     # its latest run
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=options.complete_unfinished)
@project_options
@json_option
def cancel_command(target: str, folder: str | None, state: str | None, as_json: bool) -> int:
    """Stop a run and the runs that it called, and wait for that.

    Its tasks get TERM, and KILL 5 s later. The exit status is 1 if it has still not ended after 15 s.
    """
    run = cancel(Workspace(folder, state), target, observer=_show_notices)
    _answer(run if as_json else None, headline(run))
    if run["ended"] is None:
        Terminal(sys.stderr).show(["It has not ended yet. The process that owns it will cancel it when it can."])
        return exit_codes.FAILED
    return exit_codes.FINE


@command(
    "approve",
    """
    flowrun approve 42 publish
    flowrun approve month-end publish     # in its latest run
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=options.complete_unfinished)
@click.argument("task", shell_complete=options.complete_approvals)
@project_options
@json_option
def approve_command(target: str, task: str, folder: str | None, state: str | None, as_json: bool) -> None:
    """Release a task that waits for approval, or that is still to get there.

    'flowrun status' lists those that wait. With no scheduler running, the task starts at the next 'up' or 'tick'.
    """
    run = approve(Workspace(folder, state), target, task)
    _answer(run if as_json else None, one_line(f"Approved '{task}' in {run['job']} #{run['id']}."))


@command(
    "pause",
    """
    flowrun pause sales            # all its jobs
    flowrun pause sales/report     # one job
    """,
)
@click.argument("target", metavar="NAME", shell_complete=options.complete_names)
@project_options
@json_option
def pause_command(target: str, folder: str | None, state: str | None, as_json: bool) -> None:
    """Start no more runs of a workflow or a job until it is resumed.

    Unfinished runs continue, and it can still be run manually. Times that pass during the pause are not run later.
    """
    _set_paused(Workspace(folder, state), target, True, as_json)


@command(
    "resume",
    """
    flowrun resume sales
    flowrun resume sales/report
    """,
)
@click.argument("target", metavar="NAME", shell_complete=options.complete_names)
@project_options
@json_option
def resume_command(target: str, folder: str | None, state: str | None, as_json: bool) -> None:
    """End a pause, from the next slot on. 'flowrun backfill' runs the slots that passed."""
    _set_paused(Workspace(folder, state), target, False, as_json)


def _set_paused(workspace: Workspace, target: str, paused: bool, as_json: bool) -> None:
    changed = set_paused(workspace, target, paused, observer=_show_notices)
    if changed:
        text = f"{'Paused' if paused else 'Resumed'} {formatting.some(changed, MAX_JOBS)}."
    else:
        text = f"'{one_line(target)}' {'is paused already' if paused else 'is not paused'}."
    _answer({"paused": paused, "changed": changed} if as_json else None, text)


def _answer(value: object, text: str) -> None:
    screen = Terminal(sys.stdout)
    if value is None:
        screen.show([text])
    else:
        screen.show_json(value)


def _show_notices(events: Sequence[Event]) -> None:
    Terminal(sys.stderr).show([describe_notice(event) for event in events if isinstance(event, Notice)])
