"""`backfill`: past slots."""

import click

from runner.cli import exit_codes
from runner.cli.ansi import one_line
from runner.cli.live.backfill_report import BackfillReport
from runner.cli.live.console import channels
from runner.cli.live.event_lines import describe_notice
from runner.cli.options import command, complete_names, jobs_option, json_option, project_options
from runner.cli.render.formatting import project_flags
from runner.model.text import counted
from runner.operations.commands.backfill import backfill, plan_backfill
from runner.operations.project.workspace import Workspace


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
@project_options
@json_option
def backfill_command(
    target: str,
    start: str,
    end: str,
    rerun: bool,
    force: bool,
    dry_run: bool,
    jobs: int | None,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> int:
    """Run each past slot in a range that has not succeeded, oldest first.

    Slots run one after another, unless the job has 'overlap: allow'. One that fails stops no other, and makes the
    exit status 1. After Ctrl-C, the same command continues where it stopped.
    """
    workspace = Workspace(folder, state)
    plan = plan_backfill(workspace, target, start, end, rerun=rerun, force=force)
    size = f"{counted(len(plan.slots), 'slot')} to run"
    if plan.passed_over:
        size += f"; {plan.passed_over:,} skipped, " + ("being run" if rerun else "done or being run (see --rerun)")
    with channels(as_json=as_json) as (out, err):
        err.show([size if plan.slots or plan.passed_over or plan.pruned else "No slot has been due in this range."])
        if dry_run:
            err.show(map(describe_notice, plan.notices()))
            slots = plan.views()
            out.conclude(slots if as_json else None, (f"{each['slot']}  {one_line(each['job'])}" for each in slots))
            return exit_codes.FINE
        report = BackfillReport(err if as_json else out, err, len(plan.slots), project_flags(folder, state))
        runs, interrupted = backfill(workspace, plan, jobs=jobs, observer=report, with_tasks=as_json)
        report.conclude(runs)
        if as_json:
            out.conclude(runs)
    return exit_codes.after_runs(all(run["state"] in ("success", "skipped") for run in runs), interrupted)
