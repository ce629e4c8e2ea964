"""Run a command as cron does: with its input after `%`, its shell, and the variables that cron gives every job."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

# Debian's cron has pam_env read these, in this order, before it sets its own variables and the crontab's.
PAM_CONFIGURATION = "/etc/security/pam_env.conf"
LOCALE_FILE = "/etc/default/locale"
ENV_FILES = ("/etc/environment", LOCALE_FILE)

_ASSIGNMENT = re.compile(r"(?:export )?(\w+)=(.*)", re.ASCII)
# A line that pam_env and `env_file` read alike.
_PLAIN_LINE = re.compile(r"""\s*(?:#.*)?|(?:export )?[A-Za-z_]\w*=(?:[^\s"'`$\\#]*|(["'])[^"'`$\\#]*\1)""", re.ASCII)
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
    start = f"printf %s {_shell_word(given)} |" if given else "exec"
    return DEFAULT_SHELL, " ".join([start, *map(_shell_word, words)])


def _here_document(given: str) -> str:
    # It goes first so that the whole command reads from it, and so that no open quote can swallow it.
    lines, end, count = set(given.split("\n")), "INPUT", 1
    while end in lines:
        end = f"INPUT{(count := count + 1)}"
    return f"exec <<'{end}'\n{given}{end}\n"


def _shell_word(word: str) -> str:
    """One shell word that does not spell out TEMPLATE_START."""
    return shlex.quote(word).replace(TEMPLATE_START, "$''{{")


class Environment(NamedTuple):
    variables: dict[str, str]
    env_files: list[str]
    warnings: list[tuple[str, str]]  # each with its hint


def cron_environment(account: str, home: str, files: Mapping[str, str], *, uses_default_path: bool) -> Environment:
    """`files` has the text of PAM_CONFIGURATION and ENV_FILES, where they exist, with U+FFFD for invalid UTF-8."""
    env_files: list[str] = []
    copied: dict[str, str] = {}
    given: dict[str, str] = {}
    warnings = []
    if any(line.strip() for line in _lines(files.get(PAM_CONFIGURATION, ""))):
        warnings.append((f"what {PAM_CONFIGURATION} sets for cron's jobs is not carried over", "add it under 'env'"))
    for path in ENV_FILES:
        if not (variables := _variables(files.get(path, ""))):
            continue
        given |= variables
        # A file that stays in use keeps its passwords out of the workflow, and follows later edits as cron does.
        if "\ufffd" not in files[path] and all(map(_PLAIN_LINE.fullmatch, files[path].split("\n"))):
            env_files.append(path)
            copied = {name: value for name, value in copied.items() if name not in variables}
        else:
            copied |= variables
            message = f"'env_file' would not read {path} as cron does, so its variables are copied into the workflow"
            warnings.append((message, "later edits of that file do not reach them; check them for passwords"))
        if "PATH" in variables and uses_default_path:
            message = f"as in Debian's cron, PATH is {DEFAULT_PATH} and not the one in {path}"
            warnings.append((message, "if your cron runs with -P, put the PATH that its jobs get under 'env'"))
    if LOCALE_FILE in files and "LANG" not in given:
        copied["LANG"] = ""  # cron's jobs had none, and flowrun's own would change how they sort and print
    if "HOME" in given:
        copied["HOME"] = home
    return Environment({**copied, "LOGNAME": account}, env_files, warnings)


def _lines(text: str) -> list[str]:
    """To pam_env, a '#' begins a comment even inside quotes, and a final backslash joins two lines."""
    without_comments = re.sub(r"#.*", "#", re.sub(r"(?m)^[ \t]*(?:#.*)?\n", "", text))
    return [line.removesuffix("#") for line in re.sub(r"\\[ \t]*\n", "", without_comments).split("\n")]


def _variables(text: str) -> dict[str, str]:
    """pam_env expands nothing, and drops a quote only at the start and the end."""
    matches = filter(None, (_ASSIGNMENT.fullmatch(line.lstrip(" \t")) for line in _lines(text)))
    return {match[1]: re.sub(r"""^["'](.*?)["']?$""", r"\1", match[2]) for match in matches}
