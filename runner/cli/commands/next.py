"""`next`: when a rule or a job fires."""

import click

from runner.cli.ansi import one_line, paint
from runner.cli.options import Invocation, command, complete_names
from runner.operations.queries.next import upcoming

MAX_TIMES = 1_000_000


@command(
    "next",
    """
    flowrun next "30 7 * * mon-fri"
    flowrun next "every 2 days at 07:30" --tz Europe/Berlin
    flowrun next "{business_days: last, calendar: NYSE, at: 17:00}" -n 12
    flowrun next sales --previous
    """,
)
@click.argument("target", metavar="RULE|NAME", shell_complete=complete_names)
@click.option("-n", "count", type=click.IntRange(1, MAX_TIMES), default=5, metavar="N", help="How many. [default: 5]")
@click.option("--from", "start", metavar="TIME", help="Count from this time. [default: now]")
@click.option("--tz", "timezone", metavar="ZONE", help="The zone of a RULE, or the one to show a job's times in.")
@click.option("--previous", is_flag=True, help="Go backwards.")
def next_command(
    cli: Invocation, target: str, count: int, start: str | None, timezone: str | None, previous: bool
) -> None:
    """Print the next times of a job, or of anything that `schedule` accepts, and say the rule in words."""
    view = upcoming(cli.workspace, target, count, start, timezone, previous=previous)
    if cli.as_json:
        cli.out.show_json(view)
        return
    for rule in view["rules"]:
        lead = f"{one_line(rule['name'])}: " if rule["name"] else ""
        cli.err.show(cli.err.wrap(f"{one_line(rule['rule'])} {paint('(' + rule['timezone'] + ')', 'dim')}", lead))
        for note in rule["notes"]:
            cli.err.show(cli.err.wrap(one_line(note), paint("note: ", "warn")))
    if view["times"]:
        cli.out.show(view["times"])
    if len(view["times"]) < count:
        cli.err.show([paint(f"There is no {'earlier' if previous else 'later'} time.", "dim")])
