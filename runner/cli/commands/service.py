"""`service`: print a systemd unit."""

import os
import sys

import click

from runner.cli.ansi import one_line
from runner.cli.options import PATH, command, jobs_option, json_option, one_path, project_options
from runner.cli.terminal import Terminal
from runner.operations.commands.systemd import systemd_unit
from runner.operations.project.workspace import Workspace


@command(
    "service",
    """
    flowrun service workflows/ > ~/.config/systemd/user/flowrun.service
    flowrun service workflows/ --system | sudo tee /etc/systemd/system/flowrun.service
    """,
)
@click.argument("path", metavar="[DIR]", type=PATH, required=False)
@click.option(
    "--system/--user",
    default=None,
    help="A unit for the system's manager, or for your own. Both run as you. [default: --user, but --system for root]",
)
@jobs_option
@click.option("--web", is_flag=False, flag_value="", metavar="[ADDR]", help="Serve the web page too, as `up` does.")
@project_options
@json_option
def service_command(
    path: str | None,
    system: bool | None,
    jobs: int | None,
    web: str | None,
    folder: str | None,
    state: str | None,
    as_json: bool,
) -> None:
    """Print a systemd unit that keeps the scheduler running, with your state and your PATH.

    It installs nothing, and says on standard error how to. Tasks keep running while the service restarts.
    """
    if web and path is None and ":" not in web and not web.isdigit() and os.path.exists(web):  # `--web DIR`
        path, web = web, ""
    if web:
        from runner.web.site import parse_address

        parse_address(web)  # A unit with a wrong one would restart without end.
    path = one_path(path, folder)
    system = os.geteuid() == 0 if system is None else system
    unit = systemd_unit(Workspace(path, state), path, jobs, system=system, web=web)
    if as_json:
        Terminal(sys.stdout).show_json(unit._asdict())
        return
    Terminal(sys.stdout).write(os.fsencode(unit.text))
    advice = [f"save this as {unit.name}, then:", *(f"  {step}" for step in unit.install)]
    if unit.secrets:
        names = ", ".join(unit.secrets)
        advice.append(one_line(f"unless an env_file sets them, put {names} in {unit.environment_file}, with mode 600"))
    Terminal(sys.stderr).show(advice)
