"""`run`: one workflow, now."""

import os

import click
from click.core import Context, Parameter

from runner.cli import exits
from runner.cli.live.console import channels
from runner.cli.live.run_report import RunReport
from runner.cli.options import command, complete_names, jobs_option, json_option, project_options
from runner.cli.render.words import project_flags
from runner.operations.running import run
from runner.operations.workspace import Workspace

SUFFIXES = (".yaml", ".yml")


def _complete_target(ctx: Context, param: Parameter, typed: str) -> list["click.shell_completion.CompletionItem"]:
    from click.shell_completion import CompletionItem

    names = [CompletionItem(name) for name in complete_names(ctx, param, typed)]
    return names or [CompletionItem(typed, type="file")]


@command(
    "run",
    """
    flowrun run sales
    flowrun run sales/report
    flowrun run workflows/sales.yaml -j 4
    flowrun run sales --json | jq '.tasks[] | {name, state}'
    """,
)
@click.argument("target", metavar="FILE|NAME", shell_complete=_complete_target)
@click.option("--all", "everything", is_flag=True, help="Run all of a file's jobs, though no needs connect them.")
@click.option("--force", is_flag=True, help="Wait for no 'when' and no need outside the run.")
@jobs_option
@project_options
@json_option
def run_command(
    target: str, everything: bool, force: bool, jobs: int | None, folder: str | None, state: str | None, as_json: bool
) -> int:
    """Run a workflow now and show its output, whether or not a scheduler is up.

    The exit status is 1 unless the run succeeds. Ctrl-C cancels it. With --json, tasks' output goes to standard error.
    """
    is_file = folder is None and target.lower().endswith(SUFFIXES) and (os.sep in target or os.path.isfile(target))
    workspace = Workspace(target if is_file else folder, state)
    with channels(as_json=as_json) as (out, err):
        report = RunReport(err if as_json else out, err)
        result = run(
            workspace, target, everything=everything, force=force, jobs=jobs, observer=report, with_tasks=as_json
        )
        report.conclude(result.run, project_flags((os.path.dirname(target) or ".") if is_file else folder, state))
        if as_json:
            out.writer.put(out.screen.encode_json(result.run), essential=True)
    if result.interrupted:
        return exits.INTERRUPTED
    return exits.FINE if result.run["state"] == "success" else exits.FAILED
