"""`prune`: apply retention now."""

from collections.abc import Iterator

import click

from runner.cli.options import Invocation, command
from runner.model.text import counted
from runner.operations.commands.prune import PruneView, prune


@command(
    "prune",
    """
    flowrun prune --dry-run
    flowrun prune
    """,
)
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@click.option("--force", is_flag=True, help="Remove runs for their age even if the clock may be wrong.")
def prune_command(cli: Invocation, dry_run: bool, force: bool) -> None:
    """Remove old runs and their logs now, as the scheduler does by itself.

    The limits are 'retention' in flowrun.yaml: by default 90 days, 10,000 runs a job and 5 GiB.
    Over the size limit, scratch folders and logs go before any run's record does. The records of each job's last
    20 runs are kept unless the job has been deleted, and so are those that rules depend on.
    """
    view = prune(cli.workspace, dry_run=dry_run, force=force)
    cli.answer(view, [_summary(view)])
    cli.err.show(_remarks(view))


def _summary(view: PruneView) -> str:
    freed, size = _size(view["freed"]), _size(view["size"])
    if not view["runs"] and not view["freed"]:
        return f"Nothing to remove. History takes {size}."
    parts = [f"{counted(view['runs'], 'run')} ({counted(view['tasks'], 'task')})"] if view["runs"] else []
    parts += [counted(view["scratch_folders"], "scratch folder")] if view["scratch_folders"] else []
    parts += [f"the logs of {counted(view['logs'], 'run')}"] if view["logs"] else []
    what = ", ".join(parts) or "leftover files"
    if view["dry_run"]:
        return f"Would remove {what} and free about {freed}, leaving {size}."
    return f"Removed {what} and freed {freed}, leaving {size}."


def _remarks(view: PruneView) -> Iterator[str]:
    if view["clock_in_doubt"]:
        yield "No run is removed for its age: the clock has jumped, or nothing has run for over 30 days."
        yield "If the clock is right, use --force."
    if (limit := view["size_limit"]) is not None and view["size"] > limit:
        yield f"The runs that must be kept take more than the limit of {_size(limit)}."


def _size(count: int) -> str:
    power = min(4, max(0, count.bit_length() - 1) // 10)
    return f"{count / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else counted(count, "byte")
