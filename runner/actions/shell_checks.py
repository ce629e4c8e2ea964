"""Find the likely mistakes in a `run`. Only loading a file imports this, since its patterns take time to compile."""

import os
import re
import shlex
from collections.abc import Sequence

from runner.actions import Path, Report
from runner.model.shells import MAX_SPLIT_TEXT
from runner.model.templates import literal_text, references
from runner.model.text import quote

_AS_COMMANDS = (
    "a 'run' list is one program and its arguments, not a list of commands",
    "write 'run: |' with one command a line, or give each word an item of its own",
)
_AS_TEXT = "write the command as text, which a shell reads, and pass values to it through 'env'"

_PROGRAM = re.compile(
    r"echo|cd|make|python3?|pip3?|git|npm|npx|yarn|node|docker|rm|cp|mv|mkdir|curl|wget|bash|sh|ls|cat|pwd|date|sleep"
    r"|uptime|true|false|whoami|hostname|uname|df|du|free|sync|touch|chmod|tar|rsync|pytest|ruff|mypy|black|flake8|tox"
    r"|uv|poetry|cargo|go|mvn|gradle|dbt|terraform|kubectl|helm|systemctl|apt|apt-get|psql|pg_dump|aws|export|source"
)
_WITH_OPTION = re.compile(r"[a-z][\w-]*(?: \S+)*? --?[A-Za-z]")
# What follows a program in a command, and seldom in a sentence.
_ARGUMENT = re.compile(r"[-./~$\d]|\S*[/.=]\w|(?:all|build|check|ci|clean|install|pull|push|run|test)$")
_TAKES_TEXT = frozenset(["echo", "printf", "logger", "notify-send", "wall", "say", "mail"])
_SCRIPT = re.compile(r"\./\S+\.sh")
_OPERATOR = re.compile(r"\|\|?|&&|;|[12&]?>>?|<")
_FINAL_OPERATOR = re.compile(r"&|[12]?>&[12]|[12&]?>>? ?/\S+")
_SEPARATOR_OPTION = re.compile(r"-[dF]|--[\w-]*(?:delim|sep)[\w-]*")
_TAKES_OPERATORS = frozenset(["find", "fd", "expr", "test", "[", "tr", "sort", "join", "column", "paste"])
_TAKES_FILES = frozenset(["rm", "cp", "mv", "ls", "cat", "chmod", "chown", "gzip", "du", "wc", "head", "tail"])
# Programs that read `$`, `|` or `~` themselves, or hand them to a shell.
_INTERPRETS = re.compile(r"(?:^|/)(?:ssh|[gmn]?awk|sed|e?grep|rg|jq|yq|envsubst|parallel|watch|tmux|ansible[\w-]*)$")
_CODE_OPTION = re.compile(r"-[a-z]{0,3}[ce]|--?(?i:command|eval|execute)")
# A first word with a slash in it and nothing that the shell would expand.
_RELATIVE_PROGRAM = re.compile(r"\s*([\w.][\w.+-]*/[\w./+-]+)(?:[\s;|&]|$)")


def check_command(command: str | Sequence[str], path: Path, report: Report) -> None:
    if not isinstance(command, str):
        if command:
            _check_list(list(command), path, report)
            if re.search(r"(^|/)([a-z]{0,2}sh|python[0-9.]*)$", command[0]):
                _check_splices(command, path, report)
        return
    if "${{" in command:
        message = "'${{ }}' does not work in a 'run' string, which goes to the shell untouched"
        report.error(path, message, _env_form(command))
    if "'" not in command and '"' not in command:
        if "\xa0" in command:
            message = "this command holds a no-break space (U+00A0), which does not separate words"
            report.warn(path, message, "replace it with an ordinary space")
    elif len(command) <= MAX_SPLIT_TEXT and report.has_comment_after(path):
        try:
            shlex.split(command)
        except ValueError:
            message = "YAML reads ' #' as the start of a comment, which cuts this command short inside its quotes"
            report.warn(path, message, "put the whole command in quotes, or on the line after 'run: |'")


def program_to_find(command: str | Sequence[str], shell: Sequence[str]) -> tuple[str, tuple[str, str] | None] | None:
    if isinstance(command, str):
        match = None if shell and not shell[0].endswith("sh") else _RELATIVE_PROGRAM.match(command)
        return (match[1], None) if match else None
    if "${{" in (program := command[0]):
        return None
    if " " in program:  # It may be a whole command.
        return program, _AS_COMMANDS
    return None if os.path.isabs(program) else (program, None)


def is_code(words: list[str], index: int) -> bool:
    """Whether a word of a `run` list goes to something that gives the shell's signs a meaning."""
    return any(_INTERPRETS.search(word) for word in words[: min(index, 20)]) or (
        index > 0 and _CODE_OPTION.fullmatch(words[index - 1]) is not None
    )


def _check_list(words: list[str], path: Path, report: Report) -> None:
    first = literal_text(words[0])
    if len(words) == 1 and " " in words[0] and not words[0].startswith(("/", ".")):
        hint = "separate arguments with commas; if the brackets are for the shell, put the command in quotes"
        report.warn(path, f"as a list, this runs a program named {quote(words[0])}", hint)
    elif len(words) > 1 and " " in first.strip() and "/" not in first:
        report.error((*path, 0), *_AS_COMMANDS)
    elif len(words) > 1 and all(map(_SCRIPT.fullmatch, words)):
        report.warn((*path, 1), *_AS_COMMANDS)
    elif " " not in first:  # else it is a path, which is looked for on the disk
        for index in range(1, len(words)):
            if (finding := _finding(words, index)) and not is_code(words, index):
                report.warn((*path, index), *finding)
                return


def _finding(words: list[str], index: int) -> tuple[str, str] | None:
    word, before, program = words[index], words[index - 1], os.path.basename(words[0])
    is_operator = _FINAL_OPERATOR.fullmatch(word) or (_OPERATOR.fullmatch(word) and index + 1 < len(words))
    if is_operator and program not in _TAKES_OPERATORS and not _SEPARATOR_OPTION.fullmatch(before):
        sign = re.split("[ /]", word)[0]
        return f"a 'run' list uses no shell, so {sign!r} is passed to the program as an argument", _AS_TEXT
    if program in _TAKES_FILES and not word.startswith("-") and "*" in literal_text(word):
        return "a 'run' list uses no shell, so '*' matches no files", _AS_TEXT
    if program not in _TAKES_TEXT and _is_command(word, program) and all(map(_PROGRAM.fullmatch, words[1:index])):
        return _AS_COMMANDS
    return None


def _is_command(word: str, program: str) -> bool:
    """After a program that is not known, the word may well be a message, so it must look more like a command."""
    name, _, arguments = word.partition(" ")
    is_named = bool(arguments and (_PROGRAM.fullmatch(name) or name.startswith("./")))
    if _PROGRAM.fullmatch(program):
        return is_named or bool(_WITH_OPTION.match(word))
    return is_named and (name == "echo" or any(map(_ARGUMENT.match, arguments.split()[:2])))


def _check_splices(words: Sequence[str], path: Path, report: Report) -> None:
    for index, word in enumerate(words):
        if index and re.fullmatch(r"-[a-z]*c", words[index - 1]) and references(word):
            report.warn((*path, index), f"this value becomes part of the code that {words[0]} runs", _env_form(word))


def _env_form(command: str) -> str:
    from runner.conditions.expressions.other_tools import counterpart

    found = re.search(r"\$\{\{([^\n]{1,200}?)\}\}", command)
    expression = found[1].strip() if found else "..."
    if foreign := counterpart(expression):
        expression = foreign.expression
    name = [*re.findall(r"[A-Za-z_][A-Za-z0-9_]*", expression)][-1:] if re.fullmatch(r"[\w.]+", expression) else []
    variable = name[0].upper() if name else "VALUE"
    if variable in ("PATH", "HOME", "ENV", "IFS", "SHELL"):
        variable = f"THE_{variable}"
    value = "${{ " + expression + " }}"
    written = f'"{value}"' if '"' not in value and "\\" not in value else "'" + value.replace("'", "''") + "'"
    hint = f'set env: {{{variable}: {written}}} and write "${variable}" in the command'
    if expression == f"env.{variable}":
        hint = f'write "${variable}" in the command for {expression}'
    return foreign.hint(hint) if foreign else hint
