"""`completion`: the script that teaches a shell flowrun's commands, names and run ids."""

import sys

import click
from click.shell_completion import get_completion_class

from runner.cli.options import command
from runner.cli.terminal import Terminal


@command(
    "completion",
    """
    eval "$(flowrun completion bash)"     # in ~/.bashrc
    eval "$(flowrun completion zsh)"      # in ~/.zshrc
    flowrun completion fish > ~/.config/fish/completions/flowrun.fish
    """,
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion_command(shell: str) -> None:
    """Print the script that completes commands, options, workflow names and run ids."""
    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    Terminal(sys.stdout).show([completer(root, {}, "flowrun", "_FLOWRUN_COMPLETE").source()])
