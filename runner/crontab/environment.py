"""The variables that cron gives every job, beyond those of its crontab."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runner.crontab.commands import DEFAULT_PATH

# Debian's cron has pam_env read these, in this order, before it sets its own variables and the crontab's.
PAM_CONFIGURATION = "/etc/security/pam_env.conf"
LOCALE_FILE = "/etc/default/locale"
ENV_FILES = ("/etc/environment", LOCALE_FILE)

_ASSIGNMENT = re.compile(r"(?:export )?(\w+)=(.*)", re.ASCII)
# A line that pam_env and `env_file` read alike.
_PLAIN_LINE = re.compile(r"""\s*(?:#.*)?|(?:export )?[A-Za-z_]\w*=(?:[^\s"'`$\\#]*|(["'])[^"'`$\\#]*\1)""", re.ASCII)


class Environment(NamedTuple):
    variables: dict[str, str]
    env_files: list[str]
    warnings: list[tuple[str, str]]  # each with its hint


def cron_environment(account: str, home: str, files: Mapping[str, str], *, uses_default_path: bool) -> Environment:
    """`files` holds the text of those of this module's files that exist, with U+FFFD for what is not UTF-8."""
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
