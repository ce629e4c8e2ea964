"""`next`: when a rule or a job fires."""

import sys

import click

from runner.cli.ansi import one_line, paint
from runner.cli.options import command, complete_names, json_option, project_options
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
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
@project_options
@json_option
def next_command(
    target: str,
    count: int,
    start: str | None,
    timezone: str | None,
    previous: bool,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> None:
    """Print the next times of a job, or of anything that `schedule` accepts, and say the rule in words."""
    view = upcoming(Workspace(folder, state), target, count, start, timezone, previous=previous)
    screen, messages = Terminal(sys.stdout), Terminal(sys.stderr)
    if as_json:
        screen.show_json(view)
        return
    for rule in view["rules"]:
        lead = f"{one_line(rule['name'])}: " if rule["name"] else ""
        messages.show(messages.wrap(f"{one_line(rule['rule'])} {paint('(' + rule['timezone'] + ')', 'dim')}", lead))
        for note in rule["notes"]:
            messages.show(messages.wrap(one_line(note), paint("note: ", "warn")))
    if view["times"]:
        screen.show(view["times"])
    if len(view["times"]) < count:
        messages.show([paint(f"There is no {'earlier' if previous else 'later'} time.", "dim")])
