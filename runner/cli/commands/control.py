"""`cancel`, `approve`, `pause` and `resume`: manual control of runs and jobs."""

import sys
from collections.abc import Sequence

import click

from runner.cli import exit_codes, options
from runner.cli.ansi import one_line
from runner.cli.live.event_lines import describe_notice
from runner.cli.options import Invocation, command
from runner.cli.render import formatting
from runner.cli.render.runs import headline
from runner.cli.terminal import Terminal
from runner.operations.commands.control import approve, cancel, set_paused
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
def cancel_command(cli: Invocation, target: str) -> int:
    """Stop a run and the runs that it called, and wait for that.

    Its tasks get TERM, and KILL 5 s later. The exit status is 1 if it has still not ended after 15 s.
    """
    run = cancel(cli.workspace, target, observer=_show_notices)
    cli.answer(run, [headline(run)])
    if run["ended"] is None:
        cli.err.show(["It has not ended yet. The process that owns it will cancel it when it can."])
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
def approve_command(cli: Invocation, target: str, task: str) -> None:
    """Release a task that waits for approval, or approve it in advance.

    'flowrun status' lists those that wait. With no scheduler running, the task starts at the next 'up' or 'tick'.
    """
    run = approve(cli.workspace, target, task)
    cli.answer(run, [one_line(f"Approved '{task}' in {run['job']} #{run['id']}.")])


@command(
    "pause",
    """
    flowrun pause sales            # all its jobs
    flowrun pause sales/report     # one job
    """,
)
@click.argument("target", metavar="NAME", shell_complete=options.complete_names)
def pause_command(cli: Invocation, target: str) -> None:
    """Start no more runs of a workflow or a job until it is resumed.

    Unfinished runs continue, and it can still be run manually. Times that pass during the pause are not run later.
    """
    _set_paused(cli, target, True)


@command(
    "resume",
    """
    flowrun resume sales
    flowrun resume sales/report
    """,
)
@click.argument("target", metavar="NAME", shell_complete=options.complete_names)
def resume_command(cli: Invocation, target: str) -> None:
    """End a pause, from the next slot on. 'flowrun backfill' runs the slots that passed."""
    _set_paused(cli, target, False)


def _set_paused(cli: Invocation, target: str, paused: bool) -> None:
    changed = set_paused(cli.workspace, target, paused, observer=_show_notices)
    if changed:
        text = f"{'Paused' if paused else 'Resumed'} {formatting.some(changed, MAX_JOBS)}."
    else:
        text = f"'{one_line(target)}' {'is paused already' if paused else 'is not paused'}."
    cli.answer({"paused": paused, "changed": changed}, [text])


def _show_notices(events: Sequence[Event]) -> None:
    Terminal(sys.stderr).show([describe_notice(event) for event in events if isinstance(event, Notice)])
