"""`web`: the web page without a scheduler."""

import sys
from collections.abc import Iterator
from contextlib import closing

import click

from runner.cli.ansi import one_line, paint
from runner.cli.options import command, json_option, project_options
from runner.cli.render.status import fact
from runner.cli.terminal import Terminal
from runner.operations.project.workspace import Workspace
from runner.web.site import Site


@command(
    "web",
    """
    flowrun web
    flowrun web 127.0.0.1:9000 -d workflows/
    """,
)
@click.argument("address", metavar="[ADDR]", required=False)
@project_options
@json_option
def web_command(address: str | None, folder: str | None, state: str | None, as_json: bool) -> None:
    """Serve the web page and the HTTP API, and print a link that signs in.

    ADDR is HOST:PORT; by default 'web.address' in flowrun.yaml, or 127.0.0.1:8480. Runs that are started here wait
    for a scheduler: 'flowrun up --web' is both in one.
    """
    from runner.web.server import serve

    workspace = Workspace(folder, state)
    if not workspace.is_project():
        workspace.require_workflows()
    with closing(Site(workspace, folder, address)) as site:
        facts = {"Project": workspace.root, "State": workspace.state_dir, "Web": site.link()}
        if as_json:
            Terminal(sys.stdout).show_json({name.lower(): text for name, text in facts.items()})
        else:
            Terminal(sys.stdout).show([fact(name, one_line(text)) for name, text in facts.items()])
        Terminal(sys.stderr).show(warning_lines(site))
        serve(site.listener, site.config())


def warning_lines(site: Site) -> Iterator[str]:
    return (f"{paint('warning:', 'warn')} {text}" for text in site.warnings())
