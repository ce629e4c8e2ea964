"""`plan`: the dry run."""

import click

from runner.cli import exit_codes
from runner.cli.options import PATH, Invocation, command, duration_option
from runner.cli.render.plan import plan_lines
from runner.cli.render.problems import problem_lines
from runner.cli.render.timeline import name_by_slot
from runner.model.gc_pause import collector_paused
from runner.operations.plan.plan import plan
from runner.operations.plan.request import PlanRequest, workspace_for


@command(
    "plan",
    """
    flowrun plan
    flowrun plan workflows/sales.yaml --for 7d
    flowrun plan --from 2027-03-27 --to 2027-03-30
    flowrun plan sales --takes sales/load=7h --fail sales/extract
    flowrun plan --assume file_exists=false
    flowrun plan --diff origin/main --for 7d
    flowrun plan --json | jq -r '.runs[] | .slot + " " + .job'
    """,
)
@click.argument("target", type=PATH, required=False, metavar="[PATH|NAME]")
@click.option("--from", "start", metavar="TIME", help="Plan the slots after this time. [default: now]")
@click.option("--to", "end", metavar="TIME", help="Up to and including this time.")
@duration_option("Or for this long, such as 90m or 7d. [default: 24h]")
@click.option("--takes", multiple=True, metavar="TASK=DURATION", help="What if WORKFLOW/TASK takes this long?")
@click.option("--fail", multiple=True, metavar="TASK", help="What if WORKFLOW/TASK fails?")
@click.option("--assume", multiple=True, metavar="CHECK=false", help="What if an external check is false (or true)?")
@click.option("--diff", "ref", metavar="GIT_REF", help="Show, as Markdown, what has changed since this commit.")
@collector_paused()  # A plan keeps all that it makes until it has been shown.
def plan_command(
    cli: Invocation,
    target: str | None,
    start: str | None,
    end: str | None,
    duration: float | None,
    takes: tuple[str, ...],
    fail: tuple[str, ...],
    assume: tuple[str, ...],
    ref: str | None,
) -> int:
    """Show what would run, when, and in which order, for a project or one workflow of it.

    This is the real scheduler on a simulated clock: it runs no command and changes nothing. Tasks succeed and take
    their usual time, and external checks such as file_exists are true, unless --takes, --fail and --assume say
    otherwise; each can be repeated. A TIME without an offset is in the rules' zone if they share one, else the
    project's.
    """
    if end is not None and duration is not None:
        raise click.UsageError("give either --to or --for, not both")
    workspace = workspace_for(target, cli.folder, cli.state)
    request = PlanRequest(start, end, duration, takes, fail, assume)
    view: object
    if ref is None:
        name_run = None if cli.as_json else name_by_slot
        view = planned = plan(workspace, request, with_tasks=cli.as_json, name_run=name_run)
        lines = plan_lines(cli.out, planned)
    else:
        from runner.cli.render.plan_diff import diff_lines
        from runner.operations.plan.diff import plan_diff

        view = changes = plan_diff(workspace, request, ref)
        lines = diff_lines(changes)
    problems = workspace.problems()
    cli.err.show(problem_lines(cli.err, problems))
    cli.answer(view, lines)
    return exit_codes.after_check(problems)
