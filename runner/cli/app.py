"""Find the command that was asked for, and turn its outcome into an exit status."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

import click

from runner.cli import exit_codes
from runner.cli.ansi import paint, printable
from runner.cli.options import Group
from runner.cli.terminal import Terminal, prepare_streams, say
from runner.model.errors import FlowrunError, InvalidProjectError
from runner.operations.runtime.signals import sharing_the_lock

# Section -> command -> (module in `commands`, summary). `--help` reads this table and imports none of them.
SECTIONS = {
    "Write workflows": {
        "init": ("authoring", "Write a starter project."),
        "validate": ("authoring", "Check workflow files for mistakes."),
        "plan": ("plan", "Show what would run and when, without running it."),
        "next": ("authoring", "Print the next times of a rule or a job."),
        "graph": ("authoring", "Show which tasks wait on which."),
        "schema": ("authoring", "Print the JSON Schema, for editors."),
    },
    "Run them": {
        "up": ("up", "Run the scheduler in the foreground."),
        "worker": ("up", "Run the tasks of some queues, on one of several machines."),
        "web": ("up", "Serve the web page and the HTTP API alone."),
        "run": ("run", "Run one workflow now."),
        "tick": ("tick", "Run what is due, then exit: no daemon needed."),
        "backfill": ("run", "Run the past slots that have not succeeded."),
        "retry": ("run", "Run again what did not succeed in a run."),
    },
    "Step in": {
        "approve": ("control", "Release a task that waits for approval."),
        "cancel": ("control", "Stop a run."),
        "pause": ("control", "Start no more runs of a workflow or a job."),
        "resume": ("control", "End a pause."),
        "prune": ("prune", "Delete the history that retention does not keep."),
    },
    "See what happened": {
        "status": ("status", "Say whether all is well."),
        "list": ("status", "List jobs with their last and next run."),
        "history": ("history", "List past runs, newest first."),
        "show": ("history", "Show one run and its tasks."),
        "logs": ("logs", "Print what a run's tasks wrote."),
        "why": ("status", "Say why something is not running, or did not run."),
    },
    "Set up": {
        "import": ("setup", "Turn a crontab into a workflow."),
        "service": ("setup", "Print a systemd unit for the scheduler."),
        "migrate": ("setup", "Move the state from SQLite to PostgreSQL."),
        "completion": ("setup", "Print the shell completion script."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"runner.cli.commands.{module}"), f"{cmd_name}_command")
        command.short_help = summary
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0], COMMANDS, n=1)
            hint = f"did you mean {close[0]!r}?" if close else "'flowrun --help' lists the commands"
            raise FlowrunError(f"no such command: {args[0]!r}", hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""
    flowrun init              write a starter project in ./workflows
    flowrun plan              see what it would do in the next 24 hours
    flowrun up workflows/     keep it running
    flowrun plan --help       each command has examples of its own
    """,
)
@click.version_option(package_name="flowrun", message="%(prog)s %(version)s")
def flowrun() -> None:
    """Run workflows written in YAML, on time and in order.

    Exit status: 0 fine, 1 a run failed or a check did not hold, 2 bad input or usage, 130 interrupted.
    """


def main() -> NoReturn:
    # Imports and definitions make many objects that last, and collecting often would only walk over them.
    gc.set_threshold(100_000, 20, 50)
    outcome: list[int] = []
    atexit.register(_exit_quickly, outcome)  # first, so that it runs last
    prepare_streams()
    try:
        status = _dispatch()
    except (click.Abort, KeyboardInterrupt):
        status = exit_codes.INTERRUPTED
    except BrokenPipeError:
        status = exit_codes.FINE
    outcome.append(status)
    sys.exit(status)


def _exit_quickly(outcome: list[int]) -> None:
    """Threads and exit handlers have finished by now. Skipping the interpreter's cleanup saves time."""
    if outcome:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(outcome[0])


def _dispatch() -> int:
    try:
        with sharing_the_lock(say):
            status: int | None = flowrun.main(prog_name="flowrun", standalone_mode=False)
        return status or exit_codes.FINE
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        _show_error(error.format_message(), f"see '{error.ctx.command_path if error.ctx else 'flowrun'} --help'")
    except InvalidProjectError as error:
        from runner.cli.render.problems import problem_lines

        terminal = Terminal(sys.stderr)
        terminal.show(problem_lines(terminal, error.problems))
        _show_if_json(error.message, error.hint, problems=[problem._asdict() for problem in error.problems])
    except FlowrunError as error:
        _show_error(error.message, error.hint)
    except OSError as error:
        _show_error(f"{error.filename}: {os.strerror(error.errno)}" if error.filename and error.errno else str(error))
    return exit_codes.BAD_INPUT


def _show_error(message: str, hint: str = "") -> None:
    lines = [f"{paint('error:', 'bad')} {printable(message)}"]
    if hint:
        lines.append(f"{paint('hint:', 'accent')} {printable(hint)}")
    Terminal(sys.stderr).show(lines)
    _show_if_json(message, hint)


def _show_if_json(message: str, hint: str, **details: object) -> None:
    """Looks in `sys.argv`, since the error may be that the arguments could not be parsed."""
    if "--json" in takewhile(lambda argument: argument != "--", sys.argv[1:]):
        Terminal(sys.stdout).show_json({"error": message, "hint": hint, **details})
