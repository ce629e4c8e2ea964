"""Split a crontab command at its `%`, and write it as the `run` and `shell` of a task."""

import os
import re
import shlex
from collections.abc import Mapping

DEFAULT_SHELL = "/bin/sh"
DEFAULT_PATH = "/usr/bin:/bin"
# The loader refuses this in a `run` string, and takes it for a template elsewhere.
TEMPLATE_START = "${{"

_POSIX_SHELL = re.compile(r"(?:a|ba|da|k|mk|z)?sh")
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def split_input(text: str) -> tuple[str, str]:
    """The command, and the standard input that follows its first unescaped `%`."""
    end = next((match.start() for match in re.finditer(r"\\.|%", text) if match[0] == "%"), len(text))
    command = text[:end].replace("\\%", "%")
    if not (trimmed := command.rstrip(" \t")).endswith("\\"):
        command = trimmed
    given = "%".join(part.replace("%", "\n") for part in text[end + 1 :].split("\\%"))
    return command, given if not given or given.endswith("\n") else given + "\n"


def fits_env(name: str, value: str) -> bool:
    """Whether a variable can be written under `env`."""
    return bool(_VARIABLE_NAME.fullmatch(name)) and TEMPLATE_START not in value


def shell_and_run(command: str, given: str, variables: Mapping[str, str]) -> tuple[str, str]:
    shell = variables["SHELL"]
    is_posix = bool(_POSIX_SHELL.fullmatch(os.path.basename(shell)))
    if is_posix and re.search(r"(?<![&\\|])&$", command):
        # cron lets a background process keep running, whereas flowrun stops what a task leaves behind.
        command += "\nwait\n"
    unsupported = [f"{name}={value}" for name, value in variables.items() if not fits_env(name, value)]
    is_plain = TEMPLATE_START not in command + given and not command.startswith("#!")  # to cron, '#!' is a comment
    if not unsupported and is_plain and (is_posix or not given):
        return shell, _here_document(given) + command.removesuffix("\n") + "\n" if given else command
    words = [*(["/usr/bin/env", "--", *unsupported] if unsupported else []), shell, "-c", command]
    start = f"printf %s {_quote(given)} |" if given else "exec"
    return DEFAULT_SHELL, " ".join([start, *map(_quote, words)])


def _here_document(given: str) -> str:
    # It goes first so that the whole command reads from it, and so that no open quote can swallow it.
    lines, end, count = set(given.split("\n")), "INPUT", 1
    while end in lines:
        end = f"INPUT{(count := count + 1)}"
    return f"exec <<'{end}'\n{given}{end}\n"


def _quote(word: str) -> str:
    """One shell word that does not spell out TEMPLATE_START."""
    return shlex.quote(word).replace(TEMPLATE_START, "$''{{")
