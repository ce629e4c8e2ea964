"""`run`, `retry` and `backfill`: runs in the foreground."""

import os
from collections.abc import Iterable
from contextlib import closing

import click
from click.core import Context, Parameter

from runner.cli import exit_codes, options
from runner.cli.ansi import one_line
from runner.cli.live.console import Console
from runner.cli.live.event_lines import describe_notice
from runner.cli.live.run_report import BackfillReport, RunReport
from runner.cli.options import Invocation, command, complete_names, jobs_option
from runner.cli.render.formatting import command_line
from runner.model.errors import FlowrunError
from runner.model.text import counted
from runner.operations.commands.run import RunOptions, queue_run, run
from runner.operations.project.workspace import SUFFIXES, Workspace
from runner.operations.views import RunView


def _complete_target(ctx: Context, param: Parameter, typed: str) -> list["click.shell_completion.CompletionItem"]:
    from click.shell_completion import CompletionItem

    names = [CompletionItem(name) for name in options.complete_names(ctx, param, typed)]
    return names or [CompletionItem(typed, type="file")]


def _read_params(pairs: tuple[str, ...]) -> dict[str, str]:
    params: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise FlowrunError(f"-p: '{pair}' is not NAME=VALUE", "write it like -p region=eu")
        if name in params:
            raise FlowrunError(f"-p: '{name}' is given twice", f"a list is written like -p {name}=a,b")
        params[name] = value
    return params


@command(
    "run",
    """
    flowrun run sales
    flowrun run sales -p region=us -t extract -t load
    flowrun run sales/report --slot 2027-03-01
    flowrun run workflows/sales.yaml -j 4
    flowrun logs -f "$(flowrun run sales --detach)"
    flowrun run sales --json | jq '.tasks[] | {name, state}'
    """,
)
@click.argument("target", metavar="FILE|NAME", shell_complete=_complete_target)
@click.option(
    "-p",
    "--param",
    "params",
    multiple=True,
    metavar="K=V",
    shell_complete=options.complete_params,
    help="Set a parameter. Can be repeated.",
)
@click.option(
    "-t",
    "--task",
    "tasks",
    multiple=True,
    metavar="TASK",
    shell_complete=options.complete_defined_tasks,
    help="Run only this task. Can be repeated.",
)
@click.option("--slot", metavar="TIME", help="Run for this slot. A date will do if it has just one.")
@click.option("--all", "everything", is_flag=True, help="Run all of a file's jobs, though no needs connect them.")
@click.option("--force", is_flag=True, help="Wait for no 'when' and no need outside the run.")
@click.option("--detach", "detached", is_flag=True, help="Leave it to the scheduler, and print the run's id.")
@jobs_option
def run_command(
    cli: Invocation,
    target: str,
    params: tuple[str, ...],
    tasks: tuple[str, ...],
    slot: str | None,
    everything: bool,
    force: bool,
    detached: bool,
    jobs: int | None,
) -> int:
    """Run a workflow now and show its output, whether or not a scheduler is up.

    The exit status is 1 if the run fails or is cancelled. Ctrl-C cancels it.
    With --json, tasks' output goes to standard error.
    """
    if detached and jobs:
        raise click.UsageError("-j cannot go with --detach: the scheduler's own limit applies")
    is_file = cli.folder is None and target.lower().endswith(SUFFIXES) and (os.sep in target or os.path.isfile(target))
    workspace = Workspace(target, cli.state) if is_file else cli.workspace
    if is_file:
        cli.use_path(os.path.dirname(target) or ".")
    wanted = RunOptions(_read_params(params), tasks, slot, everything, force)
    with closing(Console(cli.as_json)) as console:
        report = RunReport(console, workspace, cli.flags)
        if detached:
            view = queue_run(workspace, target, wanted, observer=report)
            console.messages.show(
                [f"Queued. To follow it: {command_line('logs', view['id'], options=['-f', *cli.flags])}"]
            )
            console.answer(view, [view["id"]])
            return exit_codes.FINE
        view, interrupted = run(workspace, target, wanted, jobs=jobs, observer=report, with_tasks=cli.as_json)
        report.conclude([view])
        console.answer(view)
    return _exit_status([view], interrupted)


@command(
    "retry",
    """
    flowrun retry 42
    flowrun retry sales --latest       # its latest run, with today's file
    flowrun retry 42 --from extract    # though that task succeeded
    """,
)
@click.argument("target", metavar="RUN|NAME", shell_complete=options.complete_runs)
@click.option(
    "--from",
    "start",
    metavar="TASK",
    shell_complete=options.complete_tasks,
    help="Also run this task again, and all that follows it.",
)
@click.option("--latest", is_flag=True, help="Use today's file, not the definition that the run had.")
@jobs_option
def retry_command(cli: Invocation, target: str, start: str | None, latest: bool, jobs: int | None) -> int:
    """Run again what did not succeed in a run, and all that follows it.

    The run keeps its id, slot, parameters and outputs. Runs that it blocked are then retried too, unless a later slot
    of theirs has succeeded. The exit status is 1 unless they all succeed.
    """
    from runner.operations.commands.retry import retry

    workspace = cli.workspace
    with closing(Console(cli.as_json)) as console:
        report = RunReport(console, workspace, cli.flags)
        result = retry(
            workspace, target, start=start, latest=latest, jobs=jobs, observer=report, with_tasks=cli.as_json
        )
        runs = [result.run, *result.reopened]
        report.conclude(runs)
        console.answer({**result.run, "reopened": result.reopened})
    return _exit_status(runs, result.interrupted)


@command(
    "backfill",
    """
    flowrun backfill sales --from 2027-03-01 --to 2027-03-31 --dry-run
    flowrun backfill sales --from 2027-03-01 --to 2027-03-31 -j 4
    flowrun backfill sales/report --from 2027-03-01 --to 2027-03-01 --rerun
    """,
)
@click.argument("target", metavar="NAME", shell_complete=complete_names)
@click.option("--from", "start", required=True, metavar="TIME", help="The first time of the range.")
@click.option("--to", "end", required=True, metavar="TIME", help="The last. A date means its whole day.")
@click.option("--rerun", is_flag=True, help="Also run the slots that have succeeded, or may have and were pruned.")
@click.option("--force", is_flag=True, help="Wait for no 'when' and no need outside the run.")
@click.option("--dry-run", is_flag=True, help="List the slots, and run nothing.")
@jobs_option
def backfill_command(
    cli: Invocation, target: str, start: str, end: str, rerun: bool, force: bool, dry_run: bool, jobs: int | None
) -> int:
    """Run each past slot in a range that has not succeeded, oldest first.

    Slots run one after another, unless the job has 'overlap: allow'. One that fails stops no other, and makes the
    exit status 1. After Ctrl-C, the same command continues where it stopped.
    """
    from runner.operations.commands.backfill import backfill, plan_backfill

    plan = plan_backfill(cli.workspace, target, start, end, rerun=rerun, force=force)
    size = f"{counted(len(plan.slots), 'slot')} to run"
    if plan.skipped:
        size += f"; {plan.skipped:,} skipped, " + ("being run" if rerun else "done or being run (see --rerun)")
    with closing(Console(cli.as_json)) as console:
        console.messages.show(
            [size if plan.slots or plan.skipped or plan.pruned else "No slot has been due in this range."]
        )
        if dry_run:
            console.messages.show(map(describe_notice, plan.notices()))
            slots = plan.views()
            console.answer(slots, (f"{each['slot']}  {one_line(each['job'])}" for each in slots))
            return exit_codes.FINE
        report = BackfillReport(console, len(plan.slots), cli.flags)
        runs, interrupted = backfill(cli.workspace, plan, jobs=jobs, observer=report, with_tasks=cli.as_json)
        report.conclude(runs)
        console.answer(runs)
    return _exit_status(runs, interrupted)


def _exit_status(runs: Iterable[RunView], interrupted: bool) -> int:
    return exit_codes.after_runs(all(each["state"] in ("success", "skipped") for each in runs), interrupted)
