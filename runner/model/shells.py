"""Which program gets a command's text, and with which options: that of `shell`, or that of a `#!` line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# In a word of a command, the path of a file that holds the text. Runs store it, so it must not change.
SCRIPT_PATH = "{flowrun:script}"
MAX_SPLIT_TEXT = 10_000  # shlex takes quadratic time over a long word

_WITH_PIPEFAIL = ("bash", "zsh", "ksh", "mksh")
_POSIX_SHELLS = (*_WITH_PIPEFAIL, "sh", "dash", "ash")
_OTHERS = ("csh", "tcsh", "fish", "python")
_PYTHON = re.compile(r"(?:python|pypy)[0-9.]*")
_OPTION_WITH_VALUE = re.compile(r"[-+][A-Za-z]*[oO]|--rcfile|--init-file")
_OPTION = re.compile(r"[-+][A-Za-z]+|--[a-z][a-z-]*")
_ARGUMENT_OF_ENV = re.compile(r"-[iSv]+|\w+=.*")
_SPLIT_OPTION = re.compile(r"-[iv]*S\s*|--split-string[= ]")


class _Invocation(NamedTuple):
    program: str  # without its folder; every Python is "python"
    options: list[str]
    operands: list[str]

    def has_flag(self, letter: str) -> bool:
        return any(re.fullmatch(f"[-+][A-Za-z]*{letter}[A-Za-z]*", option) for option in self.options)

    def missing_error_options(self) -> list[str]:
        """Those that make a failing line or pipe stage end the script, unless the user has chosen."""
        if self.program not in _POSIX_SHELLS or self.operands or self.has_flag("e") or "errexit" in self.options:
            return []
        return ["-eo", "pipefail"] if self.lacks_pipefail() else ["-e"]

    def lacks_pipefail(self) -> bool:
        return self.program in _WITH_PIPEFAIL and not self.operands and "pipefail" not in self.options


def complete_shell(words: list[str]) -> list[str]:
    """What the words of a `shell` text stand for."""
    if any("{0}" in word for word in words):
        return [word.replace("{0}", SCRIPT_PATH) for word in words]
    shell = _invocation(words)
    if shell.operands or shell.has_flag("c"):
        return words
    if shell.program in _POSIX_SHELLS or (shell.program in _OTHERS and not shell.options):
        return [*words, *shell.missing_error_options(), "-c"]
    return words


def interpreter(shell: Sequence[str], text: str) -> Sequence[str]:
    """The command for a text: the program of its `#!` line, else `shell`, which is empty if none is set."""
    if not text.startswith("#!") or not (line := text[2:].partition("\n")[0].strip()):
        return shell
    words = command = line.split()
    if words[-1] in ("-", "--"):  # It ends the options, and ours are still to come.
        words.pop()
    rest = line[len(words[0]) :].strip() if words else ""
    if words and _name(words[0]) == "env" and (option := _SPLIT_OPTION.match(rest)):
        # `env -S` has its own rules for quotes and variables.
        words, command = rest[option.end() :].split(), [words[0], rest]
    named = _invocation(words)
    if shell and not _gives_way(_invocation(shell), named):
        return shell
    options = named.missing_error_options() or (["-o", "pipefail"] if named.lacks_pipefail() else [])
    return [*command, *options, SCRIPT_PATH]


def _gives_way(shell: _Invocation, named: _Invocation) -> bool:
    """Only to another language. A `shell` such as `ssh host` or `bash -l` says where or how the text must run."""
    is_plain = shell.program in (*_POSIX_SHELLS, *_OTHERS) and shell.operands in ([], [SCRIPT_PATH])
    return is_plain and shell.program != named.program


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _invocation(words: Sequence[str]) -> _Invocation:
    rest = list(words)
    if rest and _name(rest[0]) == "env":
        del rest[0]
    while rest and _ARGUMENT_OF_ENV.fullmatch(rest[0]):
        del rest[0]
    program = _name(rest.pop(0)) if rest else ""
    count = 0
    while count < len(rest) and _OPTION.fullmatch(rest[count]):
        count += 2 if _OPTION_WITH_VALUE.fullmatch(rest[count]) else 1
    return _Invocation("python" if _PYTHON.fullmatch(program) else program, rest[:count], rest[count:])
