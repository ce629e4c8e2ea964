"""`run` and `retry`: one run, in the foreground."""

import os

import click
from click.core import Context, Parameter

from runner.cli import exit_codes, options
from runner.cli.live.console import channels
from runner.cli.live.run_report import RunReport
from runner.cli.options import command, jobs_option, json_option, project_options
from runner.cli.render.formatting import command_line, project_flags
from runner.model.errors import FlowrunError
from runner.operations.commands.run import detach, run
from runner.operations.commands.run_request import RunOptions
from runner.operations.project.workspace import SUFFIXES, Workspace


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
@click.option("--slot", metavar="TIME", help="Stand for this slot. A date will do if it has just one.")
@click.option("--all", "everything", is_flag=True, help="Run all of a file's jobs, though no needs connect them.")
@click.option("--force", is_flag=True, help="Wait for no 'when' and no need outside the run.")
@click.option("--detach", "detached", is_flag=True, help="Leave it to the scheduler, and print the run's id.")
@jobs_option
@project_options
@json_option
def run_command(
    target: str,
    params: tuple[str, ...],
    tasks: tuple[str, ...],
    slot: str | None,
    everything: bool,
    force: bool,
    detached: bool,
    jobs: int | None,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> int:
    """Run a workflow now and show its output, whether or not a scheduler is up.

    The exit status is 1 if the run fails or is cancelled. Ctrl-C cancels it.
    With --json, tasks' output goes to standard error.
    """
    if detached and jobs:
        raise click.UsageError("-j cannot go with --detach: the scheduler's own limit applies")
    is_file = folder is None and target.lower().endswith(SUFFIXES) and (os.sep in target or os.path.isfile(target))
    workspace = Workspace(target if is_file else folder, state)
    flags = project_flags((os.path.dirname(target) or ".") if is_file else folder, state)
    wanted = RunOptions(_read_params(params), tasks, slot, everything, force)
    with channels(as_json=as_json) as (out, err):
        report = RunReport(err if as_json else out, err, workspace, flags)
        if detached:
            view = detach(workspace, target, wanted, observer=report)
            err.show([f"Queued. To follow it: {command_line('logs', view['id'], options=['-f', *flags])}"])
            out.conclude(view if as_json else None, [view["id"]])
            return exit_codes.FINE
        view, interrupted = run(workspace, target, wanted, jobs=jobs, observer=report, with_tasks=as_json)
        report.conclude([view])
        if as_json:
            out.conclude(view)
    return exit_codes.after_runs(view["state"] in ("success", "skipped"), interrupted)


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
@project_options
@json_option
def retry_command(
    target: str, start: str | None, latest: bool, jobs: int | None, folder: str | None, state: str | None, as_json: bool
) -> int:
    """Run again what did not succeed in a run, and all that follows it.

    The run keeps its id, slot, parameters and outputs. Runs that it blocked are then retried too, unless a later slot
    of theirs has succeeded. The exit status is 1 unless they all succeed.
    """
    from runner.operations.commands.retry import retry

    workspace = Workspace(folder, state)
    with channels(as_json=as_json) as (out, err):
        report = RunReport(err if as_json else out, err, workspace, project_flags(folder, state))
        result = retry(workspace, target, start=start, latest=latest, jobs=jobs, observer=report, with_tasks=as_json)
        runs = [result.run, *result.reopened]
        report.conclude(runs)
        if as_json:
            out.conclude({**result.run, "reopened": result.reopened})
    return exit_codes.after_runs(all(each["state"] in ("success", "skipped") for each in runs), result.interrupted)
